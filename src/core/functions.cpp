#include "core/functions.hpp"

#include "core/scalar.hpp"

namespace samebit {

float reduce_angle(float angle) {
  if (!(std::abs(angle) > kLargestAngle) || std::isinf(angle)) return angle;
  // The angle is a 24-bit integer times 2^shift, so only the bits of 1 / 2pi after that many count.
  constexpr std::uint64_t kInverseTurn[] = {0x28BE60DB9391054A, 0x7F09D5F47D4D3770,
                                            0x36D8A5664F10E410};
  const std::uint32_t bits = Scalar::bits(angle);
  const int shift = static_cast<int>(bits >> 23 & 0xFF) - 150;
  const std::uint64_t fraction = kInverseTurn[shift / 64] << shift % 64 |
                                 kInverseTurn[shift / 64 + 1] >> 1 >> (63 - shift % 64);
  const auto turns = static_cast<std::int64_t>(fraction * ((bits & 0x7FFFFF) | 0x800000));
  const auto reduced = static_cast<float>(static_cast<double>(turns) * 0x1.921fb54442d18p-62);
  return angle < 0 ? -reduced : reduced;
}

}  // namespace samebit
