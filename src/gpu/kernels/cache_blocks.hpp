// Writing and reading a cache's blocks, which lie in stored rows at any alignment.
#pragma once

#include "gpu/kernels/along.hpp"

namespace samebit::gpu::kernels {

/// After its f16 scale, a block has a byte for each value, or else a nibble.
SAMEBIT_FN bool has_bytes(Format format) { return format == Format::q8_0; }

SAMEBIT_FN Address block_at(Address row, Format format, Index block) {
  return row + block * (has_bytes(format) ? 2 + kBlock : 2 + kBlock / 2);
}

SAMEBIT_FN uint32_t load_two_bytes(Address address) {
  if ((address & 1) == 0) return load<uint16_t>(address);
  return load<uint8_t>(address) | uint32_t{load<uint8_t>(address + 1)} << 8;
}

SAMEBIT_FN float block_scale(Address block) { return widen_f16(load_two_bytes(block)); }

/// Codes 4t to 4t + 3, as signed bytes.
SAMEBIT_FN uint32_t block_codes(Address block, Format format, int t) {
  const Address first = block + 2 + 4 * (has_bytes(format) ? t : t % 4);
  const uint32_t word = load_two_bytes(first) | load_two_bytes(first + 2) << 16;
  if (has_bytes(format)) return word;
  return ((word >> 4 * (t / 4) & 0x0F0F0F0FU) + 0x78787878U) ^ 0x80808080U;
}

/// A thread takes a block.
SAMEBIT_FN void quantize(const SAMEBIT_ARGUMENT RowArguments& op, uint32_t group, int worker) {
  const Stretch at = warps_stretch(op.cut, group, worker);
  const Index col = at.across * kQuantizedCols + worker % kWarp * kBlock;
  if (at.number >= op.cut.end || col >= op.cols) return;
  const Plane x = row_of(op.x, at);
  Floats<4> runs[kBlock / 4];
  SAMEBIT_UNROLLED
  for (int t = 0; t < kBlock / 4; ++t)
    runs[t] = values_at(x, col + 4 * t, at_most(op.cols - col, kBlock) - 4 * t);
  float peak = runs[0].at[0];
  SAMEBIT_UNROLLED
  for (int i = 1; i < kBlock; ++i) {
    if (size_bits(runs[i / 4].at[i % 4]) > size_bits(peak)) peak = runs[i / 4].at[i % 4];
  }
  const bool bytes = has_bytes(op.format);
  const float scale = bytes ? float_of(size_bits(peak)) / 127 : peak / -8;
  const bool fits = float_of(size_bits(scale)) < 65520;
  const float inverse = size_bits(1 / scale) < kInfinityBits ? 1 / scale : 0;

  const Address row = address_of(plane_of(op.y, at.item), listed(op.y_rows, at.row), 0);
  const Address block = block_at(row, op.format, col >> 5);
  const uint32_t stored = fits ? narrow_f16(scale) : 0x7E00U;
  store(block, static_cast<uint8_t>(stored));
  store(block + 1, static_cast<uint8_t>(stored >> 8));
  SAMEBIT_UNROLLED
  for (int i = 0; i < kBlock / 2; ++i) {
    int codes[2];
    SAMEBIT_UNROLLED
    for (int side = 0; side < 2; ++side) {
      const float u = fits ? runs[i / 4 + 4 * side].at[i % 4] * inverse : 0;
      codes[side] = bytes  ? static_cast<int>(2 * u) - static_cast<int>(u)
                    : fits ? at_most(static_cast<int>(u + 8.5F), 15)
                           : 0;
    }
    store(block + 2 + i, static_cast<uint8_t>(bytes ? codes[0] : codes[0] | codes[1] << 4));
    if (bytes) store(block + 2 + i + kBlock / 2, static_cast<uint8_t>(codes[1]));
  }
}

}  // namespace samebit::gpu::kernels
