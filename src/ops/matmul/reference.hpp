#pragma once

#include "ops/matmul/problem.hpp"

namespace samebit::reference {

/// Applies the epilogue to the sum in row `i` and column `col`, and stores it.
void finish(float sum, Index i, Index col, const Output& output);

/// Computes `window` of one product in the batch.
void multiply(const Problem& problem, const BatchIndex& item, const Window& window);

}  // namespace samebit::reference
