#include "ops/attention/attention.hpp"

#include <cmath>

#include "platform/float_mode.hpp"

namespace samebit {
namespace {

BatchIndex counts_of(const CacheView& view) {
  return std::visit([](const auto& one) { return batch_of(one); }, view);
}

Cache describe_cache(const CacheView& view, const Name& name, const BatchIndex& counts) {
  if (const auto* blocks = std::get_if<ConstBlockView>(&view)) {
    const Matrices memory = describe_blocks(*blocks, name, counts);
    return {memory, &format_row(blocks->format), blocks->rows, blocks->cols,
            static_cast<Index>(row_bytes(blocks->format, blocks->cols))};
  }
  const auto& floats = std::get<ConstView>(view);
  Cache cache = {{}, nullptr, floats.rows, floats.cols, floats.cols};
  describe_view(floats, name, counts, cache.memory);
  return cache;
}

[[gnu::noinline]] float default_scale(Index depth) {
  return static_cast<float>(1 / std::sqrt(static_cast<double>(depth)));
}

void check_shapes(const Attention& op, const ConstView& q, const View& y) {
  if (q.cols != op.k.depth) {
    refuse("q is ", shape_of(q), " and k is ", Shape{op.k.rows, op.k.depth},
           ", but their depths must match");
  }
  if (op.k.rows != op.v.rows)
    refuse("k has ", op.k.rows, " rows and v has ", op.v.rows, ", but they must match");
  if (y.rows != q.rows || y.cols != op.v.depth)
    refuse(op.y_name, " is ", shape_of(y), ", but the result is ", Shape{q.rows, op.v.depth});
  if (op.k.depth < 1 || std::max(op.k.depth, op.v.depth) > kDeepestHead) {
    refuse("k's depth is ", op.k.depth, " and v's is ", op.v.depth, ", but they must be from 1 to ",
           kDeepestHead);
  }
  if (op.keys > kMostKeys)
    refuse("there are ", op.keys, " keys, but attention takes at most ", kMostKeys);
}

}  // namespace

Attention describe_attention(const ConstView& q, const CacheView& k, const CacheView& v,
                             const View& y, const AttentionOptions& options, const char* y_name) {
  Attention op = {};
  op.y_name = y_name;
  op.queries = q.rows;
  op.batch = batch_of(y);
  op.cache_batch = counts_of(k);
  describe_view(y, {y_name}, op.batch, op.y);
  describe_view(q, {"q"}, op.batch, op.q);
  for (int axis = 0; axis < 3; ++axis) {
    const Index count = op.cache_batch[axis];
    if (count != counts_of(v)[axis]) {
      refuse("k has ", count, " matrices along batch axis ", axis, " and v has ",
             counts_of(v)[axis], ", but they must match");
    }
    if (count != op.batch[axis] && (count <= 0 || op.batch[axis] % count != 0)) {
      refuse("k has ", count, " matrices along batch axis ", axis, ", which must divide ", y_name,
             "'s ", op.batch[axis]);
    }
  }
  op.k = describe_cache(k, {"k"}, op.cache_batch);
  op.v = describe_cache(v, {"v"}, op.cache_batch);
  op.keys = op.k.rows;
  if (options.key_rows) {
    op.key_rows = describe_strided(*options.key_rows, {"key_rows"}, op.batch);
    op.keys = options.key_rows->cols;
    if (options.key_rows->rows != 1)
      refuse("key_rows is ", shape_of(*options.key_rows), ", but must be one row");
  }
  check_shapes(op, q, y);

  const Shape scores = {op.queries, op.keys};
  if (options.visible) {
    op.visible = describe_strided(*options.visible, {"visible"}, op.batch);
    check_repeats(shape_of(*options.visible), {"visible"}, scores, "the scores'");
  }
  op.mask = describe_repeating(options.mask, {"mask"}, op.batch, scores, "the scores'");
  const auto for_each_query = [&](const std::optional<ConstView>& view, const char* name) {
    return describe_repeating(view, {name}, op.batch, {op.queries, 1}, "the queries'");
  };
  op.mask_scales = for_each_query(options.mask_scales, "mask_scales");
  op.slopes = for_each_query(options.slopes, "slopes");
  op.sinks = for_each_query(options.sinks, "sinks");
  if (options.slopes && op.queries > kMostKeys)
    refuse("there are ", op.queries, " queries, but slopes allow at most ", kMostKeys);
  if (options.mask_scales && !options.mask) refuse("mask_scales is given, but there is no mask");

  const platform::StandardFloatMode mode;
  op.scale = options.scale ? *options.scale : default_scale(op.k.depth);
  if (!std::isfinite(op.scale)) refuse("scale is ", op.scale, ", but must be finite");
  op.softcap = options.softcap.value_or(0);
  if (options.softcap && !std::isnormal(std::max(op.softcap, 0.0F)))
    refuse("softcap is ", op.softcap, ", but must be above 0, and finite");
  op.causal = options.causal;
  op.window = std::min(options.window.value_or(kLimit), kLimit);
  if (op.window < 1) refuse("window is ", op.window, ", but must be 1 or more");
  return op;
}

void check_key_rows(const Attention& op) {
  if (!op.key_rows.used || op.empty()) return;
  BatchIndex lists = op.batch;
  for (int axis = 0; axis < 3; ++axis) {
    if (op.key_rows.batch[axis] == 0) lists[axis] = 1;
  }
  for_each_item(lists, [&](const BatchIndex& item) {
    const Matrix list = op.key_rows.at(item);
    bool ended = false;
    for (Index j = 0; j < op.keys; ++j) {
      const auto row = read<Index>(address(list, 0, j));
      if (row < -1 || row >= op.k.rows)
        refuse("key_rows[", j, "] is ", row, ", but k has ", op.k.rows, " rows");
      if (ended && row != -1)
        refuse("key_rows[", j, "] is ", row, ", but follows a -1, which may only pad a list's end");
      ended = row == -1;
    }
  });
}

Sequence::Sequence(const Attention& attention, const BatchIndex& item)
    : op(attention), list(op.key_rows.at(item)), length(op.keys) {
  BatchIndex shared;
  for (int axis = 0; axis < 3; ++axis)
    shared[axis] = item[axis] / (op.batch[axis] / op.cache_batch[axis]);
  k = op.k.memory.at(shared);
  v = op.v.memory.at(shared);
  // The padding is all at the end, so a binary search finds where it starts.
  for (Index real = list.data ? 0 : length; real < length;) {
    const Index middle = (real + length) / 2;
    row(middle) < 0 ? length = middle : real = middle + 1;
  }
}

}  // namespace samebit
