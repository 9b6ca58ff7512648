// Many rows times floats, on simdgroup matrices. Each of four warps takes a quarter of a square.
//
// Parts and sums fill half of the 128 registers that a thread may have. So no load stays in flight
// during the products, and it is the core's other groups that hide the wait.
#pragma once

#include "gpu/kernels/feed.hpp"
#include "gpu/kernels/finish.hpp"
#include "gpu/kernels/metal_tiles.hpp"
#include "metal/shaders/fragments.hpp"

namespace samebit::gpu::kernels {

template <int Size>
union FloatTileShared {
  Stage<Size> stages[2];  ///< Of a and b.
  alignas(16) float sums[Size / 2 * Size];
};

/// Adds a step to a warp's `Side` by `Side` matrices. Row r of the matrices `parts[i]` stands for
/// row `Side * r + i` of the warp's, and so with columns. `own` is the lane's first output.
template <int Size, int Side>
SAMEBIT_FN void multiply_step(SAMEBIT_GROUP FloatTileShared<Size>& shared, Spot spot, Spot own,
                              SAMEBIT_THREAD Fragment (&parts)[Side][Side]) {
  SAMEBIT_UNROLLED
  for (int p = 0; p < kStep; p += 8) {
    Floats<Side> a[2];
    Floats<Side> b[2];
    SAMEBIT_UNROLLED
    for (int e = 0; e < 2; ++e) {
      a[e] = floats_at<Side>(shared.stages[0].values + Stage<Size>::at(p + spot.col + e, own.row));
      b[e] = floats_at<Side>(shared.stages[1].values +
                             Stage<Size>::at(p + spot.row, own.col + e * Side));
    }
    SAMEBIT_UNROLLED
    for (int i = 0; i < Side; ++i) {
      Fragment left = fragment_of(a[0].at[i], a[1].at[i]);
      SAMEBIT_UNROLLED
      for (int j = 0; j < Side; ++j) {
        Fragment right = fragment_of(b[0].at[j], b[1].at[j]);
        metal::simdgroup_multiply_accumulate(parts[i][j], left, right, parts[i][j]);
      }
    }
  }
}

template <int Size>
SAMEBIT_FN void float_tile(const SAMEBIT_ARGUMENT Arguments& arguments,
                           SAMEBIT_GROUP FloatTileShared<Size>& shared, uint32_t group,
                           int worker) {
  constexpr int kHalf = Size / 2;
  constexpr int kSide = kHalf / 8;
  const Share share = locate(arguments, group);
  const SAMEBIT_ARGUMENT Member& member = arguments.members[share.member];
  const Item item = item_of(member, share.item);
  const Index row = share.down * Size;
  const Index col = share.across * Size;
  const Spot quarter = {worker / kWarp / 2 * kHalf, worker / kWarp % 2 * kHalf};
  const bool working = row + quarter.row < member.m && col + quarter.col < member.n;
  const Spot spot = spot_of(worker % kWarp);
  const Spot own = {quarter.row + kSide * spot.row, quarter.col + kSide * spot.col};

  const Lined rows = lines_of_a(member, item);
  const Lined cols = lines_of_b(member, item);
  Feed<Size, kMetalTileThreads> a(rows, rows.along_k(), row, worker);
  Feed<Size, kMetalTileThreads> b(cols, cols.along_k(), col, worker);
  Floats<kSide> sums[kSide][2] = {};
  SAMEBIT_ROLLED
  for (Index start = 0; start < member.k; start += kChunk) {
    Fragment parts[kSide][kSide];
    SAMEBIT_UNROLLED
    for (int i = 0; i < kSide * kSide; ++i) parts[i / kSide][i % kSide] = zeros();
    SAMEBIT_ROLLED
    for (int left = at_most(member.k - start, kChunk); left > 0; left -= kStep) {
      a.fetch(left);
      b.fetch(left);
      SAMEBIT_SYNC_GROUP();
      a.stash(shared.stages[0]);
      b.stash(shared.stages[1]);
      SAMEBIT_SYNC_GROUP();
      if (working) multiply_step(shared, spot, own, parts);
    }
    SAMEBIT_UNROLLED
    for (int i = 0; i < kSide; ++i) {
      SAMEBIT_UNROLLED
      for (int j = 0; j < kSide; ++j) {
        sums[i][0].at[j] += parts[i][j].thread_elements()[0];
        sums[i][1].at[j] += parts[i][j].thread_elements()[1];
      }
    }
  }

  // Half the tile at a time fits where the stages were.
  SAMEBIT_ROLLED
  for (int top = 0; top < Size; top += kHalf) {
    SAMEBIT_SYNC_GROUP();
    if (quarter.row == top) {
      SAMEBIT_GROUP float* first = shared.sums + (own.row - top) * Size + own.col;
      SAMEBIT_UNROLLED
      for (int i = 0; i < 2 * kSide; ++i) {
        floats_at<kSide>(first + i / 2 * Size + i % 2 * kSide) = sums[i / 2][i % 2];
      }
    }
    SAMEBIT_SYNC_GROUP();
    finish(member, item, {row + top, col, kHalf, Size, Size}, shared.sums, worker,
           kMetalTileThreads);
  }
}

}  // namespace samebit::gpu::kernels
