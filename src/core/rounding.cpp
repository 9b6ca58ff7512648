#include "core/rounding.hpp"

#include <algorithm>

#include "core/scalar.hpp"

namespace samebit {

float absmax(const float* values, Index count, float so_far) {
  // As integers, magnitudes keep their order and every NaN is above infinity.
  auto largest = static_cast<std::int32_t>(Scalar::bits(so_far));
  const auto size = [&](Index i) {
    return static_cast<std::int32_t>(Scalar::bits(values[i]) & 0x7FFFFFFF);
  };
  // With four at a time, only a quarter of the steps wait for the one before.
  const Index quarter = count / 4;
  for (Index i = 0; i < quarter; ++i) {
    const std::int32_t first = std::max(size(i), size(i + quarter));
    const std::int32_t second = std::max(size(i + 2 * quarter), size(i + 3 * quarter));
    largest = std::max(largest, std::max(first, second));
  }
  for (Index i = 4 * quarter; i < count; ++i) largest = std::max(largest, size(i));
  return Scalar::from_bits(largest);
}

}  // namespace samebit
