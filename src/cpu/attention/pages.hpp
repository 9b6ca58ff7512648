// Reading one page of a cache, wherever and however its rows lie.
#pragma once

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

/// Whether a mask hides all of `count` keys from `first` on.
bool hides_all(const Attention& op, const BatchIndex& item, Index query, Index first, Index count);

}  // namespace samebit::cpu
