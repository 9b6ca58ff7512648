#include "check/score.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>

#include "difference.hpp"

namespace samebit::cli {
namespace {

/// zlib's CRC-32 of the floats as little-endian bytes.
std::uint32_t crc32(std::span<const float> values) {
  std::uint32_t crc = 0xffffffff;
  for (const float value : values) {
    crc ^= std::bit_cast<std::uint32_t>(value);
    for (int bit = 0; bit < 32; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0xedb88320);
  }
  return ~crc;
}

}  // namespace

Score score(std::span<const float> output, const Expected& expected) {
  Score result;
  result.differing = count_differing(output, expected.portable);
  for (std::size_t i = 0; i < output.size(); ++i) {
    const double error = std::abs(output[i] - expected.f64[i]);
    if (error > result.max_error || std::isnan(error)) result.max_error = error;
  }
  result.relative_error = relative_difference(output, expected.f64);
  result.first.assign(output.begin(), output.begin() + std::min<std::size_t>(output.size(), 3));
  result.crc = crc32(output);
  result.pinned_crc = expected.crc;
  return result;
}

}  // namespace samebit::cli
