// Rounding inputs to int8. A warp takes one chunk of a row, and each four lanes one block of it.
#pragma once

#include "core/rounding.hpp"
#include "gpu/kernels/runs.hpp"

namespace samebit::gpu::kernels {

/// A lane's share of its block: for lane t of the four, words t and t + 4.
struct Unrounded {
  Floats<4> runs[2];

  /// The bits of the largest magnitude. As integers, magnitudes keep their order and every NaN is
  /// above infinity.
  [[nodiscard]] SAMEBIT_FN uint32_t absmax(uint32_t so_far) const {
    SAMEBIT_UNROLLED
    for (int i = 0; i < 8; ++i) {
      const uint32_t size = bits_of(runs[i / 4].at[i % 4]) & 0x7FFFFFFFU;
      if (size > so_far) so_far = size;
    }
    return so_far;
  }
};

struct Rounded {
  Words<2> codes;
  float scale;
  float scaled_sum;
};

/// Row `row` of the member's input, as a matrix of one row.
SAMEBIT_FN Plane input_row(const SAMEBIT_ARGUMENT Member& member, Index row) {
  Plane a = plane_of(member.a, Item{});
  a.data = address_of(a, listed(member.a_rows, row), 0);
  return a;
}

/// With zeros beyond `k`.
SAMEBIT_FN Unrounded read_input(Plane row, Index k, Index chunk, int lane) {
  const int first = lane / 4 * kBlock + lane % 4 * 4;
  const int depth = at_most(k - chunk * kChunk, kChunk);
  Words<4> runs[2];
  SAMEBIT_UNROLLED
  for (int i = 0; i < 2; ++i) {
    runs[i] = load_run(address_of(row, 0, chunk * kChunk + first + 16 * i), row.col_stride,
                       depth - first - 16 * i, row.dtype);
  }
  return {{widen_run(runs[0], row.dtype), widen_run(runs[1], row.dtype)}};
}

/// The greatest value among each `Lanes` neighbouring lanes.
template <int Lanes>
SAMEBIT_FN uint32_t greatest(uint32_t value, int lane) {
  SAMEBIT_UNROLLED
  for (int step = 1; step < Lanes; step *= 2) {
    const uint32_t other = shuffle(value, lane ^ step);
    if (other > value) value = other;
  }
  return value;
}

SAMEBIT_FN Rounded round_input(Unrounded values, uint32_t largest, int lane) {
  const auto rounding = Rounding<DeviceScalar>::of(float_of(largest));
  Words<2> codes = {};
  SAMEBIT_UNROLLED
  for (int i = 0; i < 8; ++i) {
    const auto code = static_cast<int>(rounding.code(values.runs[i / 4].at[i % 4]));
    codes.at[i / 4] |= static_cast<uint32_t>(code & 0xFF) << i % 4 * 8;
  }
  auto sum =
      static_cast<uint32_t>(dot4(codes.at[0], 0x01010101U, dot4(codes.at[1], 0x01010101U, 0)));
  sum += shuffle(sum, lane ^ 1);
  sum += shuffle(sum, lane ^ 2);
  return {codes, rounding.scale, rounding.scale * static_cast<float>(static_cast<int>(sum))};
}

SAMEBIT_FN Rounded round_block(Unrounded values, int lane) {
  return round_input(values, greatest<4>(values.absmax(0), lane), lane);
}

SAMEBIT_FN Index blocks_in(Index k) { return (k + kBlock - 1) >> 5; }
SAMEBIT_FN Index chunks_in(Index k) { return (k + kChunk - 1) >> 8; }

/// The record of rounded inputs that has this block of this row.
SAMEBIT_FN Address record_of(const SAMEBIT_ARGUMENT Member& member, Index row, Index block) {
  return member.rounded + ((row >> 3) * blocks_in(member.k) + block) * kRecordBytes;
}

SAMEBIT_FN void store_input(const SAMEBIT_ARGUMENT Member& member, Index row, Index chunk, int lane,
                            Rounded rounded) {
  const Index block = chunk * kChunkBlocks + lane / 4;
  if (block * kBlock >= member.k) return;
  const Address record = record_of(member, row, block);
  const int i = row & (kRecordRows - 1);
  store(record + i * kBlock + lane % 4 * 8, rounded.codes);
  if (lane % 4 == 0) store(record + kRecordScales + 4 * i, rounded.scale);
  if (lane % 4 == 1) store(record + kRecordSums + 4 * i, rounded.scaled_sum);
}

/// A scale for each block. A group takes one chunk of a row for each warp.
SAMEBIT_FN void round_blocks(const SAMEBIT_ARGUMENT Arguments& arguments, uint32_t group,
                             int worker) {
  const Share share = locate(arguments, group);
  const SAMEBIT_ARGUMENT Member& member = arguments.members[share.member];
  const Index row = share.down * kWarps + worker / kWarp;
  const int lane = worker % kWarp;
  if (row >= member.m) return;
  const Unrounded values = read_input(input_row(member, row), member.k, share.across, lane);
  store_input(member, row, share.across, lane, round_block(values, lane));
}

struct RoundRowsShared {
  uint32_t largest[kWarps];
};

/// The bits of the row's largest magnitude, which the whole group finds.
SAMEBIT_FN uint32_t row_absmax(Plane row, Index k, SAMEBIT_GROUP RoundRowsShared& shared,
                               int worker) {
  const int warp = worker / kWarp;
  const int lane = worker % kWarp;
  uint32_t largest = 0;
  SAMEBIT_ROLLED
  for (Index chunk = warp; chunk < chunks_in(k); chunk += kWarps) {
    largest = read_input(row, k, chunk, lane).absmax(largest);
  }
  largest = greatest<kWarp>(largest, lane);
  if (lane == 0) shared.largest[warp] = largest;
  SAMEBIT_SYNC_GROUP();
  return greatest<kWarps>(shared.largest[lane % kWarps], lane);
}

/// One scale for each row, which every one of its records has. A group takes a row.
SAMEBIT_FN void round_rows(const SAMEBIT_ARGUMENT Arguments& arguments,
                           SAMEBIT_GROUP RoundRowsShared& shared, uint32_t group, int worker) {
  const Share share = locate(arguments, group);
  const SAMEBIT_ARGUMENT Member& member = arguments.members[share.member];
  const Plane row = input_row(member, share.down);
  const int warp = worker / kWarp;
  const int lane = worker % kWarp;
  const uint32_t largest = row_absmax(row, member.k, shared, worker);
  SAMEBIT_ROLLED
  for (Index chunk = warp; chunk < chunks_in(member.k); chunk += kWarps) {
    store_input(member, share.down, chunk, lane,
                round_input(read_input(row, member.k, chunk, lane), largest, lane));
  }
}

}  // namespace samebit::gpu::kernels
