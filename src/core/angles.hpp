// Angles that are too large for the reduction in Functions::sin and cos.
#pragma once

#include "core/dialect.hpp"

namespace samebit {

/// Up to this size, sin and cos take an angle as it is.
SAMEBIT_CONSTANT float kLargestAngle = 0x1p24F;

/// `value` over 2^bits, to the nearest, with ties to even.
SAMEBIT_FN uint64_t round_off(uint64_t value, int bits) {
  const uint64_t kept = value >> bits;
  return kept + ((value - (kept << bits) + (kept & 1)) > uint64_t{1} << (bits - 1) ? 1 : 0);
}

/// Any angle as one that they take: itself, or less a whole number of turns. V is scalar.
template <class V>
SAMEBIT_FN float less_whole_turns(float angle) {
  const uint32_t bits = V::bits(angle) & 0x7FFFFFFFU;
  if (bits <= V::bits(kLargestAngle) || bits >= 0x7F800000U) return angle;
  // The angle is a 24-bit integer times 2^shift, so only the bits of 1 / 2pi after that many count.
  const int shift = static_cast<int>(bits >> 23) - 150;
  const uint64_t high = shift < 64 ? 0x28BE60DB9391054AU : 0x7F09D5F47D4D3770U;
  const uint64_t low = shift < 64 ? 0x7F09D5F47D4D3770U : 0x36D8A5664F10E410U;
  const uint64_t fraction = high << shift % 64 | low >> 1 >> (63 - shift % 64);
  uint64_t turns = fraction * ((bits & 0x7FFFFFU) | 0x800000U);
  const bool backwards = turns >> 63 != 0;
  if (backwards) turns = 0 - turns;

  // The bits are those of an f64 product with 2pi, worked out in integers since Metal has no f64.
  int exponent = -61;
  for (; turns != 0 && turns >> 63 == 0; turns <<= 1) --exponent;
  turns = round_off(turns, 11);
  const uint64_t upper = turns >> 32;
  const uint64_t lower = turns & 0xFFFFFFFFU;
  const uint64_t least = lower * 0x54442D18U;
  const uint64_t middle = upper * 0x54442D18U + lower * 0x1921FBU + (least >> 32);
  const bool inexact = (middle & 0x3FFU) != 0 || (least & 0xFFFFFFFFU) != 0;
  const uint64_t product = ((upper * 0x1921FBU << 22) + (middle >> 10)) | (inexact ? 1 : 0);
  const int dropped = product >> 63 != 0 ? 11 : 10;
  const float size = static_cast<float>(round_off(product, dropped)) *
                     V::from_bits(static_cast<uint32_t>(127 + exponent + dropped) << 23);
  return backwards != (angle < 0) ? -size : size;
}

}  // namespace samebit
