// What the few-row kernels share. Too few outputs would leave a GPU idle, so a team of `ways` warps
// takes that many chunks of the same outputs at once, and their parts are then added in order.
#pragma once

#include "gpu/kernels/finish.hpp"
#include "gpu/kernels/round.hpp"

namespace samebit::gpu::kernels {

/// For i8, they are the bits of integers.
SAMEBIT_FN float add_parts(Scaling kind, float sum, float part) {
  return kind == Scaling::whole_row ? float_of(bits_of(sum) + bits_of(part)) : sum + part;
}

/// A thread's place in a group of up to `Teams`, whose warps each take `Rows` by `Cols`.
template <int Cols, int Rows = kFewRows, int Teams = kWarps>
struct Few {
  /// The group's outputs. All that only the end needs waits here too, to spare registers.
  struct alignas(16) Totals {
    float values[Rows * Teams * Cols];  ///< For i8, the bits of integers.
    Sums area;
    Index item;
  };

  Index row;
  Index col;  ///< The warp's first.
  int rows;
  int ways;
  int warp;
  int way;  ///< The warp's place in its team.
  int lane;

  SAMEBIT_FN Few(const SAMEBIT_ARGUMENT Member& member, Share share, int worker,
                 SAMEBIT_GROUP Totals& totals)
      : row(share.down * Rows),
        col(share.across * member.cols),
        rows(at_most(member.m - row, Rows)),
        ways(member.ways),
        warp(warp_of(worker)),
        way(warp & (ways - 1)),
        lane(worker % kWarp) {
    if (worker == 0) {
      totals.area = Sums{row, col, rows, member.cols, member.cols};
      totals.item = share.item;
    }
    col += first(member);
    SAMEBIT_ROLLED
    for (int i = worker; i < rows * member.cols; i += kThreads) totals.values[i] = 0;
  }

  /// The warp's first column in the group.
  [[nodiscard]] SAMEBIT_FN int first(const SAMEBIT_ARGUMENT Member& member) const {
    return (warp - way) * (member.cols >> 3);
  }

  /// Ends a round in which each team has computed `count` chunks. The warp's parts are at `own`,
  /// row by row, and the next warp's are `stride` further on.
  SAMEBIT_FN void add(const SAMEBIT_ARGUMENT Member& member, const SAMEBIT_GROUP float* own,
                      int stride, int count, SAMEBIT_GROUP Totals& totals) const {
    SAMEBIT_SYNC_GROUP();
    SAMEBIT_ROLLED
    for (int i = way * kWarp + lane; i < rows * Cols; i += ways * kWarp) {
      SAMEBIT_GROUP float& total = totals.values[i / Cols * member.cols + first(member) + i % Cols];
      const SAMEBIT_GROUP float* parts = own + (i - way * stride);
      float sum = total;
      SAMEBIT_UNROLLED
      for (int w = 0; w < kWarps; ++w) {
        if (w >= count) continue;
        sum = add_parts(member.scaling, sum, parts[w * stride]);
      }
      total = sum;
    }
    SAMEBIT_SYNC_GROUP();
  }
};

}  // namespace samebit::gpu::kernels
