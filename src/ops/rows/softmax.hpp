// What softmax and attention have in common. V is scalar: the host's operations, or a GPU's.
#pragma once

#include "core/activations.hpp"

#ifdef SAMEBIT_HOST
#include <limits>

#include "core/scalar.hpp"
#endif

namespace samebit {

struct Scalar;

/// A score that is further than this below the greatest counts for nothing.
SAMEBIT_CONSTANT float kLeastExponent = -80;
/// Sums that must not depend on their order count in units of one over this.
SAMEBIT_CONSTANT float kUnits = 0x1p30F;

template <class V = Scalar>
SAMEBIT_FN float exponential(float score, float top) {
  return score - top >= kLeastExponent ? Activations<V>::exp(score - top) : 0;
}

SAMEBIT_FN float from_units(Index units) { return static_cast<float>(units) / kUnits; }

#ifdef SAMEBIT_HOST
inline constexpr float kHidden = -std::numeric_limits<float>::infinity();

inline Index nearest(double value) { return static_cast<Index>(std::nearbyint(value)); }

/// The greater of two scores, or NaN if either is that or +inf.
inline float greater_score(float top, float score) {
  return score < -kHidden ? (score > top ? score : top) : SAMEBIT_NAN;
}
#endif

}  // namespace samebit
