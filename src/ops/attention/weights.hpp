// The steps of attention that each query takes once, which every lane shares.
#pragma once

#include <algorithm>

#include "ops/rows/softmax.hpp"

namespace samebit {

/// No key's size is less, so that `gain` stays finite.
inline constexpr float kLeastSize = 0x1p-60F;
/// With up to this many keys that count, a whole sum is under 2^22.
inline constexpr Index kFewKeys = 4096;

inline float gain_of(Index keys, float mass, float largest) {
  return 1000 * static_cast<float>(std::max(keys, kFewKeys)) / mass / largest;
}

/// The total of a softmax whose greatest score is `top`, once the sink `z` has joined it.
inline float with_sink(float total, float z, float top) {
  if (std::isnan(z)) return z;
  return z - top < kLeastExponent ? total
                                  : total + Activations<Scalar>::exp(std::min(z - top, 80.0F));
}

}  // namespace samebit
