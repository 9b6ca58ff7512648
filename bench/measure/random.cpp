#include "measure/random.hpp"

#include <algorithm>
#include <cstring>

#include "measure/scales.hpp"

namespace samebit::bench {
namespace {

// SplitMix64, since the standard engines are slow for hundreds of megabytes.
std::uint64_t random_bits(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t bits = ((seed << 40) + index + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

}  // namespace

Buffer random_floats(std::int64_t count, std::uint64_t seed) {
  Buffer buffer(count * sizeof(float));
  auto* values = buffer.as<float>();
  for (std::int64_t i = 0; i < count; ++i) {
    values[i] =
        static_cast<float>(static_cast<std::int64_t>(random_bits(seed, i)) >> 39) * 0x1p-24F;
  }
  return buffer;
}

Buffer random_rows(const Runtime& runtime, Format format, std::int64_t n, std::int64_t k,
                   std::uint64_t seed) {
  if (format == Format::f32) return random_floats(n * k, seed);
  Buffer rows(n * row_bytes(format, k));
  if (const auto dtype = format_info(format).dtype) {
    runtime.cast({random_floats(n * k, seed).as<const float>(), n, k},
                 {rows.data(), *dtype, n, k, k});
    return rows;
  }
  for (std::size_t offset = 0; offset < rows.size(); offset += 8) {
    const std::uint64_t bits = random_bits(seed, offset);
    std::memcpy(rows.data() + offset, &bits, std::min<std::size_t>(8, rows.size() - offset));
  }
  tame_scales({rows.data(), rows.size()}, format, k);
  return rows;
}

}  // namespace samebit::bench
