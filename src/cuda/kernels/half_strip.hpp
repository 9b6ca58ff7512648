// Fast math for packed f16 and bf16 weights, on tensor cores, with no copy of them.
//
// Both types widen to TF32 exactly, so one kernel serves them and any input, and only an f32 input
// is rounded. The instruction may have k and the columns in any order, so each lane takes four
// neighbours of each. The warps take turns along k.
#pragma once

#include "gpu/kernels/finish.hpp"

namespace samebit::gpu::kernels {

class HalfStrip {
  static constexpr int kSide = kHalfStripSide;
  static constexpr int kStep = 16;
  static constexpr int kRowTiles = kSide / 8;

 public:
  struct Shared {
    alignas(16) float totals[kSide * kSide];
  };

  SAMEBIT_FN static void run(const Arguments& arguments, Shared& shared, uint32_t group,
                             int worker) {
    const Share share = locate(arguments, group);
    const Member& member = arguments.members[share.member];
    const Sums area = {share.down * kSide, share.across * kSide, kSide, kSide, kSide};
    const int warp = warp_of(worker);
    const int g = worker % kWarp / 4;
    const int t = worker % 4;

    // Past the edges, the last row and the last panel's padding are read again, to no effect.
    const Plane a = plane_of(member.a, Item{});
    Address rows[kRowTiles];
    SAMEBIT_UNROLLED
    for (int i = 0; i < kRowTiles; ++i) {
      const Index row = area.row + 8 * i + g;
      rows[i] = address_of(a, listed(member.a_rows, row < member.m ? row : member.m - 1), 0);
    }
    const Plane b = plane_of(member.b, Item{});
    const Index col = area.col + 4 * g;
    const Address weights = packed_address_of(b, col < member.n ? col : area.col, 0);

    Floats<4> sums[kRowTiles][2] = {};
    SAMEBIT_ROLLED
    for (Index first = warp * kStep; first < member.k; first += kWarps * kStep) {
      const Index k = first + 4 * t;
      const int count = at_most(member.k - k, 4);
      if (constexpr int kAhead = 4 * kWarps * kStep; k + kAhead + g % 4 < member.k)
        prefetch(weights + (k + kAhead + g % 4) * b.col_stride);
      Words<4> stored[4] = {};
      Words<4> inputs[kRowTiles];
      SAMEBIT_UNROLLED
      for (int i = 0; i < 4; ++i) {
        if (i < count) stored[i] = load_vector(weights + (k + i) * b.col_stride, DType::f16);
      }
      SAMEBIT_UNROLLED
      for (int i = 0; i < kRowTiles; ++i)
        inputs[i] = load_run(rows[i] + k * a.col_stride, a.col_stride, count, a.dtype);
      Floats<4> w[4];
      SAMEBIT_UNROLLED
      for (int i = 0; i < 4; ++i)
        w[i] = widen_run(stored[i], b.dtype == DType::f16 ? DType::f16 : DType::bf16);
      SAMEBIT_UNROLLED
      for (int i = 0; i < kRowTiles; ++i) {
        const Floats<4> x = widen_run(inputs[i], a.dtype);
        SAMEBIT_UNROLLED
        for (int j = 0; j < 4; ++j) {
          const int p = j / 2 * 2;
          const int c = j % 2 * 2;
          mma_tf32(sums[i][j % 2],
                   {{bits_of(w[p].at[c]), bits_of(w[p].at[c + 1]), bits_of(w[p + 1].at[c]),
                     bits_of(w[p + 1].at[c + 1])}},
                   {{to_tf32(x.at[p]), to_tf32(x.at[p + 1])}});
        }
      }
    }

    SAMEBIT_ROLLED
    for (int turn = 0; turn < kWarps; ++turn) {
      SAMEBIT_UNROLLED
      for (int i = 0; turn == warp && i < 2 * kRowTiles; ++i) {
        Floats<4>& total =
            floats_at<4>(shared.totals + (i / 2 * 8 + 2 * t + i % 2) * kSide + 4 * g);
        SAMEBIT_UNROLLED
        for (int c = 0; c < 4; ++c)
          total.at[c] = (turn > 0 ? total.at[c] : 0) + sums[i / 2][c / 2].at[c % 2 * 2 + i % 2];
      }
      SAMEBIT_SYNC_GROUP();
    }
    finish(member, Item{}, area, shared.totals, worker, kThreads);
  }
};

}  // namespace samebit::gpu::kernels
