// What the kernels of attention and of the operations along rows have in common.
#pragma once

#include "gpu/kernels/layer_arguments.hpp"
#include "gpu/kernels/runs.hpp"
#include "ops/rows/softmax.hpp"

namespace samebit::gpu::kernels {

/// The stretch of a row that a warp or a group takes.
struct Stretch {
  Index number;  ///< The row's, as a Cut counts them. From its `end` on, there is nothing to do.
  Item item;
  Index row;
  Index across;
};

SAMEBIT_FN Stretch stretch_at(const SAMEBIT_ARGUMENT Cut& cut, Index taker) {
  const Index across = split_off(taker, cut.stretches);
  const Index number = cut.first + taker;
  Index item = number;
  const Index row = split_off(item, cut.rows);
  const Index last = split_off(item, cut.batch[1]);
  const Index middle = split_off(item, cut.batch[0]);
  return {number, {{item, middle, last}}, row, across};
}

SAMEBIT_FN Stretch warps_stretch(const SAMEBIT_ARGUMENT Cut& cut, uint32_t group, int worker) {
  return stretch_at(cut, Index{group} * kWarps + warp_of(worker));
}

/// The stretch's whole row of an operand, as a matrix of one row. An absent one has no data.
SAMEBIT_FN Plane row_of(const SAMEBIT_ARGUMENT Planes& planes, Stretch at) {
  Plane plane = plane_of(planes, at.item);
  plane.data = address_of(plane, at.row, 0);
  return plane;
}

/// Up to four values of such a row from `col` on, and then zeros.
SAMEBIT_FN Floats<4> values_at(Plane row, Index col, int count) {
  return widen_run(load_run(address_of(row, 0, col), row.col_stride, count, row.dtype), row.dtype);
}

SAMEBIT_FN float value_at(Plane row, Index col) { return values_at(row, col, 1).at[0]; }

SAMEBIT_FN void store_value(Plane row, Index col, float value) {
  store_run(row, 0, col, 1, Floats<4>{{value, 0, 0, 0}});
}

SAMEBIT_FN uint32_t size_bits(float value) { return bits_of(value) & 0x7FFFFFFFU; }

SAMEBIT_CONSTANT uint32_t kInfinityBits = 0x7F800000U;
SAMEBIT_CONSTANT uint32_t kHiddenBits = 0xFF800000U;

/// The nearest integer to a value from 0 to 2^31, with ties to even.
SAMEBIT_FN uint32_t nearest_whole(float value) {
  return static_cast<uint32_t>(value < 0x1p23F ? value + 0x1p23F - 0x1p23F : value);
}

/// Where a group's warps meet.
struct Tally {
  uint64_t warps[kWarps];
};

/// The sum of all the group's values, or else the greatest. Every thread must call it.
template <bool Adds>
SAMEBIT_FN uint64_t over_group(SAMEBIT_GROUP Tally& tally, uint64_t value, int worker) {
  SAMEBIT_UNROLLED
  for (int step = 1; step < kWarp; step *= 2) {
    const int partner = (worker % kWarp) ^ step;
    uint64_t other = shuffle(static_cast<uint32_t>(value), partner);
    if (Adds) other |= uint64_t{shuffle(static_cast<uint32_t>(value >> 32), partner)} << 32;
    value = Adds ? value + other : other > value ? other : value;
  }
  if (worker % kWarp == 0) tally.warps[worker / kWarp] = value;
  SAMEBIT_SYNC_GROUP();
  value = 0;
  SAMEBIT_UNROLLED
  for (int warp = 0; warp < kWarps; ++warp) {  // NOLINT(modernize-loop-convert)
    const uint64_t other = tally.warps[warp];
    value = Adds ? value + other : other > value ? other : value;
  }
  SAMEBIT_SYNC_GROUP();
  return value;
}

SAMEBIT_FN Index group_sum(SAMEBIT_GROUP Tally& tally, uint64_t value, int worker) {
  return static_cast<Index>(over_group<true>(tally, value, worker));
}

SAMEBIT_FN uint32_t group_greatest(SAMEBIT_GROUP Tally& tally, uint32_t value, int worker) {
  return static_cast<uint32_t>(over_group<false>(tally, value, worker));
}

/// The greatest of a row's scores, or NaN if one is that or +inf. The whole group finds it.
SAMEBIT_FN float top_score(SAMEBIT_GROUP Tally& tally, Plane scores, Index count, int worker) {
  // With these bits flipped, floats are in the order of unsigned integers.
  uint32_t top = ~kHiddenBits;
  SAMEBIT_ROLLED
  for (Index j = worker; j < count; j += kThreads) {
    uint32_t bits = bits_of(value_at(scores, j));
    if (bits != kHiddenBits && (bits & 0x7FFFFFFFU) >= kInfinityBits) bits = 0x7FC00000U;
    bits = bits >> 31 != 0 ? ~bits : bits | 0x80000000U;
    if (bits > top) top = bits;
  }
  top = group_greatest(tally, top, worker);
  return float_of(top >> 31 != 0 ? top & 0x7FFFFFFFU : ~top);
}

}  // namespace samebit::gpu::kernels
