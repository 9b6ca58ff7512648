// Many rows times quantized weights, on simdgroup matrices.
//
// Codes are multiplied as floats. A block's dot product is a whole number below 2^24 at every step,
// so it is exact in any order. Each warp decodes one block of the tile's columns for all the
// others, and then takes 16 rows, whose codes it reads straight from their records.
//
// The weights are the left matrices: row r of number i is column 4r + i. The inputs are the right
// ones, a record each. Depth d of step s is code s of word d, in the order that a record has them.
#pragma once

#include "gpu/kernels/finish.hpp"
#include "gpu/kernels/metal_tiles.hpp"
#include "gpu/kernels/quantized.hpp"
#include "gpu/kernels/round.hpp"
#include "metal/shaders/fragments.hpp"

namespace samebit::gpu::kernels {

SAMEBIT_CONSTANT int kStagedBlocks = kMetalTileThreads / kWarp;
SAMEBIT_CONSTANT int kWarpRows = 2 * kRecordRows;
static_assert(kSimdgroupQuantizedCols == kWarp &&
              kSimdgroupQuantizedRows == kStagedBlocks * kWarpRows);

/// One block of the tile's columns.
struct StagedBlock {
  /// Words t and t + 4 of column 4r + i, spread, are at [i][t][r].
  Words<4> codes[4][4][8];
  Floats<4> scales[8];
  Words<4> extras[8];
  Words<4> minimums[8];
};

union QuantizedTileShared {
  StagedBlock blocks[kStagedBlocks];
  alignas(16) float sums[kSimdgroupQuantizedRows * kSimdgroupQuantizedCols];
};

/// Four neighbouring columns in each of a lane's rows: two rows in each of two records.
struct LaneOutputs {
  Floats<4> rows[2][2];
};

SAMEBIT_FN void stage_block(const SAMEBIT_ARGUMENT Member& member, Index first_col, Index block,
                            int lane, SAMEBIT_GROUP StagedBlock& staged) {
  const int r = lane % 8;
  const int i = lane / 8;
  // Columns past the edge take the last one's weights, to no effect.
  const Index col = first_col + at_most(member.n - 1 - first_col, 4 * r + i);
  Decoded decoded[1];
  decode(member.format, piece_of(member, col, block >> 3), block & (kChunkBlocks - 1),
         col & (kPanel - 1), decoded);
  SAMEBIT_UNROLLED
  for (int t = 0; t < 4; ++t) {
    const Words<2> low = spread(decoded[0].codes[t]);
    const Words<2> high = spread(decoded[0].codes[t + 4]);
    staged.codes[i][t][r] = Words<4>{{low.at[0], low.at[1], high.at[0], high.at[1]}};
  }
  staged.scales[r].at[i] = decoded[0].scale;
  staged.extras[r].at[i] = decoded[0].extra;
  staged.minimums[r].at[i] = decoded[0].minimums;
}

/// Adds a block of the inputs in two records. For i8 the parts are just the sums of the dots.
template <Scaling Kind>
SAMEBIT_FN void multiply_block(const SAMEBIT_GROUP StagedBlock& staged, Vector<Address, 2> records,
                               Spot spot, SAMEBIT_THREAD LaneOutputs& parts) {
  Fragment inputs[2][4];
  Floats<2> input_scales[2];
  Floats<2> input_sums[2];
  SAMEBIT_UNROLLED
  for (int j = 0; j < 2; ++j) {
    const Address codes = records.at[j] + (spot.col * kBlock + 4 * spot.row);
    const Words<2> first = spread(load<uint32_t>(codes));
    const Words<2> second = spread(load<uint32_t>(codes + kBlock));
    SAMEBIT_UNROLLED
    for (int s = 0; s < 4; ++s) {
      inputs[j][s] = fragment_of(code_in(first.at[s / 2], s % 2), code_in(second.at[s / 2], s % 2));
    }
    input_scales[j] = load<Floats<2>>(records.at[j] + (kRecordScales + 4 * spot.col));
    if constexpr (Kind == Scaling::offset) {
      input_sums[j] = load<Floats<2>>(records.at[j] + (kRecordSums + 4 * spot.col));
    }
  }

  const Floats<4> scales = staged.scales[spot.row];
  const Words<4> extras = staged.extras[spot.row];
  SAMEBIT_UNROLLED
  for (int i = 0; i < 4; ++i) {
    const Words<4> codes = staged.codes[i][spot.col / 2][spot.row];
    // Multipliers wait until here, since an f16 cannot hold their products with codes.
    const float low = Kind == Scaling::multipliers ? signed_byte(extras.at[i], 0) : 1;
    const float high =
        Kind == Scaling::multipliers ? signed_byte(extras.at[i], 1) : Kind != Scaling::halves;
    Fragment dots[2] = {zeros(), zeros()};
    Fragment seconds[2] = {zeros(), zeros()};
    SAMEBIT_UNROLLED
    for (int s = 0; s < 4; ++s) {
      Fragment weights = fragment_of(low * code_in(codes.at[s / 2], s % 2),
                                     high * code_in(codes.at[2 + s / 2], s % 2));
      metal::simdgroup_multiply_accumulate(dots[0], weights, inputs[0][s], dots[0]);
      metal::simdgroup_multiply_accumulate(dots[1], weights, inputs[1][s], dots[1]);
      if constexpr (has_second_dot(Kind)) {
        const uint32_t minimums = staged.minimums[spot.row].at[i];
        weights = Kind == Scaling::halves
                      ? fragment_of(0, code_in(codes.at[2 + s / 2], s % 2))
                      : fragment_of(signed_byte(minimums, 0), signed_byte(minimums, 1));
        metal::simdgroup_multiply_accumulate(seconds[0], weights, inputs[0][s], seconds[0]);
        metal::simdgroup_multiply_accumulate(seconds[1], weights, inputs[1][s], seconds[1]);
      }
    }
    SAMEBIT_UNROLLED
    for (int j = 0; j < 2; ++j) {
      SAMEBIT_UNROLLED
      for (int e = 0; e < 2; ++e) {
        const float dot = dots[j].thread_elements()[e];
        SAMEBIT_THREAD float& part = parts.rows[j][e].at[i];
        part = Kind == Scaling::whole_row
                   ? part + dot
                   : add_block(part, dot, scales.at[i], input_scales[j].at[e]);
        if constexpr (Kind == Scaling::offset)
          part = fused(float_of(extras.at[i]), input_sums[j].at[e], part);
        if constexpr (has_second_dot(Kind)) {
          part = add_second(Kind, part, seconds[j].thread_elements()[e], float_of(extras.at[i]),
                            input_scales[j].at[e]);
        }
      }
    }
  }
}

SAMEBIT_FN void quantized_tile(const SAMEBIT_ARGUMENT Arguments& arguments,
                               SAMEBIT_GROUP QuantizedTileShared& shared, uint32_t group,
                               int worker) {
  const Share share = locate(arguments, group);
  const SAMEBIT_ARGUMENT Member& member = arguments.members[share.member];
  const Scaling kind = member.scaling;
  const Sums area = {share.down * kSimdgroupQuantizedRows, share.across * kSimdgroupQuantizedCols,
                     kSimdgroupQuantizedRows, kSimdgroupQuantizedCols, kSimdgroupQuantizedCols};
  const int warp = worker / kWarp;
  const Spot spot = spot_of(worker % kWarp);
  const Index row = area.row + warp * kWarpRows;
  const bool working = row < member.m;
  // If the rows end within the first record, it stands in for the second.
  Vector<Address, 2> records = {
      {record_of(member, row, 0),
       record_of(member, row + kRecordRows < member.m ? row + kRecordRows : row, 0)}};
  const Index blocks = blocks_in(member.k);

  LaneOutputs sums = {};  // For i8, the bits of integers.
  LaneOutputs parts = {};
  SAMEBIT_ROLLED
  for (Index first = 0; first < blocks; first += kStagedBlocks) {
    const int count = at_most(blocks - first, kStagedBlocks);
    if (warp < count)
      stage_block(member, area.col, first + warp, worker % kWarp, shared.blocks[warp]);
    SAMEBIT_SYNC_GROUP();
    SAMEBIT_ROLLED
    for (int b = 0; working && b < count; ++b) {
      if (kind == Scaling::plain) {
        multiply_block<Scaling::plain>(shared.blocks[b], records, spot, parts);
      } else if (kind == Scaling::offset) {
        multiply_block<Scaling::offset>(shared.blocks[b], records, spot, parts);
      } else if (kind == Scaling::multipliers) {
        multiply_block<Scaling::multipliers>(shared.blocks[b], records, spot, parts);
      } else if (kind == Scaling::minimums) {
        multiply_block<Scaling::minimums>(shared.blocks[b], records, spot, parts);
      } else if (kind == Scaling::halves) {
        multiply_block<Scaling::halves>(shared.blocks[b], records, spot, parts);
      } else {
        multiply_block<Scaling::whole_row>(shared.blocks[b], records, spot, parts);
      }
      records = {{records.at[0] + kRecordBytes, records.at[1] + kRecordBytes}};
    }
    SAMEBIT_SYNC_GROUP();
    if ((first + count) % kChunkBlocks != 0 && first + count < blocks) continue;
    SAMEBIT_UNROLLED
    for (int i = 0; i < 16; ++i) {
      SAMEBIT_THREAD float& sum = sums.rows[i / 8][i / 4 % 2].at[i % 4];
      const float part = parts.rows[i / 8][i / 4 % 2].at[i % 4];
      sum =
          kind == Scaling::whole_row ? float_of(bits_of(sum) + static_cast<int>(part)) : sum + part;
    }
    parts = {};
  }

  SAMEBIT_UNROLLED
  for (int i = 0; i < 4; ++i) {
    const int own = warp * kWarpRows + i / 2 * kRecordRows + spot.col + i % 2;
    floats_at<4>(shared.sums + own * area.stride + 4 * spot.row) = sums.rows[i / 2][i % 2];
  }
  SAMEBIT_SYNC_GROUP();
  finish_quantized(member, area, shared.sums, worker, kMetalTileThreads);
}

}  // namespace samebit::gpu::kernels
