#include "core/support/attention.hpp"

namespace samebit::test {

OwnedCache::OwnedCache(const Array& values, Index heads, Format format)
    : floats(values), view(ConstView(as_heads(values, heads))) {
  if (format_info(format).dtype) return;
  const auto stride = static_cast<Index>(row_bytes(format, values.cols));
  blocks = Buffer(values.rows * stride);
  BlockView rows = {blocks.data(), format, values.rows, values.cols, stride};
  portable().quantize(values, rows);
  rows.rows /= heads;
  view = rows.batched({}, {heads, rows.rows * stride});
}

View as_heads(const View& view, Index heads) {
  View one = view;
  one.rows /= heads;
  return one.batched({}, {heads, one.rows * view.row_stride});
}

Array attend(const Runtime& runtime, const View& q, Index heads, const OwnedCache& k,
             const OwnedCache& v, const AttentionOptions& options, DType dtype) {
  Array y(q.rows, v.floats.cols, dtype);
  runtime.attention(as_heads(q, heads), k.view, v.view, as_heads(y, heads), options);
  return y;
}

Array random_cache(Index rows, Index depth, Format format, std::uint64_t seed, Layout layout) {
  return random_array(rows, depth, seed, format_info(format).dtype.value_or(DType::f32), layout);
}

}  // namespace samebit::test
