// Attention, as docs/numerics-layers.md defines it, in four launches. Its sums are integers, so
// each query's keys are split over as many warps as they fill.
#pragma once

#include "core/functions.hpp"
#include "gpu/kernels/cache_blocks.hpp"
#include "gpu/kernels/decode.hpp"
#include "gpu/kernels/round.hpp"
#include "ops/attention/weights.hpp"

namespace samebit::gpu::kernels {

/// What a query has in scratch.
struct Kept {
  Address totals;   ///< Its gain and its total, which divide the sums.
  Address weights;  ///< A float for each key: its score, and later its weight.
  Address sizes;
  Address sums;  ///< For each kMixedKeys, an int for each column, in whole runs.
};

SAMEBIT_FN int in_runs(int count) { return (count + 3) & ~3; }

SAMEBIT_FN Kept kept_for(const SAMEBIT_ARGUMENT AttentionArguments& op, Stretch at) {
  const Address first = op.scratch + (at.number - op.first_kept) * op.kept_bytes;
  const int bytes = 4 * in_runs(op.keys);
  return {first, first + 16, first + 16 + bytes, first + 16 + 2 * bytes};
}

/// The cache's row that holds key `j`.
SAMEBIT_FN Index cache_row(const SAMEBIT_ARGUMENT AttentionArguments& op, Item item, int j) {
  return op.key_rows.data ? load<Index>(address_of(plane_of(op.key_rows, item), 0, j)) : j;
}

/// The keys, less the padding at the end of their list.
SAMEBIT_FN int sequence_length(const SAMEBIT_ARGUMENT AttentionArguments& op, Item item) {
  int length = op.keys;
  SAMEBIT_ROLLED
  for (int real = op.key_rows.data ? 0 : length; real < length;) {
    const int middle = (real + length) / 2;
    if (cache_row(op, item, middle) == -1) {
      length = middle;
    } else {
      real = middle + 1;
    }
  }
  return length;
}

SAMEBIT_FN Plane cache_of(const SAMEBIT_ARGUMENT AttentionArguments& op,
                          const SAMEBIT_ARGUMENT CachePlanes& cache, Item item) {
  SAMEBIT_UNROLLED
  for (int axis = 0; axis < 3; ++axis) split_off(item.along[axis], op.sharing[axis]);
  return plane_of(cache.memory, item);
}

/// Four values of a cache's row, from a multiple of four on, and zeros past its depth.
SAMEBIT_FN Floats<4> cached_values(const SAMEBIT_ARGUMENT CachePlanes& cache, Plane row, int col) {
  if (!cache.quantized) return values_at(row, col, cache.depth - col);
  const Address block = block_at(row.data, cache.format, col / kBlock);
  const float scale = block_scale(block);
  const uint32_t codes = block_codes(block, cache.format, col % kBlock / 4);
  Floats<4> values;
  SAMEBIT_UNROLLED
  for (int i = 0; i < 4; ++i)
    values.at[i] = col + i < cache.depth ? scale * static_cast<float>(signed_byte(codes, i)) : 0;
  return values;
}

SAMEBIT_FN float float_part(Plane q, Plane key, int first, int end) {
  float part = 0;
  SAMEBIT_ROLLED
  for (int col = first; col < end; col += 4) {
    const Floats<4> a = values_at(q, col, end - col);
    const Floats<4> b = values_at(key, col, end - col);
    SAMEBIT_UNROLLED
    for (int i = 0; i < 4; ++i) part = fused(a.at[i], b.at[i], part);
  }
  return part;
}

/// The whole warp rounds the query's chunk. A lane whose key has no data reads none.
SAMEBIT_FN float quantized_part(const SAMEBIT_ARGUMENT CachePlanes& cache, Plane q, Plane key,
                                int first, int end, int lane) {
  const Rounded own = round_block(read_input(q, cache.depth, first / kChunk, lane), lane);
  float part = 0;
  SAMEBIT_ROLLED
  for (int b = 0; first + b * kBlock < end; ++b) {
    const Address block = block_at(key.data, cache.format, first / kBlock + b);
    int dot = 0;
    SAMEBIT_UNROLLED
    for (int t = 0; t < 8; ++t) {
      const uint32_t codes = shuffle(own.codes.at[t / 4], 4 * b + t % 4);
      if (key.data) dot = dot4(block_codes(block, cache.format, t), codes, dot);
    }
    const float scale = float_of(shuffle(bits_of(own.scale), 4 * b));
    if (key.data) part = fused(static_cast<float>(dot), block_scale(block) * scale, part);
  }
  return part;
}

/// The bits of the largest magnitude in a row of values, or of kLeastSize.
SAMEBIT_FN uint32_t size_of_row(const SAMEBIT_ARGUMENT CachePlanes& cache, Plane row) {
  uint32_t size = bits_of(kLeastSize);
  SAMEBIT_ROLLED
  for (int col = 0; col < cache.depth; col += 4) {
    const Floats<4> values = cached_values(cache, row, col);
    SAMEBIT_UNROLLED
    for (int i = 0; i < 4; ++i) {  // NOLINT(modernize-loop-convert)
      if (size_bits(values.at[i]) > size) size = size_bits(values.at[i]);
    }
  }
  return size;
}

/// A thread finds one key's score and size.
SAMEBIT_FN void attention_scores(const SAMEBIT_ARGUMENT AttentionArguments& op, uint32_t group,
                                 int worker) {
  const Stretch at = warps_stretch(op.cut, group, worker);
  if (at.number >= op.cut.end) return;
  const int lane = worker % kWarp;
  const int j = static_cast<int>(at.across) * kWarp + lane;
  const int length = sequence_length(op, at.item);
  const Index behind = length - op.cut.rows + at.row - j;
  const Index distance = behind < 0 ? -behind : behind;
  bool seen = j < length && distance < op.window && !(op.causal && behind < 0);
  if (seen && op.visible.data) seen = load<uint8_t>(address_of(row_of(op.visible, at), 0, j)) != 0;
  float added = seen && op.mask.data ? value_at(row_of(op.mask, at), j) : 0;
  seen = seen && bits_of(added) != kHiddenBits;

  // The host cannot check a list that is on the device.
  const Index row = seen ? cache_row(op, at.item, j) : 0;
  const bool reads = seen && row >= 0 && row < op.cache_rows;
  Plane key = cache_of(op, op.k, at.item);
  key.data = reads ? address_of(key, row, 0) : 0;
  const Plane q = row_of(op.q, at);
  const bool any = greatest<kWarp>(reads ? 1 : 0, lane) != 0;
  float dot = 0;
  SAMEBIT_ROLLED
  for (int first = 0; any && first < op.k.depth; first += kChunk) {
    const int end = at_most(op.k.depth, first + kChunk);
    dot = dot + (op.k.quantized ? quantized_part(op.k, q, key, first, end, lane)
                                : float_part(q, key, first, reads ? end : first));
  }
  if (j >= op.keys) return;
  const Kept kept = kept_for(op, at);
  if (!reads)
    return store(kept.weights + 4 * j, seen ? bits_of(SAMEBIT_NAN) : uint32_t{kHiddenBits});

  if (op.mask_scales.data) added = added * value_at(row_of(op.mask_scales, at), 0);
  if (op.slopes.data)
    added = added - value_at(row_of(op.slopes, at), 0) * static_cast<float>(distance);
  float score = dot * op.scale;
  if (op.softcap > 0) score = op.softcap * Functions<DeviceScalar>::tanh(score / op.softcap);
  store(kept.weights + 4 * j, score + added);
  Plane values = cache_of(op, op.v, at.item);
  values.data = address_of(values, row, 0);
  store(kept.sizes + 4 * j, size_of_row(op.v, values));
}

/// A group turns one query's scores into weights.
SAMEBIT_FN void attention_weights(const SAMEBIT_ARGUMENT AttentionArguments& op,
                                  SAMEBIT_GROUP Tally& tally, uint32_t group, int worker) {
  const Stretch at = stretch_at(op.cut, group);
  const Kept kept = kept_for(op, at);
  const float top = top_score(tally, Plane{kept.weights, 0, 4, DType::f32}, op.keys, worker);
  uint64_t counted = 0;
  uint64_t units = 0;
  uint32_t most = 0;
  SAMEBIT_ROLLED
  for (int j = worker; j < op.keys; j += kThreads) {
    const float e = exponential<DeviceScalar>(load<float>(kept.weights + 4 * j), top);
    store(kept.weights + 4 * j, e);
    if (e == 0) continue;
    ++counted;
    units += nearest_whole(e * kUnits);
    const uint32_t size = size_bits(e * load<float>(kept.sizes + 4 * j));
    if (size > most) most = size;
  }
  const Index count = group_sum(tally, counted, worker);
  float total = from_units(group_sum(tally, units, worker));
  const float largest = float_of(group_greatest(tally, most, worker));
  const bool sound = count > 0 && bits_of(largest) < kInfinityBits;

  units = 0;
  SAMEBIT_ROLLED
  for (int j = worker; sound && j < op.keys; j += kThreads) {
    const float e = load<float>(kept.weights + 4 * j);
    if (e != 0) units += nearest_whole(e * load<float>(kept.sizes + 4 * j) * (kUnits / largest));
  }
  const float mass = from_units(group_sum(tally, units, worker));
  const float gain = sound ? gain_of(count, mass, largest) : 1;
  SAMEBIT_ROLLED
  for (int j = worker; j < op.keys; j += kThreads) {
    const float e = load<float>(kept.weights + 4 * j);
    store(kept.weights + 4 * j, sound && e != 0 ? bits_of(e * gain) | 1U : 0U);
  }
  if (worker != 0) return;
  if (op.sinks.data) total = with_sink<DeviceScalar>(total, value_at(row_of(op.sinks, at), 0), top);
  if (!sound) total = bits_of(top) == kHiddenBits ? 1 : SAMEBIT_NAN;  // The sums are 0.
  store(kept.totals, Floats<2>{{gain, total}});
}

/// The nearest integer to the exact product, as the bits of an int.
SAMEBIT_FN uint32_t nearest_product(float weight, float value) {
  // Adding each of these rounds: to a multiple of 2^20, and to an integer in the low bits.
  constexpr float kCoarse = 0x1.8p43F;
  constexpr float kFine = 0x1.8p23F;
  const float most = fused(weight, value, kCoarse) - kCoarse;
  const float rest = fused(weight, value, kFine - most);
  return static_cast<uint32_t>(static_cast<int>(most)) + (bits_of(rest) - bits_of(kFine));
}

/// A warp sums the values of kMixedKeys, and each lane four of every 128 columns.
SAMEBIT_FN void attention_values(const SAMEBIT_ARGUMENT AttentionArguments& op, uint32_t group,
                                 int worker) {
  const Stretch at = warps_stretch(op.cut, group, worker);
  if (at.number >= op.cut.end) return;
  const Kept kept = kept_for(op, at);
  const Plane cache = cache_of(op, op.v, at.item);
  const int first = static_cast<int>(at.across) * kMixedKeys;
  const int end = at_most(op.keys, first + kMixedKeys);
  SAMEBIT_ROLLED
  for (int col = worker % kWarp * 4; col < op.v.depth; col += 4 * kWarp) {
    Words<4> sums = {};
    SAMEBIT_ROLLED
    for (int j = first; j < end; ++j) {
      const auto weight = load_constant<uint32_t>(kept.weights + 4 * j);
      if (weight == 0) continue;
      Plane row = cache;
      row.data = address_of(cache, cache_row(op, at.item, j), 0);
      const Floats<4> values = cached_values(op.v, row, col);
      SAMEBIT_UNROLLED
      for (int i = 0; i < 4; ++i) sums.at[i] += nearest_product(float_of(weight), values.at[i]);
    }
    store(kept.sums + 4 * (at.across * in_runs(op.v.depth) + col), sums);
  }
}

/// A warp takes four columns of a query's result, and each lane every 32nd of their sums.
SAMEBIT_FN void attention_results(const SAMEBIT_ARGUMENT AttentionArguments& op, uint32_t group,
                                  int worker) {
  const Stretch at = warps_stretch(op.cut, group, worker);
  if (at.number >= op.cut.end) return;
  const int lane = worker % kWarp;
  const Kept kept = kept_for(op, at);
  const Index col = 4 * at.across;
  Words<4> sums = {};
  SAMEBIT_ROLLED
  for (Index part = lane; part * kMixedKeys < op.keys; part += kWarp) {
    const auto more = load<Words<4>>(kept.sums + 4 * (part * in_runs(op.v.depth) + col));
    SAMEBIT_UNROLLED
    for (int i = 0; i < 4; ++i) sums.at[i] += more.at[i];
  }
  const auto totals = load<Floats<2>>(kept.totals);
  Floats<4> results;
  SAMEBIT_UNROLLED
  for (int i = 0; i < 4; ++i) {
    SAMEBIT_UNROLLED
    for (int step = 1; step < kWarp; step *= 2) sums.at[i] += shuffle(sums.at[i], lane ^ step);
    results.at[i] = static_cast<float>(static_cast<int>(sums.at[i])) / totals.at[0] / totals.at[1];
  }
  if (lane == 0) store_run(row_of(op.y, at), 0, col, at_most(op.v.depth - col, 4), results);
}

}  // namespace samebit::gpu::kernels
