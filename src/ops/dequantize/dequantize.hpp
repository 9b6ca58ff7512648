#pragma once

#include <optional>

#include "core/views.hpp"
#include "formats/panels.hpp"

namespace samebit {

/// Writes the values of `count` rows of the weights, which read_values defines, to `out`.
struct Dequantize {
  const WeightMatrix* weights;
  Matrices memory;  ///< The weights'.
  Index count;
  Matrices list;  ///< If it is used, the numbers of the rows to take, in place of the first ones.
  Matrices out;
  const char* out_name;

  [[nodiscard]] bool empty() const { return !out.used; }

  [[nodiscard]] const Index* rows() const {
    return reinterpret_cast<const Index*>(list.at({}).data);
  }

  [[nodiscard]] std::array<Operand, 3> operands() {
    return {{{out_name, Role::output, &out, &kNoBatch, count, weights->k},
             {"the weights", Role::input, &memory, &kNoBatch, 1, memory.high},
             {"rows", Role::input, &list, &kNoBatch, 1, list.high}}};
  }
};

inline Dequantize describe_dequantize(const WeightMatrix& weights, const View& out,
                                      const std::optional<RowList>& rows, const char* out_name) {
  const Matrices output = describe_matrix(out, {out_name});
  const Shape shape = {rows ? std::ssize(*rows) : weights.n, weights.k};
  if (out.rows != shape.rows || out.cols != shape.cols)
    refuse(out_name, " is ", shape_of(out), ", but the values are ", shape);
  if (rows) check_rows(*rows, {"rows"}, weights.n, "the matrix");
  const Matrices list = rows ? bytes_at(rows->data(), rows->size_bytes()) : Matrices{};
  return {&weights, weights.memory(), shape.rows, list, output, out_name};
}

}  // namespace samebit
