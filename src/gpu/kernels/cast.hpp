// The kernels that copy values: from floats of any type and layout, and from quantized weights.
#pragma once

#include "gpu/kernels/quantized.hpp"
#include "gpu/kernels/runs.hpp"

namespace samebit::gpu::kernels {

/// Copies `a`, which may be packed, to `d`.
SAMEBIT_FN void cast(const SAMEBIT_ARGUMENT Arguments& arguments, uint32_t group, int worker) {
  const Share share = locate(arguments, group);
  const SAMEBIT_ARGUMENT Member& member = arguments.members[share.member];
  const Item item = item_of(member, share.item);
  const Plane from = plane_of(member.a, item);
  const Plane to = plane_of(member.d, item);
  const int step = kThreads / member.ways;
  const Index first = share.down * step * kCastRows + worker / member.ways;
  const Index col = 4 * (share.across * member.ways + (worker & (member.ways - 1)));
  if (col >= member.n) return;
  const int count = at_most(member.n - col, 4);

  Words<4> runs[kCastRows] = {};
  SAMEBIT_UNROLLED
  for (int i = 0; i < kCastRows; ++i) {
    if (first + i * step >= member.m) continue;
    const Index row = listed(member.a_rows, first + i * step);
    runs[i] =
        load_run(member.packed ? packed_address_of(from, row, col) : address_of(from, row, col),
                 from.col_stride, count, from.dtype);
  }
  SAMEBIT_UNROLLED
  for (int i = 0; i < kCastRows; ++i) {
    if (first + i * step >= member.m) continue;
    store_run(to, first + i * step, col, count, widen_run(runs[i], from.dtype));
  }
}

/// Copies the values of rows of `b` to `d`. A thread takes one block, and a warp one chunk of four
/// rows.
SAMEBIT_FN void dequantize(const SAMEBIT_ARGUMENT Arguments& arguments, uint32_t group,
                           int worker) {
  const Share share = locate(arguments, group);
  const SAMEBIT_ARGUMENT Member& member = arguments.members[share.member];
  const int b = worker % kChunkBlocks;
  const Index row = share.down * (kThreads / kChunkBlocks) + worker / kChunkBlocks;
  const Index col = share.across * kChunk + b * kBlock;
  if (row >= member.m || col >= member.n) return;
  const Index source = listed(member.a_rows, row);
  Decoded blocks[1];
  decode(member.format, piece_of(member, source, share.across), b, source & (kPanel - 1), blocks);

  const Scaling kind = member.scaling;
  const float scale = kind == Scaling::whole_row ? row_scale(member, source) : blocks[0].scale;
  const Plane to = plane_of(member.d, Item{});
  SAMEBIT_UNROLLED
  for (int t = 0; t < 8; ++t) {
    const int multiplier = kind == Scaling::multipliers ? signed_byte(blocks[0].extra, t / 4) : 1;
    const float own = kind == Scaling::halves && t >= 4 ? float_of(blocks[0].extra) : scale;
    const int minimum = kind == Scaling::minimums ? signed_byte(blocks[0].minimums, t / 4) : 1;
    Floats<4> values;
    SAMEBIT_UNROLLED
    for (int i = 0; i < 4; ++i) {
      values.at[i] = own * static_cast<float>(multiplier * signed_byte(blocks[0].codes[t], i));
      if (kind == Scaling::offset || kind == Scaling::minimums)
        values.at[i] = values.at[i] + float_of(blocks[0].extra) * static_cast<float>(minimum);
    }
    store_run(to, row, col + 4 * t, at_most(member.n - col, kBlock) - 4 * t, values);
  }
}

}  // namespace samebit::gpu::kernels
