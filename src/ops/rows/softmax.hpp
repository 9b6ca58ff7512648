// What softmax and attention have in common.
#pragma once

#include <limits>

#include "core/activations.hpp"
#include "core/scalar.hpp"

namespace samebit {

inline constexpr float kHidden = -std::numeric_limits<float>::infinity();
/// A score that is further than this below the greatest counts for nothing.
inline constexpr float kLeastExponent = -80;
/// Sums that must not depend on their order count in units of one over this.
inline constexpr float kUnits = 0x1p30F;

inline float exponential(float score, float top) {
  return score - top >= kLeastExponent ? Activations<Scalar>::exp(score - top) : 0;
}

inline Index nearest(double value) { return static_cast<Index>(std::nearbyint(value)); }
inline float from_units(Index units) { return static_cast<float>(units) / kUnits; }

/// The greater of two scores, or NaN if either is that or +inf.
inline float greater_score(float top, float score) {
  return score < -kHidden ? (score > top ? score : top) : SAMEBIT_NAN;
}

}  // namespace samebit
