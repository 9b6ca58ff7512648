// How `check` judges one output.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace samebit::cli {

/// What an output is compared with.
struct Expected {
  std::span<const float> portable;
  std::span<const double> f64;
  std::optional<std::uint32_t> crc;
};

struct Score {
  std::int64_t differing = 0;  ///< Outputs whose bits are not those of `portable`.
  double max_error = 0;        ///< The largest distance from the f64 result.
  double relative_error = 0;   ///< The norm of the errors over the norm of the f64 result.
  std::vector<float> first;    ///< Up to three outputs.
  std::uint32_t crc = 0;
  std::optional<std::uint32_t> pinned_crc;

  /// Whether the output has the bits that exact math promises.
  [[nodiscard]] bool same() const { return differing == 0 && crc == pinned_crc.value_or(crc); }
};

/// `output` has as many elements as each span of `expected`.
Score score(std::span<const float> output, const Expected& expected);

}  // namespace samebit::cli
