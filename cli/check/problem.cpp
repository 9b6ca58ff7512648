#include "check/problem.hpp"

#include <algorithm>

#include "measure/scales.hpp"

namespace samebit::cli {
namespace {

class Generator {
 public:
  explicit Generator(std::uint64_t seed) : state_(seed * multiplier + 1) {}

  std::uint64_t next() { return state_ = state_ * multiplier + 1442695040888963407U; }

 private:
  static constexpr std::uint64_t multiplier = 6364136223846793005U;
  std::uint64_t state_;
};

}  // namespace

std::vector<float> random_floats(std::uint64_t seed, std::int64_t count) {
  Generator generator(seed);
  std::vector<float> values(count);
  for (float& value : values) {
    value = static_cast<float>(static_cast<double>(generator.next() >> 32) / 0xffffffff * 2 - 1);
  }
  return values;
}

std::vector<std::byte> random_blocks(Format format, const Sizes& sizes) {
  Generator generator(2);
  std::vector<std::byte> bytes(sizes.n * row_bytes(format, sizes.k));
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(generator.next() >> 56);
  bench::tame_scales(bytes, format, sizes.k);
  return bytes;
}

void multiply_f64(std::span<const float> a, std::span<const float> b, const Sizes& sizes,
                  std::int64_t first_row, std::int64_t end_row, std::span<double> d) {
  const auto [m, n, k] = sizes;
  std::fill(d.begin() + first_row * n, d.begin() + end_row * n, 0.0);
  for (std::int64_t p = 0; p < k; ++p) {
    for (std::int64_t i = first_row; i < end_row; ++i) {
      const double left = a[i * k + p];
      for (std::int64_t j = 0; j < n; ++j) d[i * n + j] += left * b[p * n + j];
    }
  }
}

std::optional<std::uint32_t> pinned_crc(Format format, const Sizes& sizes) {
  if (sizes != Sizes()) return std::nullopt;
  return format_info(format).check_crc;
}

}  // namespace samebit::cli
