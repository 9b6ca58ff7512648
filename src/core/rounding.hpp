// Rounding a group of floats to int8.
#pragma once

#include "core/dialect.hpp"

namespace samebit {

/// The largest magnitude among `values` and `so_far`, or a NaN if there is one.
float absmax(const SAMEBIT_THREAD float* values, Index count, float so_far = 0);

/// How a group whose largest magnitude is `largest` is rounded. V is Scalar or a lane's operations.
template <class V>
struct Rounding {
  using F = typename V::F;

  F scale;
  F inverse;  ///< 0 means that every code is 0.

  SAMEBIT_FN static Rounding of(F largest) {
    const auto finite = V::bits(largest) < 0x7F800000U;
    const auto tiny = largest < 0x1p-118F;
    return {finite ? (tiny ? V::splat(0) : largest / 127.0F) : V::splat(SAMEBIT_NAN),
            finite ? (tiny ? V::splat(0) : 127.0F / largest) : V::splat(0)};
  }

  /// The code of `value`, as a float.
  [[nodiscard]] SAMEBIT_FN F code(F value) const {
    constexpr float kShift = 0x1.8p23F;  // Adding it rounds to an integer, half to even.
    return inverse == 0.0F ? V::splat(0) : value * inverse + kShift - kShift;
  }
};

}  // namespace samebit
