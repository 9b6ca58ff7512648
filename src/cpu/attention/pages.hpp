// Reading one page of a cache, wherever and however its rows lie.
#pragma once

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

/// A run of memory that tiles prefetch, each its share by the work that it does.
class Lookahead {
 public:
  Lookahead() = default;
  /// `count` rows, if they have no gaps, during `work` multiply-adds.
  Lookahead(const LaterRows& rows, Index count, Index work)
      : next_(rows.first),
        rate_(rows.stride == rows.bytes
                  ? static_cast<float>(count * rows.bytes) / static_cast<float>(work)
                  : 0) {}

  /// For a kernel that is to run `tile`, whose tiles have this shape.
  Prefetch take(const Tile& tile, Index height, Index width) {
    if (rate_ == 0) return {reinterpret_cast<std::uintptr_t>(tile.w.data), 0, 0, 0, 0};
    // It has a stream for each panel.
    const auto bytes = static_cast<std::uintptr_t>(
        rate_ * static_cast<float>(height * std::min<Index>(width, kPanel) * kChunk));
    const std::uintptr_t each = bytes * tile.count * tile.depth / kChunk;
    return {std::exchange(next_, next_ + each * ceil_div(width, kPanel)), bytes, each, 0, 0};
  }

 private:
  std::uintptr_t next_ = 0;
  float rate_ = 0;
};

/// Whether a mask hides all of `count` keys from `first` on.
bool hides_all(const Attention& op, const BatchIndex& item, Index query, Index first, Index count);

}  // namespace samebit::cpu
