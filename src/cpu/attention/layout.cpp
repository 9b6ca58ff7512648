#include "cpu/attention/layout.hpp"

#include "cpu/attention/band.hpp"
#include "cpu/matmul/plan.hpp"

namespace samebit::cpu {
namespace {

bool is_woven(const Cache& cache, int axis, Index heads) {
  const Matrices& memory = cache.memory;
  const Index bytes = cache.cols * memory.element;
  return !memory.indirect && memory.first.col_stride == memory.element &&
         memory.batch[axis] == bytes && memory.first.row_stride == heads * bytes;
}

}  // namespace

AttentionLayout::AttentionLayout(const Context& context, const Attention& op) {
  for (int axis = 0; axis < 3 && !op.empty(); ++axis) {
    const Index sharing = op.key_rows.batch[axis] == 0 ? op.batch[axis] / op.cache_batch[axis] : 1;
    if (sharing > heads) head_axis = axis, heads = sharing;
  }
  stacks = items_in(op.batch) / heads;
  const Index height = std::max<Index>(1, op.queries * heads);
  const Index most_rows = std::min(height, kBandRows);
  const int last = last_axis(op.batch);
  woven = op.batch[last] / (head_axis == last ? heads : 1);
  if (op.empty() || !is_woven(op.k, last, woven) || !is_woven(op.v, last, woven)) woven = 1;
  abreast = height <= context.tuning.swept_rows ? woven : 1;
  value_stride = round_up(op.v.depth, kBlock);
  mixed_pages = value_stride <= 512 ? kChunk / kPage : 1;

  // The extra line keeps the rows of a tile in different cache sets.
  const Index all_keys = round_up(op.keys, kPage) + kPanel;
  bytes = round_up(sizeof(Band), 64);
  const auto take = [&](Index size) { return std::exchange(bytes, bytes + round_up(size, 64)); };
  measured = take(sizeof(Band::Measured));
  inputs = take(most_rows * ceil_div(op.k.depth, kChunk) * kInputBytes);
  pages = take(4 * all_keys / kPage);
  sizes = take(4 * all_keys);
  sums = take(4 * most_rows * value_stride);
  gathered = take(4 * kPage * round_up(std::max(op.k.depth, op.v.depth), kBlock));
  // Keys are staged a chunk at a time, and if they are quantized both packed and expanded.
  staged = take(std::max(4 * kChunk * std::min<Index>(value_stride, 512),
                         2 * kPage / kPanel * (kPieceBytes + 64)));
  parts = take(4 * std::max(most_rows * kPage, kTallest * value_stride));
  own_sums = take(4 * std::min(abreast * most_rows, kBandRows) * value_stride);
  scores = take(std::clamp(kWorkerBudget - bytes, 4 * all_keys, 4 * all_keys * most_rows));

  // A window leaves a band only some of the keys, so more rows of those may fit.
  const Index seen = (op.causal ? 1 : 2) * op.window + most_rows + 2 * kPage;
  score_stride = std::min(all_keys, round_up(seen, kPage) + kPanel);
  rows = std::min({most_rows, context.tuning.band_rows, (bytes - scores) / 4 / score_stride});
  // Smaller bands share out better, but each reads the whole cache.
  constexpr Index kFewestShared = 24;
  const Index wanted =
      context.workers > 1 ? ceil_div(4 * Index{context.workers}, std::max<Index>(stacks, 1)) : 1;
  rows = std::min(rows, std::max(kFewestShared, round_up(ceil_div(height, wanted), kFewestShared)));
  if (rows < height && rows > kRowUnit) rows -= rows % kRowUnit;
  bands = ceil_div(height, rows);
  // With few, a short last band would leave its worker waiting.
  if (bands < 4 && context.workers > 1) rows = ceil_div(height, bands);
  if (bands > 1 || abreast * most_rows > kBandRows ||
      abreast * bytes > context.workers * kWorkerBudget ||
      std::min(op.keys, op.window) <
          context.tuning.abreast_keys * std::min<Index>(context.workers, woven))
    abreast = 1;
}

}  // namespace samebit::cpu
