#pragma once

#include "core/views.hpp"

namespace samebit {

/// Copies `from` to `to`, rounding to nearest even, for each place in the batch.
struct Cast {
  Index rows;
  Index cols;
  BatchIndex batch;
  Matrices from;
  Matrices to;
  const char* to_name;

  [[nodiscard]] bool empty() const { return !to.used; }

  [[nodiscard]] std::array<Operand, 2> operands() {
    return {{{to_name, Role::output, &to, &batch, rows, cols},
             {"from", Role::input, &from, &batch, rows, cols}}};
  }
};

inline Cast describe_cast(const ConstView& from, const View& to, const char* to_name) {
  Cast cast = {to.rows, to.cols, batch_of(to), {}, {}, to_name};
  describe_view(to, {to_name}, cast.batch, cast.to);
  describe_view(from, {"from"}, cast.batch, cast.from);
  if (from.rows != to.rows || from.cols != to.cols) {
    refuse("from is ", shape_of(from), " and ", to_name, " is ", shape_of(to),
           ", but they must match");
  }
  return cast;
}

}  // namespace samebit
