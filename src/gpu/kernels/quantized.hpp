// What all kernels of quantized weights have in common, besides decoding.
#pragma once

#include "gpu/kernels/decode.hpp"
#include "gpu/kernels/finish.hpp"
#include "gpu/kernels/round.hpp"

namespace samebit::gpu::kernels {

/// Where the panel that has column `col` starts.
SAMEBIT_FN Address panel_of(const SAMEBIT_ARGUMENT Member& member, Index col) {
  return member.b.data + (col >> 4) * member.b.row_stride;
}

SAMEBIT_FN Address piece_of(const SAMEBIT_ARGUMENT Member& member, Index col, Index chunk) {
  const int prefix = member.scaling == Scaling::whole_row ? 4 * kPanel : 0;
  return panel_of(member, col) + prefix + chunk * member.b.col_stride;
}

/// A warp asks for a whole piece, of `bytes`, before it needs it.
SAMEBIT_FN void prefetch_piece(Address piece, int bytes, int lane) {
  SAMEBIT_UNROLLED
  for (int i = 0; i < kMostPieceBytes / 64 / kWarp; ++i) {
    if (64 * (lane + i * kWarp) < bytes) prefetch(piece + 64 * lane + 64 * i * kWarp);
  }
}

SAMEBIT_FN float row_scale(const SAMEBIT_ARGUMENT Member& member, Index col) {
  return load<float>(panel_of(member, col) + 4 * (col & (kPanel - 1)));
}

/// One block's step in the sum of a chunk. `dot` is a whole number.
SAMEBIT_FN float add_block(float part, float dot, float weight_scale, float input_scale) {
  return fused(dot, weight_scale * input_scale, part);
}

/// Whether a block has a second dot product: that of its second half, or of its minimums.
SAMEBIT_FN constexpr bool has_second_dot(Scaling kind) {
  return kind == Scaling::halves || kind == Scaling::minimums;
}

/// The step that takes that dot product. `extra` is as Decoded has it.
SAMEBIT_FN float add_second(Scaling kind, float part, float dot, float extra, float input_scale) {
  return kind == Scaling::halves ? add_block(part, dot, extra, input_scale)
                                 : fused(extra, input_scale * dot, part);
}

/// As `finish`, but with Scaling::whole_row the values are still the bits of integers. `sums.cols`
/// is at most `threads`.
SAMEBIT_FN void finish_quantized(const SAMEBIT_ARGUMENT Member& member, Sums sums,
                                 SAMEBIT_GROUP float* values, int worker, int threads) {
  if (member.scaling == Scaling::whole_row) {
    const int j = worker & (sums.cols - 1);
    const int rows = sums.col + j < member.n ? at_most(member.m - sums.row, sums.rows) : 0;
    SAMEBIT_ROLLED
    for (int i = worker / sums.cols; i < rows; i += threads / sums.cols) {
      const Address scales = record_of(member, sums.row + i, 0) + kRecordScales;
      SAMEBIT_GROUP float& value = values[i * sums.stride + j];
      const float scale =
          row_scale(member, sums.col + j) * load<float>(scales + 4 * (i % kRecordRows));
      value = static_cast<float>(static_cast<int>(bits_of(value))) * scale;
    }
    SAMEBIT_SYNC_GROUP();
  }
  finish(member, Item{}, sums, values, worker, threads);
}

}  // namespace samebit::gpu::kernels
