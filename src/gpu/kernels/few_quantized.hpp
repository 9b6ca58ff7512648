// A few rows times quantized weights. A warp takes a piece, which is contiguous, and each lane one
// block of four columns. Their dot products then meet in shared memory, to be summed in order.
#pragma once

#include "gpu/kernels/few.hpp"
#include "gpu/kernels/quantized.hpp"

namespace samebit::gpu::kernels {

/// A warp's own. All but the last are by block and column, and those are for two rows at a time, or
/// for one row and its second dot products.
struct alignas(16) Terms {
  float scales[kChunkBlocks * kPanel];
  float offsets[kChunkBlocks * kPanel];
  float dots[2][(kChunkBlocks + 1) * kPanel];  ///< The rows' are in different banks.
  Floats<2> inputs[2][kChunkBlocks];           ///< A block's scale, and its scaled sum.
};

struct FewQuantizedShared {
  Terms terms[kWarps];
  float parts[kWarps][kFewRows * kPanel];
  Few<kPanel>::Totals totals;
};

/// One block of a row.
struct InputBlock {
  Words<4> codes[2];
  Floats<2> scales;

  [[nodiscard]] SAMEBIT_FN uint32_t word(int t) const {
    return codes[t / 2 % 2].at[t % 2 * 2 + t / 4];
  }
};

SAMEBIT_FN InputBlock load_input(Address record, int row) {
  return {{load<Words<4>>(record + row * kBlock), load<Words<4>>(record + row * kBlock + 16)},
          {{load<float>(record + kRecordScales + 4 * row),
            load<float>(record + kRecordSums + 4 * row)}}};
}

/// Decodes block `b` of the lane's four columns, and stores their scales and offsets.
SAMEBIT_FN void decode_terms(const SAMEBIT_ARGUMENT Member& member, Address piece, int b, int lane,
                             SAMEBIT_THREAD Decoded (&weights)[4], SAMEBIT_GROUP Terms& terms) {
  decode(member.format, piece, b, lane % 4 * 4, weights);
  floats_at<4>(terms.scales + 4 * lane) =
      Floats<4>{{weights[0].scale, weights[1].scale, weights[2].scale, weights[3].scale}};
  floats_at<4>(terms.offsets + 4 * lane) =
      Floats<4>{{float_of(weights[0].extra), float_of(weights[1].extra), float_of(weights[2].extra),
                 float_of(weights[3].extra)}};
  // The offsets are stored, and registers are short.
  SAMEBIT_UNROLLED
  for (SAMEBIT_THREAD Decoded& one : weights) {
    if (member.scaling == Scaling::minimums) one.extra = one.minimums;
  }
}

/// Stores them as floats, but for i8 as the bits of integers.
SAMEBIT_FN void store_dots(Scaling kind, const SAMEBIT_THREAD Decoded (&weights)[4],
                           InputBlock input, SAMEBIT_GROUP float* first,
                           SAMEBIT_GROUP float* second) {
  Floats<4> dots;
  Floats<4> seconds;
  SAMEBIT_UNROLLED
  for (int c = 0; c < 4; ++c) {
    int halves[2] = {};
    SAMEBIT_UNROLLED
    for (int t = 0; t < 8; ++t) {
      halves[t / 4] = dot4(weights[c].codes[t], input.word(t), halves[t / 4]);
    }
    const int dot = kind == Scaling::multipliers ? halves[0] * signed_byte(weights[c].extra, 0) +
                                                       halves[1] * signed_byte(weights[c].extra, 1)
                    : kind == Scaling::halves ? halves[0]
                                              : halves[0] + halves[1];
    seconds.at[c] = static_cast<float>(halves[1]);
    dots.at[c] =
        kind == Scaling::whole_row ? float_of(static_cast<uint32_t>(dot)) : static_cast<float>(dot);
  }
  if (kind == Scaling::minimums) {
    int sums[2] = {};
    SAMEBIT_UNROLLED
    for (int t = 0; t < 8; ++t) sums[t / 4] = dot4(0x01010101U, input.word(t), sums[t / 4]);
    SAMEBIT_UNROLLED
    for (int c = 0; c < 4; ++c) {
      seconds.at[c] = static_cast<float>(sums[0] * signed_byte(weights[c].extra, 0) +
                                         sums[1] * signed_byte(weights[c].extra, 1));
    }
  }
  floats_at<4>(first) = dots;
  if (has_second_dot(kind)) floats_at<4>(second) = seconds;
}

/// The sum of one chunk of an output.
template <Scaling Kind>
SAMEBIT_FN float part_of(const SAMEBIT_GROUP Terms& terms, int row, int col, int blocks) {
  float part = 0;
  SAMEBIT_UNROLLED
  for (int b = 0; b < kChunkBlocks; ++b) {
    const float dot = terms.dots[row][b * kPanel + col];
    const Floats<2> input = terms.inputs[row][b];
    float next = Kind == Scaling::whole_row
                     ? float_of(bits_of(part) + bits_of(dot))
                     : add_block(part, dot, terms.scales[b * kPanel + col], input.at[0]);
    if (Kind == Scaling::offset) next = fused(terms.offsets[b * kPanel + col], input.at[1], next);
    if (has_second_dot(Kind)) {
      next = add_second(Kind, next, terms.dots[1][b * kPanel + col],
                        terms.offsets[b * kPanel + col], input.at[0]);
    }
    if (b < blocks) part = next;
  }
  return part;
}

SAMEBIT_FN float any_part(Scaling kind, const SAMEBIT_GROUP Terms& terms, int row, int col,
                          int blocks) {
  return kind == Scaling::offset      ? part_of<Scaling::offset>(terms, row, col, blocks)
         : kind == Scaling::minimums  ? part_of<Scaling::minimums>(terms, 0, col, blocks)
         : kind == Scaling::halves    ? part_of<Scaling::halves>(terms, 0, col, blocks)
         : kind == Scaling::whole_row ? part_of<Scaling::whole_row>(terms, row, col, blocks)
                                      : part_of<Scaling::plain>(terms, row, col, blocks);
}

/// A warp's next piece, and what goes with it.
struct Cursor {
  Index blocks;  ///< From the chunk's start to the end of k.
  Address piece;
  Address records;
};

SAMEBIT_FN void multiply_piece(const SAMEBIT_ARGUMENT Member& member,
                               const SAMEBIT_THREAD Few<kPanel>& few, Cursor at,
                               SAMEBIT_GROUP Terms& terms, SAMEBIT_GROUP float* parts) {
  const int lane = anew(few.lane);
  const Scaling kind = member.scaling;
  const int blocks = at_most(at.blocks, kChunkBlocks);
  // Lanes past the end of k read its last block again, to no effect.
  const int b = lane / 4 < blocks ? lane / 4 : blocks - 1;
  const Address record = at.records + static_cast<uint32_t>(b * kRecordBytes);
  InputBlock input = load_input(record, 0);
  Decoded weights[4];
  decode_terms(member, at.piece, b, lane, weights, terms);

  SAMEBIT_ROLLED
  for (int row = 0; row < few.rows; ++row) {
    const bool alone = has_second_dot(kind);
    const int slot = alone ? 0 : row % 2;
    store_dots(kind, weights, input, terms.dots[slot] + 4 * lane, terms.dots[1] + 4 * lane);
    if (lane % 4 == 0) terms.inputs[slot][lane / 4] = input.scales;
    const bool more = row + 1 < few.rows;
    if (more) input = load_input(record, row + 1);
    if (more && !alone && slot == 0) continue;
    SAMEBIT_SYNC_WARP();
    const int which = lane / kPanel;
    const int col = lane % kPanel;
    if (!alone || which == 0)
      parts[(row - slot) * kPanel + lane] = any_part(kind, terms, which, col, blocks);
    SAMEBIT_SYNC_WARP();
  }
}

SAMEBIT_FN void few_quantized(const SAMEBIT_ARGUMENT Arguments& arguments,
                              SAMEBIT_GROUP FewQuantizedShared& shared, uint32_t group,
                              int worker) {
  const Share share = locate(arguments, group);
  const SAMEBIT_ARGUMENT Member& member = arguments.members[share.member];
  const Few<kPanel> few(member, share, worker, shared.totals);
  const bool working = few.col < member.n;
  const auto piece_bytes = static_cast<int>(member.b.col_stride);
  const int stride = few.ways * kChunkBlocks;
  const int ahead = few.way * kChunkBlocks;
  Cursor at = {blocks_in(member.k) - ahead, piece_of(member, few.col, few.way),
               record_of(member, few.row, ahead)};
  if (working && at.blocks >= kChunkBlocks) prefetch_piece(at.piece, piece_bytes, few.lane);
  SAMEBIT_ROLLED
  for (; at.blocks + ahead > 0; at.blocks -= stride) {
    const auto step = static_cast<uint32_t>(few.ways * piece_bytes);
    if (working && at.blocks >= stride + kChunkBlocks) {
      prefetch_piece(at.piece + step, piece_bytes, few.lane);
    }
    if (working && at.blocks > 0) {
      multiply_piece(member, few, at, shared.terms[few.warp], shared.parts[few.warp]);
    }
    few.add(member, shared.parts[few.warp], kFewRows * kPanel,
            (at_most(at.blocks + ahead, stride) + kChunkBlocks - 1) >> 3, shared.totals);
    at.piece += step;
    at.records += static_cast<uint32_t>(stride * kRecordBytes);
  }
  finish_quantized(member, shared.totals.area, shared.totals.values, worker, kThreads);
}

}  // namespace samebit::gpu::kernels
