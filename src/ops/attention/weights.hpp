// The steps of attention that each query takes once, which every lane and GPU shares.
#pragma once

#include "ops/rows/softmax.hpp"

namespace samebit {

/// No key's size is less, so that `gain` stays finite.
SAMEBIT_CONSTANT float kLeastSize = 0x1p-60F;
/// With up to this many keys that count, a whole sum is under 2^22.
SAMEBIT_CONSTANT Index kFewKeys = 4096;

SAMEBIT_FN float gain_of(Index keys, float mass, float largest) {
  return 1000 * static_cast<float>(keys > kFewKeys ? keys : Index{kFewKeys}) / mass / largest;
}

/// The total of a softmax whose greatest score is `top`, once the sink `z` has joined it.
template <class V = Scalar>
SAMEBIT_FN float with_sink(float total, float z, float top) {
  if ((V::bits(z) & 0x7FFFFFFFU) > 0x7F800000U) return z;
  const float above = z - top;
  return above < kLeastExponent ? total : total + Activations<V>::exp(above < 80 ? above : 80);
}

}  // namespace samebit
