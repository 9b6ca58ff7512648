// The packed layout, which is the same for every format and every lane, on GPUs too.
//
// A panel holds kPanel stored rows, with zeros for any past the last. It has their prefixes side by
// side, then for each record: the first word of every row, the second word of every row and so on,
// and last every row's short field. So a vector load gives one field of neighbouring output
// columns, and packing neither loses nor adds a byte.
#pragma once

#include <array>

#include "core/operand.hpp"
#include "formats/table.hpp"

namespace samebit {

/// `[n, k]` weights in a format of their own.
struct WeightMatrix {
  const std::byte* data;
  const FormatRow* format;
  Index n;
  Index k;
  bool packed;                         ///< In panels, and not in stored rows.
  Index stride;                        ///< Bytes from one panel or stored row to the next.
  Index bytes;                         ///< In all.
  detail::Storage* storage = nullptr;  ///< Null in the host's memory.
  /// A few long rows of floats have this copy too, as `[kChunk][n][chunks]`: see matmul/chunks.cpp.
  const float* by_chunks = nullptr;

  /// As an operand has it: one row of `bytes`.
  [[nodiscard]] Matrices memory() const { return bytes_at(data, bytes, storage); }
};

/// Room for one chunk of a stored row, in any format.
using StoredChunk = std::array<std::byte, 4 * kChunk>;

/// Bytes from one panel to the next.
Index panel_bytes(const FormatRow& format, Index k);

/// The part of some stored rows that belongs to one chunk of one panel.
struct StoredRows {
  const std::byte* data;  ///< The chunk's first record in the first row.
  Index stride;
  int first_col;  ///< The first row's place in the panel.
  int count;
};

/// A lane's way to pack `records` from each of a whole panel's stored rows.
using Interleaver = void (*)(const Geometry& geometry, const std::byte* rows, Index stride,
                             int records, std::byte* packed);

/// Packs `depth` weights of each row into `piece`, where the chunk starts in the panel.
/// `interleave` may be null.
void pack_chunk(Interleaver interleave, const FormatRow& format, const StoredRows& rows, int depth,
                std::byte* piece);

/// Packs the rows' prefixes, at which `rows.data` points, into the start of a panel.
void pack_prefixes(const FormatRow& format, const StoredRows& rows, std::byte* panel);

/// Rows of zeros for the rest of a panel, from `first_col` on.
StoredRows padding_rows(int first_col);

/// The stored form of `depth` weights of one row, from weight `k` on, in whole records.
void read_chunk(const WeightMatrix& weights, Index row, Index k, int depth, StoredChunk& stored);

/// Their values. `values` has room for kChunk.
void read_values(const WeightMatrix& weights, Index row, Index k, int depth, float* values);

/// The scale of a row, if the format has one for each.
float row_scale(const WeightMatrix& weights, Index row);

}  // namespace samebit
