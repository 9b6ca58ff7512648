// Reading one page of a cache, wherever and however its rows lie.
#pragma once

#include <bit>
#include <utility>

#include "cpu/attention/layout.hpp"
#include "cpu/rows/table.hpp"

namespace samebit::cpu {

/// Up to kPage neighbouring keys, or their values.
class Page {
 public:
  /// If the sequence's list scatters them, they are copied to `room`.
  Page(const Sequence& sequence, const Cache& cache, const Matrix& matrix, Index number,
       std::byte* room);

  /// Whether kernels can read each row as one run.
  [[nodiscard]] bool is_contiguous() const { return rows.col_stride == cache_.memory.element; }

  /// Converts the rows to f32. It may write to the end of a block.
  void widen(const Lane& lane, const Panels& to) const;

  Matrix rows;
  Index count;
  Stored kind;

 private:
  const Cache& cache_;
};

/// The rows of a cache from `first` on.
inline LaterRows later_rows(const Cache& cache, const Matrix& matrix, Index first) {
  return {reinterpret_cast<std::uintptr_t>(matrix.data) + first * matrix.row_stride,
          matrix.row_stride,
          matrix.col_stride == cache.memory.element ? cache.cols * matrix.col_stride : 0};
}

/// Prefetches the first of them. Unless it is inlined early, g++ drops it as having no effect.
[[gnu::always_inline]] inline void fetch(const LaterRows& rows) {
  for (Index at = 0; at < rows.bytes; at += 64)
    __builtin_prefetch(std::bit_cast<const void*>(rows.first + at), 0, 2);
}

/// Rows that tiles prefetch, each its share by the work that it does.
class Lookahead {
 public:
  Lookahead() = default;
  /// `count` rows, during `work` multiply-adds.
  Lookahead(const LaterRows& rows, Index count, Index work)
      : rows_(rows), rate_(static_cast<float>(count * rows.bytes) / static_cast<float>(work)) {}

  /// For a kernel that is to run `tile`, whose tiles have this shape.
  Prefetch take(const Tile& tile, Index height, Index width) {
    if (rate_ == 0 || rows_.stride != rows_.bytes) {
      // A kernel cannot step over the gaps between rows, which hold other heads.
      owed_ += rate_ * static_cast<float>(height * width * tile.count * tile.depth);
      for (; owed_ > 0; owed_ -= static_cast<float>(rows_.bytes), rows_.first += rows_.stride)
        fetch(rows_);
      return {reinterpret_cast<std::uintptr_t>(tile.w.data), 0, 0, 0, 0};
    }
    // It has a stream for each panel.
    const auto bytes = static_cast<std::uintptr_t>(
        rate_ * static_cast<float>(height * std::min<Index>(width, kPanel) * kChunk));
    const std::uintptr_t each = bytes * tile.count * tile.depth / kChunk;
    return {std::exchange(rows_.first, rows_.first + each * ceil_div(width, kPanel)), bytes, each,
            0, 0};
  }

 private:
  LaterRows rows_;
  float rate_ = 0;  ///< Bytes for each multiply-add.
  float owed_ = 0;
};

/// Whether a mask hides all of `count` keys from `first` on.
bool hides_all(const Attention& op, const BatchIndex& item, Index query, Index first, Index count);

}  // namespace samebit::cpu
