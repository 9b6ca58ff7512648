// The problem that `check` solves, and the answers known for it. docs/numerics.md defines both.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "samebit/types.hpp"

namespace samebit::cli {

struct Sizes {
  std::int64_t m = 256;
  std::int64_t n = 256;
  std::int64_t k = 1024;

  bool operator==(const Sizes&) const = default;
};

/// `count` floats in [-1, 1].
std::vector<float> random_floats(std::uint64_t seed, std::int64_t count);

/// `n` rows of random blocks with moderate scales, for a format that floats cannot be packed to.
std::vector<std::byte> random_blocks(Format format, const Sizes& sizes);

/// `a[m, k] · b[k, n]` in f64, for rows [first_row, end_row) of `d`. All are row-major.
void multiply_f64(std::span<const float> a, std::span<const float> b, const Sizes& sizes,
                  std::int64_t first_row, std::int64_t end_row, std::span<double> d);

/// The CRC-32 that the output must have, which is known for the default sizes only.
std::optional<std::uint32_t> pinned_crc(Format format, const Sizes& sizes);

}  // namespace samebit::cli
