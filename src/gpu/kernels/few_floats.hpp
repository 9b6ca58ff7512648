// A few rows times floats. Each lane sums one column, which the warp loads together.
#pragma once

#include "gpu/kernels/feed.hpp"
#include "gpu/kernels/few.hpp"

namespace samebit::gpu::kernels {

struct FewFloatsShared {
  Stage<kWarp> b[kWarps];                     ///< At the end of a round, it holds the warp's parts.
  Floats<4> a[kWarps][kFewRows * kStep / 4];  ///< Row by row.
  Few<kWarp>::Totals totals;
};

template <int Rows>
SAMEBIT_FN void add_step(const SAMEBIT_GROUP Floats<4>* a, const SAMEBIT_GROUP float* b,
                         SAMEBIT_THREAD float (&part)[kFewRows]) {
  SAMEBIT_UNROLLED
  for (int p = 0; p < kStep; p += 4) {
    float weights[4];
    SAMEBIT_UNROLLED
    for (int i = 0; i < 4; ++i) weights[i] = b[Stage<kWarp>::at(p + i, 0)];
    SAMEBIT_UNROLLED
    for (int row = 0; row < Rows; ++row) {
      const Floats<4> inputs = a[(row * kStep + p) / 4];
      SAMEBIT_UNROLLED
      for (int i = 0; i < 4; ++i) part[row] = fused(inputs.at[i], weights[i], part[row]);
    }
  }
}

/// A warp asks for its weights this far along k before it loads them, which keeps memory busy at
/// the cost of no registers.
SAMEBIT_CONSTANT int kLookAhead = 4 * kStep;

SAMEBIT_FN void add_float_chunks(const SAMEBIT_ARGUMENT Member& member, Item item,
                                 SAMEBIT_GROUP FewFloatsShared& shared,
                                 const SAMEBIT_THREAD Few<kWarp>& few) {
  const Lined columns = lines_of_b(member, item);
  const Index col = few.col < member.n ? few.col : 0;
  const int most_depth = few.col < member.n ? kChunk : 0;
  Feed<kFewRows, kWarp> a(lines_of_a(member, item), true, few.row, few.lane);
  Feed<kWarp, kWarp> b(columns, columns.along_k(), col, few.lane);
  // With one run each, the lanes touch every line of a step, or every k.
  const Address own_run = b.start(columns, col, few.lane % 4) - b.next[0];
  int gap = few.way * kChunk;

  SAMEBIT_ROLLED
  for (Index left = member.k; left > 0; left -= few.ways * kChunk) {
    const int depth = at_most(left - few.way * kChunk, most_depth);
    a.skip(gap);
    b.skip(gap);
    gap = (few.ways - 1) * kChunk;
    SAMEBIT_ROLLED
    for (int p = kStep; p < kLookAhead && p + kStep <= depth; p += kStep) {
      prefetch(b.next[0] + own_run + p * b.k_stride);
    }
    float part[kFewRows] = {};
    // Each turn loads one step while it multiplies the step before.
    SAMEBIT_ROLLED
    for (int p = 0; depth > 0 && p < depth + kStep; p += kStep) {
      if (p > 0) {
        SAMEBIT_SYNC_WARP();
        shared.a[few.warp][few.lane] = widen_run(a.runs[0], a.dtype);
        b.stash(shared.b[few.warp]);
        SAMEBIT_SYNC_WARP();
      }
      if (p < depth) {
        if (p + kLookAhead + kStep <= depth)
          prefetch(b.next[0] + own_run + kLookAhead * b.k_stride);
        a.fetch(depth - p);
        b.fetch(depth - p);
      }
      if (p == 0) continue;
      const SAMEBIT_GROUP float* column = shared.b[few.warp].values + few.lane;
      if (few.rows == 1) {
        add_step<1>(shared.a[few.warp], column, part);
      } else if (few.rows <= 4) {
        add_step<4>(shared.a[few.warp], column, part);
      } else {
        add_step<kFewRows>(shared.a[few.warp], column, part);
      }
    }
    SAMEBIT_SYNC_WARP();
    SAMEBIT_GROUP float* parts = shared.b[few.warp].values;
    SAMEBIT_UNROLLED
    for (int row = 0; row < kFewRows; ++row) parts[row * kWarp + few.lane] = part[row];
    few.add(member, parts, sizeof(Stage<kWarp>) / sizeof(float), at_most(chunks_in(left), few.ways),
            shared.totals);
  }
}

SAMEBIT_FN void few_floats(const SAMEBIT_ARGUMENT Arguments& arguments,
                           SAMEBIT_GROUP FewFloatsShared& shared, uint32_t group, int worker) {
  const Share share = locate(arguments, group);
  const SAMEBIT_ARGUMENT Member& member = arguments.members[share.member];
  const Few<kWarp> few(member, share, worker, shared.totals);
  if (member.k > 0) {
    add_float_chunks(member, item_of(member, share.item), shared, few);
  } else {
    SAMEBIT_SYNC_GROUP();
  }
  finish(member, item_of(member, shared.totals.item), shared.totals.area, shared.totals.values,
         worker, kThreads);
}

}  // namespace samebit::gpu::kernels
