// Many rows times quantized weights. For each chunk, every warp decodes one panel into shared
// memory, and then multiplies all four by rows of its own.
#pragma once

#include "cuda/kernels/warp_product.hpp"

namespace samebit::gpu::kernels {

template <class Dots>
class QuantizedTile {
  static constexpr int kPanels = kQuantizedTileCols / kPanel;
  static constexpr int kStride = kQuantizedTileCols + 4;
  static_assert(kPanels * kWarp == kQuantizedTileThreads &&
                kPanels * kQuantizedWarpRows == kQuantizedTileRows);
  using Product = WarpProduct<Dots, kPanels>;

 public:
  struct Shared {
    union {
      StagedPiece weights[kPanels];
      alignas(16) float sums[kQuantizedTileRows * kStride];
    };
    Sums area;  ///< Only the end needs it, so it waits here, to spare registers.
  };

  SAMEBIT_FN static void run(const Arguments& arguments, Shared& shared, uint32_t group,
                             int worker) {
    const Share share = locate(arguments, group);
    const Member& member = arguments.members[share.member];
    const int warp = warp_of(worker);
    const int lane = worker % kWarp;
    const Sums area = {share.down * kQuantizedTileRows, share.across * kQuantizedTileCols,
                       kQuantizedTileRows, kQuantizedTileCols, kStride};
    if (worker == 0) shared.area = area;
    const Index row = area.row + warp * kQuantizedWarpRows;
    // Past the edges, the first panel and the first rows serve again, to no effect.
    const Index col = area.col + (area.col + warp * kPanel < member.n ? warp * kPanel : 0);
    Address piece = piece_of(member, col, 0);
    typename Product::Rows rows(member, row < member.m ? row : area.row, 0, lane);

    const Scaling kind = member.scaling;
    typename Product::Values sums = {};
    SAMEBIT_ROLLED
    for (Index left = blocks_in(member.k); left > 0; left -= kChunkBlocks) {
      const int blocks = at_most(left, kChunkBlocks + 1);
      Decoded columns[4];
      const int own = anew(lane);
      decode(member.format, piece, own / 4 < blocks ? own / 4 : 0, own % 4 * 4, columns);
      piece += member.b.col_stride;
      if (left >= 2 * kChunkBlocks)
        prefetch_piece(piece, static_cast<int>(member.b.col_stride), lane);
      SAMEBIT_SYNC_GROUP();
      shared.weights[warp][own / 4][own % 4].set(kind, columns);
      SAMEBIT_SYNC_GROUP();
      if (row < member.m) Product::add_chunk(kind, shared.weights, rows, blocks, own, sums);
    }

    SAMEBIT_SYNC_GROUP();
    Product::put(sums, shared.sums + warp * kQuantizedWarpRows * kStride, kStride, lane);
    SAMEBIT_SYNC_GROUP();
    finish_quantized(member, shared.area, shared.sums, worker, kQuantizedTileThreads);
  }
};

}  // namespace samebit::gpu::kernels
