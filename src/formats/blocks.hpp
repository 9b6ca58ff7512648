// Rows of blocks that are written and read in place, as a quantized cache's are.
#pragma once

#include "core/views.hpp"
#include "formats/table.hpp"

namespace samebit {

/// The view's format, which must be one that a cache can have.
inline const FormatRow& cache_format(const ConstBlockView& view, const Name& name) {
  const FormatRow& format = format_row(view.format);
  if (!format.caches) {
    fail(ErrorCode::unsupported, name, " is ", format.name,
         ", but a cache's blocks must be q8_0 or q4_0");
  }
  return format;
}

/// As describe_view. Its columns are bytes.
inline Matrices describe_blocks(const ConstBlockView& view, const Name& name,
                                const BatchIndex& batch) {
  cache_format(view, name);
  if ((view.rows | view.cols) < 0)
    refuse(name, " is ", Shape{view.rows, view.cols}, ", but sizes cannot be negative");
  const auto bytes = static_cast<Index>(row_bytes(view.format, view.cols));
  return describe_strided(Strided<std::byte>{static_cast<const std::byte*>(view.data), view.rows,
                                             bytes, view.row_stride, 1, view.batch, view.tensor},
                          name, batch);
}

}  // namespace samebit
