#pragma once

#include <cstddef>
#include <span>

#include "samebit/formats.hpp"

namespace samebit::bench {

/// Makes the scales in random rows of `k` weights finite, and near 2^-7 in size, as
/// docs/numerics.md has them for the check values. Weights of 8-bit floats become less than 2.
inline void tame_scales(std::span<std::byte> rows, Format format, std::int64_t k) {
  const FormatInfo& info = format_info(format);
  const std::size_t step = row_bytes(format, info.block_weights > 0 ? info.block_weights : k);
  for (const auto& [type, offset] : info.scales) {
    const auto tame = [&, first = offset](int byte, int kept, int added) {
      for (std::size_t at = first + byte; at < rows.size(); at += step)
        rows[at] = (rows[at] & std::byte(kept)) | std::byte(added);
    };
    if (type == ScaleType::f32) tame(3, 0x81, 0x3A);
    if (type == ScaleType::f16) tame(1, 0x83, 0x20);
    if (type == ScaleType::exponent) tame(0, 7, 120);
    if (type == ScaleType::e4m3) tame(0, 0x0F, 0);
    if (type == ScaleType::scattered_f16) tame(5, 0x3F, 0), tame(7, 0x8F, 0x20);
  }
  if (info.arithmetic == Arithmetic::floats && !info.dtype) {
    for (std::byte& weight : rows) weight &= std::byte{0xBF};
  }
}

}  // namespace samebit::bench
