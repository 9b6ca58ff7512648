// Attention as docs/numerics-layers.md defines it, plainly written. Every other lane is tested
// against it.
#include "ops/attention/reference.hpp"

#include <span>

#include "core/functions.hpp"
#include "core/rounding.hpp"
#include "core/sizes.hpp"
#include "ops/attention/weights.hpp"

namespace samebit::reference {
namespace {

using Row = std::array<float, kDeepestHead>;

/// A row's values, padded with zeros to whole blocks if it is of floats.
void read_row(const Matrix& matrix, const FormatRow* blocks, Index row, Index depth, Row& values) {
  for (int first = 0; first < depth; first += kBlock) {
    const Block block = blocks ? blocks->block(address(matrix, row, 0), first / kBlock) : Block{};
    for (int i = 0; i < kBlock; ++i) {
      values[first + i] = first + i >= depth ? 0
                          : blocks           ? block.scales[0] * static_cast<float>(block.codes[i])
                                             : load(matrix, row, first + i);
    }
  }
}

/// matmul's sum, or with a quantized cache that of linear.
float dot(const Row& q, const Cache& cache, const Matrix& k, Index row) {
  float sum = 0;
  for (int start = 0; start < cache.depth; start += kChunk) {
    float part = 0;
    const int end = start + depth_at(start, cache.depth);
    for (int p = start; !cache.blocks && p < end; ++p) part = std::fma(q[p], load(k, row, p), part);
    for (int p = start; cache.blocks && p < end; p += kBlock) {
      const Block block = cache.blocks->block(address(k, row, 0), p / kBlock);
      const auto rounding = Rounding<Scalar>::of(absmax(&q[p], kBlock));
      int whole = 0;
      for (int i = 0; i < kBlock; ++i)
        whole += block.codes[i] * static_cast<int>(rounding.code(q[p + i]));
      part = std::fma(static_cast<float>(whole), block.scales[0] * rounding.scale, part);
    }
    sum += part;
  }
  return sum;
}

void find_scores(const Sequence& keys, const BatchIndex& item, Index query,
                 std::span<float> scores) {
  const Attention& op = keys.op;
  const Matrix visible = op.visible.at(item);
  const Matrix mask = op.mask.at(item);
  const auto [begin, end] = keys.range(query);
  Row q;
  read_row(op.q.at(item), nullptr, query, op.k.depth, q);
  std::ranges::fill(scores, kHidden);
  for (Index j = begin; j < end; ++j) {
    float added = mask.data ? load(mask, query, j) : 0;
    if (added == kHidden || (visible.data && *address(visible, query, j) == std::byte{0})) continue;
    if (op.mask_scales.used) added = added * load(op.mask_scales.at(item), query, 0);
    if (op.slopes.used) {
      added = added - load(op.slopes.at(item), query, 0) *
                          static_cast<float>(std::abs(j - keys.position(query)));
    }
    float score = dot(q, op.k, keys.k, keys.row(j)) * op.scale;
    if (op.softcap > 0) score = op.softcap * Functions<Scalar>::tanh(score / op.softcap);
    scores[j] = score + added;
  }
}

}  // namespace

void attend(const Attention& op, const BatchIndex& item, Index query, float* room) {
  const Sequence keys(op, item);
  const std::span<float> e(room, keys.length);
  const auto store_all = [&](const auto& value) {
    for (Index c = 0; c < op.v.depth; ++c) store(op.y.at(item), query, c, value(c));
  };
  find_scores(keys, item, query, e);
  float top = kHidden;
  for (const float score : e) top = greater_score(top, score);
  if (top == kHidden || std::isnan(top))
    return store_all([&](Index) { return top == kHidden ? 0 : top; });
  for (float& score : e) score = exponential(score, top);

  // Calls `body(e, size)` for each key that counts, with its values in `v`.
  Row v;
  const auto for_each_key = [&](const auto& body) {
    for (Index j = 0; j < keys.length; ++j) {
      if (e[j] == 0) continue;
      read_row(keys.v, op.v.blocks, keys.row(j), op.v.depth, v);
      body(e[j], absmax(v.data(), op.v.depth, kLeastSize));
    }
  };
  Index count = 0;
  Index total = 0;
  float largest = 0;
  for_each_key([&](float weight, float size) {
    ++count;
    total += nearest(weight * kUnits);
    largest = greater_score(largest, weight * size);
  });
  if (std::isnan(largest)) return store_all([&](Index) { return largest; });
  Index mass = 0;
  for_each_key(
      [&](float weight, float size) { mass += nearest(weight * size * (kUnits / largest)); });

  const float gain = gain_of(count, from_units(mass), largest);
  std::array<Index, kDeepestHead> sums = {};
  for_each_key([&](float weight, float /*size*/) {
    const double w = Scalar::from_bits(Scalar::bits(weight * gain) | 1);
    for (Index c = 0; c < op.v.depth; ++c) sums[c] += nearest(w * v[c]);  // The product is exact.
  });
  float whole = from_units(total);
  if (op.sinks.used) whole = with_sink(whole, load(op.sinks.at(item), query, 0), top);
  store_all([&](Index c) { return static_cast<float>(sums[c]) / gain / whole; });
}

}  // namespace samebit::reference
