#include "check/problem.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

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

struct Case {
  Format format;
  std::uint32_t crc;
  // For random blocks: the weights in one, and where its adjacent f16 fields lie.
  std::int64_t block = 1;
  std::size_t f16_offset = 0;
  std::size_t f16_count = 0;
};

constexpr auto cases = std::to_array<Case>({
    {Format::f32, 0x62914de3},
    {Format::f16, 0xf622c823},
    {Format::bf16, 0xefd8acdb},
    {Format::i8, 0xcf0762ff},
    {Format::q8_0, 0xd81e54f7},
    {Format::q4_0, 0x99b66bbb},
    {Format::q4_1, 0x0b5c02de, 32, 0, 2},
    {Format::q5_0, 0x98088e12, 32, 0, 1},
    {Format::q5_1, 0x4f2c24e9, 32, 0, 2},
    {Format::q4_k, 0xd79ede4c, 256, 0, 2},
    {Format::q5_k, 0x2ad566a4, 256, 0, 2},
    {Format::q6_k, 0x835d463a, 256, 208, 1},
    {Format::iq4_nl, 0x7bf509d4, 32, 0, 1},
    {Format::iq4_xs, 0x9cf59cb3, 256, 0, 1},
    {Format::mxfp4, 0xde762a15, 32},
});

const Case& case_of(Format format) {
  for (const Case& entry : cases) {
    if (entry.format == format) return entry;
  }
  throw std::logic_error("check has no case for " + std::string(name(format)));
}

}  // namespace

std::vector<float> random_floats(std::uint64_t seed, std::int64_t count) {
  Generator generator(seed);
  std::vector<float> values(count);
  for (float& value : values) {
    value = static_cast<float>(static_cast<double>(generator.next() >> 32) / 0xffffffff * 2 - 1);
  }
  return values;
}

std::int64_t k_multiple(Format format) { return case_of(format).block; }

std::vector<std::byte> random_blocks(Format format, const Sizes& sizes) {
  Generator generator(2);
  std::vector<std::byte> bytes(sizes.n * row_bytes(format, sizes.k));
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(generator.next() >> 56);

  const Case& entry = case_of(format);
  const std::size_t block_bytes = row_bytes(format, entry.block);
  for (std::size_t block = 0; block < bytes.size(); block += block_bytes) {
    for (std::size_t field = 0; field < entry.f16_count; ++field) {
      std::byte& high = bytes[block + entry.f16_offset + 2 * field + 1];
      high = (high & std::byte{0x83}) | std::byte{0x20};
    }
    if (format == Format::mxfp4) bytes[block] = (bytes[block] & std::byte{7}) | std::byte{120};
  }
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
  return case_of(format).crc;
}

}  // namespace samebit::cli
