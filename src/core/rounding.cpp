#include "core/rounding.hpp"

#include <algorithm>

#include "core/scalar.hpp"

namespace samebit {

float absmax(const float* values, Index count, float so_far) {
  // As integers, magnitudes keep their order and every NaN is above infinity.
  auto largest = static_cast<std::int32_t>(Scalar::bits(so_far));
  for (Index i = 0; i < count; ++i) {
    largest = std::max(largest, static_cast<std::int32_t>(Scalar::bits(values[i]) & 0x7FFFFFFF));
  }
  return Scalar::from_bits(largest);
}

}  // namespace samebit
