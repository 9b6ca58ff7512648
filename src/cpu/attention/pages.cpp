#include "cpu/attention/pages.hpp"

#include <cstring>

namespace samebit::cpu {
namespace {

template <class T>
bool all_are(T value, const Matrix& mask, Index query, Index first, Index count) {
  const std::byte* row = address(mask, query, first);
  if (read<T>(row) != value) return false;
  T differences = 0;
  if (mask.col_stride == sizeof(T)) {
    for (Index j = 0; j < count; ++j) differences |= read<T>(row + j * sizeof(T)) ^ value;
  } else {
    for (Index j = 0; j < count; ++j) differences |= read<T>(row + j * mask.col_stride) ^ value;
  }
  return differences == 0;
}

}  // namespace

Page::Page(const Sequence& sequence, const Cache& cache, const Matrix& matrix, Index number,
           std::byte* room)
    : count(std::min(kPage, sequence.length - number * kPage)),
      kind(cache.blocks ? stored_as(*cache.blocks) : static_cast<Stored>(matrix.dtype)),
      cache_(cache) {
  const Index first = number * kPage;
  const Index start = sequence.row(first);
  rows = from(matrix, start, 0);
  Index in_order = sequence.list.data ? 1 : count;
  while (in_order < count && sequence.row(first + in_order) == start + in_order) ++in_order;
  if (in_order == count) return;

  const Index size = cache.memory.element;
  const bool contiguous = is_contiguous();
  rows = {room, cache.cols * size, size, matrix.dtype};
  for (Index j = 0; j < count; ++j) {
    constexpr Index kLead = 8;
    const std::byte* later =
        address(matrix, sequence.row(std::min(first + j + kLead, sequence.length - 1)), 0);
    for (Index at = 0; contiguous && at < rows.row_stride; at += 64) __builtin_prefetch(later + at);
    const Index row = sequence.row(first + j);
    const Index run = contiguous ? cache.cols : 1;
    for (Index c = 0; c < cache.cols; c += run)
      std::memcpy(address(rows, j, c), address(matrix, row, c), run * size);
  }
}

void Page::widen(const Lane& lane, const Panels& to) const {
  if (cache_.blocks) return lane.tiles->rows().decode(kind, rows, count, cache_.depth, to);
  lane.widen(rows, count, cache_.depth, to);
}

bool hides_all(const Attention& op, const BatchIndex& item, Index query, Index first, Index count) {
  if (op.visible.used && all_are<std::uint8_t>(0, op.visible.at(item), query, first, count))
    return true;
  if (!op.mask.used) return false;
  const Matrix mask = op.mask.at(item);
  if (mask.dtype == DType::f32)
    return all_are<std::uint32_t>(0xFF800000, mask, query, first, count);
  return all_are<std::uint16_t>(mask.dtype == DType::f16 ? 0xFC00 : 0xFF80, mask, query, first,
                                count);
}

}  // namespace samebit::cpu
