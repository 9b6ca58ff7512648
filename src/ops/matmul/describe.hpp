// From a call's arguments to Problems. Only types and shapes are checked: no operand is read.
#pragma once

#include "core/views.hpp"
#include "ops/matmul/problem.hpp"

namespace samebit {

/// `output` is the output's name, with the list and index that messages give, if any.
Problem describe_product(const ConstView& a, const ConstView& b, const View& d,
                         const Epilogue& epilogue, const Name& output);

Problem describe_projection(const ConstView& x, const WeightMatrix& weights, const View& y,
                            const Epilogue& epilogue, const std::optional<RowList>& x_rows,
                            const std::optional<RowList>& y_rows, const Name& output);

/// Whether two lists plainly name the same rows: long copies of one do not.
bool same_rows(const std::optional<RowList>& one, const std::optional<RowList>& other);

/// Whether a projection's gate is, element for element, what the one before it writes.
bool is_gated_by(const Projection& one, const Projection& previous);

/// Restates a product of two views so that it runs faster. Each output keeps its bits.
void simplify(Problem& problem);

}  // namespace samebit
