// The operations that take each row of `x` by itself, once they have passed validation.
#pragma once

#include "core/views.hpp"

namespace samebit {

/// The sums that run side by side along a row.
inline constexpr int kStrands = 32;
inline constexpr Index kMostRotated = 1024;

struct RowOperation {
  enum class Kind { softmax, sum, rms_norm, layer_norm, rope, elementwise };

  Kind kind;
  Index rows;
  Index cols;
  BatchIndex batch;
  Matrices y;  ///< For a sum it has one column.
  Matrices x;
  Matrices factor;     ///< A norm's weight, a gate, a sum's second factor, or rope's factors.
  Matrices extra;      ///< A norm's bias, or an exponent.
  Matrices positions;  ///< One row, with an entry for each row of `x`.
  float eps;
  Function function;
  const RopeOptions* rope;
  Index dims;  ///< The columns that are rotated.
  const char* y_name;
  const char* factor_name;
  const char* extra_name;

  [[nodiscard]] bool empty() const { return !y.used; }

  [[nodiscard]] std::array<Operand, 5> operands() {
    // Each row is read before it is written.
    const Role alike = kind == Kind::sum ? Role::input : Role::input_or_output;
    const bool gated = kind == Kind::elementwise;
    return {
        {{y_name, Role::output, &y, &batch, rows, kind == Kind::sum ? 1 : cols},
         {"x", alike, &x, &batch, rows, cols},
         {factor_name, gated ? alike : Role::input, &factor, &batch, rows, rope ? dims / 2 : cols},
         {extra_name, gated ? alike : Role::input, &extra, &batch, rows, cols},
         {"positions", Role::input, &positions, &batch, 1, rows}}};
  }
};

// No operand is read by these.

RowOperation describe_softmax(const ConstView& x, const View& y, const char* y_name);
RowOperation describe_sum(const ConstView& x, const std::optional<ConstView>& factor, const View& y,
                          const char* y_name);
RowOperation describe_norm(RowOperation::Kind kind, const ConstView& x, const View& y,
                           const NormOptions& options, const char* y_name);
/// `options` must outlive the result.
RowOperation describe_rope(const ConstView& x, const IndexView& positions, const View& y,
                           const RopeOptions& options, const char* y_name);
RowOperation describe_elementwise(Function function, const ConstView& x, const View& y,
                                  const ElementwiseOptions& options, const char* y_name);

}  // namespace samebit
