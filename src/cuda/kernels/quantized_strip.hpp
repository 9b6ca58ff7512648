// Some tens of rows times quantized weights, where tiles would be too few and mostly empty. As in
// the few-row kernels, the warps take neighbouring chunks of one panel, but on tensor cores.
#pragma once

#include "cuda/kernels/warp_product.hpp"
#include "gpu/kernels/few.hpp"

namespace samebit::gpu::kernels {

class QuantizedStrip {
  using Product = WarpProduct<MmaDots, 1>;
  using Team = Few<kPanel, kQuantizedWarpRows, 1>;

  union Own {
    StagedPiece piece;
    alignas(16) float parts[kQuantizedWarpRows * kPanel];
  };

 public:
  struct Shared {
    Own warps[kWarps];
    Team::Totals totals;
  };

  SAMEBIT_FN static void run(const Arguments& arguments, Shared& shared, uint32_t group,
                             int worker) {
    const Share share = locate(arguments, group);
    const Member& member = arguments.members[share.member];
    const Team team(member, share, worker, shared.totals);
    Own& own = shared.warps[team.warp];
    SAMEBIT_SYNC_GROUP();
    SAMEBIT_ROLLED
    for (Index round = 0; round < chunks_in(member.k); round += kWarps) {
      if (round + team.warp < chunks_in(member.k))
        multiply_piece(member, shared.totals.area, round + team.warp, team.lane, own);
      team.add(member, own.parts, sizeof(Own) / sizeof(float),
               at_most(chunks_in(member.k) - round, kWarps), shared.totals);
    }
    finish_quantized(member, shared.totals.area, shared.totals.values, worker, kThreads);
  }

 private:
  /// `area` is in shared memory, so that what follows from it takes no registers between pieces.
  SAMEBIT_FN static void multiply_piece(const Member& member, const Sums& area, Index chunk,
                                        int lane, Own& own) {
    const Scaling kind = member.scaling;
    const Index left = blocks_in(member.k) - chunk * kChunkBlocks;
    const int blocks = at_most(left, kChunkBlocks);
    const Address piece = piece_of(member, area.col, chunk);
    const auto bytes = static_cast<int>(member.b.col_stride);
    if (left >= (kWarps + 1) * kChunkBlocks) prefetch_piece(piece + kWarps * bytes, bytes, lane);
    Decoded columns[4];
    decode(member.format, piece, lane / 4 < blocks ? lane / 4 : 0, lane % 4 * 4, columns);
    own.piece[lane / 4][lane % 4].set(kind, columns);
    Product::Rows rows(member, area.row, chunk * kChunkBlocks, lane);
    SAMEBIT_SYNC_WARP();
    Product::Values parts = {};
    Product::add_chunk(kind, &own.piece, rows, blocks, lane, parts);
    SAMEBIT_SYNC_WARP();
    Product::put(parts, own.parts, kPanel, lane);
  }
};

}  // namespace samebit::gpu::kernels
