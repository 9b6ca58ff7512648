// One row times quantized weights, in one launch. A group rounds the row into shared memory, a span
// of chunks at a time, and its warps then share out that span's pieces of a few panels.
#pragma once

#include "gpu/kernels/few_quantized.hpp"

namespace samebit::gpu::kernels {

SAMEBIT_CONSTANT int kSpanChunks = 2 * kWarps;
SAMEBIT_CONSTANT int kSpanBlocks = kSpanChunks * kChunkBlocks;

struct OneQuantizedShared {
  Terms terms[kWarps];
  Words<4> codes[kSpanBlocks][2];
  Floats<2> scales[kSpanBlocks];
  alignas(16) float totals[kMostOneRowCols];
  float parts[kSpanChunks][kMostOneRowCols];
  RoundRowsShared row;
};

SAMEBIT_FN void stage_input(SAMEBIT_GROUP OneQuantizedShared& shared, int chunk, Rounded own,
                            int lane) {
  const int block = chunk * kChunkBlocks + lane / 4;
  shared.codes[block][lane / 2 % 2].at[lane % 2 * 2] = own.codes.at[0];
  shared.codes[block][lane / 2 % 2].at[lane % 2 * 2 + 1] = own.codes.at[1];
  if (lane % 4 == 0) shared.scales[block] = Floats<2>{{own.scale, own.scaled_sum}};
}

/// The sums of one piece, in the first kPanel lanes. It has `blocks`, from `first` of the span's.
SAMEBIT_FN float multiply_one(const SAMEBIT_ARGUMENT Member& member,
                              SAMEBIT_GROUP OneQuantizedShared& shared, Address piece, int first,
                              int blocks, int warp, int lane) {
  SAMEBIT_GROUP Terms& terms = shared.terms[warp];
  const int b = lane / 4 < blocks ? lane / 4 : blocks - 1;
  Decoded weights[4];
  decode_terms(member, piece, b, lane, weights, terms);
  const InputBlock input = {{shared.codes[first + b][0], shared.codes[first + b][1]},
                            shared.scales[first + b]};
  store_dots(member.scaling, weights, input, terms.dots[0] + 4 * lane, terms.dots[1] + 4 * lane);
  if (lane % 4 == 0) terms.inputs[0][lane / 4] = input.scales;
  SAMEBIT_SYNC_WARP();
  const float part = any_part(member.scaling, terms, 0, lane % kPanel, blocks);
  SAMEBIT_SYNC_WARP();
  return part;
}

SAMEBIT_FN void one_quantized(const SAMEBIT_ARGUMENT Arguments& arguments,
                              SAMEBIT_GROUP OneQuantizedShared& shared, uint32_t group,
                              int worker) {
  const Share share = locate(arguments, group);
  const SAMEBIT_ARGUMENT Member& member = arguments.members[share.member];
  const Index col = share.across * member.cols;
  const int panels = (at_most(member.n - col, member.cols) + kPanel - 1) / kPanel;
  const int warp = warp_of(worker);
  const bool whole_row = member.scaling == Scaling::whole_row;
  const uint32_t largest =
      whole_row ? row_absmax(input_row(member, 0), member.k, shared.row, worker) : 0;
  if (worker < kMostOneRowCols) shared.totals[worker] = 0;

  SAMEBIT_ROLLED
  for (Index start = 0; start < chunks_in(member.k); start += kSpanChunks) {
    const int blocks = at_most(blocks_in(member.k) - start * kChunkBlocks, kSpanBlocks);
    const int chunks = (blocks + kChunkBlocks - 1) / kChunkBlocks;
    SAMEBIT_ROLLED
    for (int chunk = warp; chunk < chunks; chunk += kWarps) {
      const int lane = worker % kWarp;
      // The weights are on their way while the input is rounded. A short last piece is left out.
      SAMEBIT_ROLLED
      for (int panel = 0; (chunk + 1) * kChunkBlocks <= blocks && panel < panels; ++panel) {
        prefetch_piece(piece_of(member, col + panel * kPanel, start + chunk),
                       static_cast<int>(member.b.col_stride), lane);
      }
      const Unrounded values = read_input(input_row(member, 0), member.k, start + chunk, lane);
      const uint32_t of_block = greatest<4>(values.absmax(0), lane);
      stage_input(shared, chunk, round_input(values, whole_row ? largest : of_block, lane), lane);
    }
    SAMEBIT_SYNC_GROUP();
    SAMEBIT_ROLLED
    for (int i = warp; i < panels * chunks; i += kWarps) {
      const int lane = anew(worker % kWarp);
      const int chunk = i % chunks;
      const int first = i / chunks * kPanel;
      const float part = multiply_one(
          member, shared, piece_of(member, col + first, start + chunk), chunk * kChunkBlocks,
          at_most(blocks - chunk * kChunkBlocks, kChunkBlocks), warp, lane);
      if (lane < kPanel) shared.parts[chunk][first + lane] = part;
    }
    SAMEBIT_SYNC_GROUP();
    SAMEBIT_ROLLED
    for (int chunk = 0; worker < panels * kPanel && chunk < chunks; ++chunk) {
      shared.totals[worker] =
          add_parts(member.scaling, shared.totals[worker], shared.parts[chunk][worker]);
    }
  }
  if (whole_row && worker < panels * kPanel) {
    const float scale =
        row_scale(member, col + worker) * Rounding<DeviceScalar>::of(float_of(largest)).scale;
    shared.totals[worker] =
        static_cast<float>(static_cast<int>(bits_of(shared.totals[worker]))) * scale;
  }
  SAMEBIT_SYNC_GROUP();
  finish(member, Item{}, Sums{0, col, 1, member.cols, member.cols}, shared.totals, worker,
         kThreads);
}

}  // namespace samebit::gpu::kernels
