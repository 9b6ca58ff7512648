// Packing ranges of rows, from each kind of source.
#pragma once

#include "core/matrix.hpp"
#include "cpu/threads/context.hpp"

namespace samebit::cpu {

/// Rows `first` to `first + count` of a packed `[n, k]` matrix.
struct PackTarget {
  std::byte* data;
  const FormatRow& format;
  Index n;
  Index k;
  Index first;
  Index count;
};

/// Rows that are in the target's format already. Their prefixes may lie apart from their records.
struct StoredSource {
  const std::byte* records;
  Index stride;
  const std::byte* prefixes;
  Index prefix_stride;
};

void pack(const Context& context, const PackTarget& target, const StoredSource& source);

/// Converts or quantizes `source`. Throws, having written nothing, if the format cannot hold a row.
void pack(Context context, const PackTarget& target, const Matrix& source);

}  // namespace samebit::cpu
