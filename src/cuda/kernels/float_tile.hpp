// Many rows times floats: a square tile for each group, in registers.
//
// Steps of k pass from global memory through registers to one of two stages, while the other is
// multiplied, with one barrier for each step. A thread keeps both its chunk's parts and its sums.
#pragma once

#include "cuda/kernels/primitives.hpp"
#include "gpu/kernels/feed.hpp"
#include "gpu/kernels/finish.hpp"

namespace samebit::gpu::kernels {

template <int Size>
class FloatTile {
  /// A thread has four neighbours in each band, both down and across.
  static constexpr int kBand = 64;
  static constexpr int kBands = Size / kBand;
  static constexpr int kSide = 4 * kBands;
  using Values = float[kSide][kSide];

 public:
  union Shared {
    struct {
      Stage<Size> a;
      Stage<Size> b;
    } stages[2];
    alignas(16) float sums[kBand * Size];
  };

  SAMEBIT_FN static void run(const Arguments& arguments, Shared& shared, uint32_t group,
                             int worker) {
    const Share share = locate(arguments, group);
    const Member& member = arguments.members[share.member];
    // A warp is 4 threads down by 8 across, and each four neighbours 2 by 2, so that their loads
    // from shared memory pair up.
    const int lane = worker % kWarp;
    const int row = 4 * (worker / 64 * 4 + lane / 16 * 2 + lane % 2);
    const int col = 4 * (worker / kWarp % 2 * 8 + lane / 2 % 8);
    Values sums = {};
    multiply(member, share, shared, worker, row, col, sums);

    SAMEBIT_ROLLED
    for (int band = 0; band < kBands; ++band) {
      SAMEBIT_SYNC_GROUP();
      SAMEBIT_UNROLLED
      for (int i = 0; i < kSide; ++i) {
        SAMEBIT_UNROLLED
        for (int j = 0; j < kSide; j += 4) {
          if (i / 4 != band) continue;
          floats_at<4>(shared.sums + (row + i % 4) * Size + col + j / 4 * kBand) = {
              {sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]}};
        }
      }
      SAMEBIT_SYNC_GROUP();
      finish(member, item_of(member, share.item),
             {share.down * Size + band * kBand, share.across * Size, kBand, Size, Size},
             shared.sums, worker, kThreads);
    }
  }

 private:
  /// A thread's operands at one k.
  struct Fragments {
    Floats<4> a[kBands];
    Floats<4> b[kBands];

    SAMEBIT_FN void read(Shared& shared, int stage, int depth, int row, int col) {
      SAMEBIT_UNROLLED
      for (int i = 0; i < kBands; ++i) {
        a[i] =
            floats_at<4>(shared.stages[stage].a.values + Stage<Size>::at(depth, row + i * kBand));
        b[i] =
            floats_at<4>(shared.stages[stage].b.values + Stage<Size>::at(depth, col + i * kBand));
      }
    }

    SAMEBIT_FN void add_to(Values& parts) const {
      SAMEBIT_UNROLLED
      for (int i = 0; i < kSide; ++i) {
        SAMEBIT_UNROLLED
        for (int n = 0; n < kSide; ++n) {
          // To and fro, so that each instruction shares an operand with the one before.
          const int j = i % 2 ? kSide - 1 - n : n;
          parts[i][j] = fused(a[i / 4].at[i % 4], b[j / 4].at[j % 4], parts[i][j]);
        }
      }
    }
  };

  SAMEBIT_FN static void multiply(const Member& member, const Share& share, Shared& shared,
                                  int worker, int row, int col, Values& sums) {
    const Item item = item_of(member, share.item);
    const Lined rows = lines_of_a(member, item);
    const Lined cols = lines_of_b(member, item);
    Feed<Size, kThreads> a(rows, rows.along_k(), share.down * Size, worker);
    Feed<Size, kThreads> b(cols, cols.along_k(), share.across * Size, worker);
    a.fetch(at_most(member.k, kStep));
    b.fetch(at_most(member.k, kStep));
    a.stash(shared.stages[0].a);
    b.stash(shared.stages[0].b);
    SAMEBIT_SYNC_GROUP();
    int stage = 0;
    Fragments fragments[2];
    fragments[0].read(shared, stage, 0, row, col);

    SAMEBIT_ROLLED
    for (Index start = 0; start < member.k; start += kChunk) {
      Values parts = {};
      const int depth = at_most(member.k - start, kChunk + kStep);
      SAMEBIT_ROLLED
      for (int done = 0; done < depth && done < kChunk; done += kStep) {
        // After the last step this reads nothing, and stages zeros.
        a.fetch(depth - done - kStep);
        b.fetch(depth - done - kStep);
        SAMEBIT_UNROLLED
        for (int p = 0; p < kStep; ++p) {
          if (p == kStep - 1) {
            stage ^= 1;
            a.stash(shared.stages[stage].a);
            b.stash(shared.stages[stage].b);
            SAMEBIT_SYNC_GROUP();
          }
          fragments[(p + 1) % 2].read(shared, stage, (p + 1) % kStep, row, col);
          fragments[p % 2].add_to(parts);
        }
      }
      SAMEBIT_UNROLLED
      for (int i = 0; i < kSide * kSide; ++i)
        sums[i / kSide][i % kSide] += parts[i / kSide][i % kSide];
    }
  }
};

}  // namespace samebit::gpu::kernels
