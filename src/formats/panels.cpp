#include "formats/panels.hpp"

#include <algorithm>
#include <cstring>

#include "core/sizes.hpp"

namespace samebit {
namespace {

/// Calls `copy(stored offset, packed offset, size)` for each field of a column's records.
template <class Copy>
void for_each_field(const Geometry geometry, Index records, Index col, const Copy& copy) {
  for (Index record = 0; record < records * geometry.bytes; record += geometry.bytes) {
    for (int i = 0; i < 4 * geometry.words; i += 4) {
      copy(record + geometry.words_at + i, (record + i) * kPanel + 4 * col, 4);
    }
    const Index field = (record + 4 * geometry.words) * kPanel;
    if (geometry.short_bytes == 1) copy(record + geometry.short_at, field + col, 1);
    if (geometry.short_bytes == 2) copy(record + geometry.short_at, field + 2 * col, 2);
  }
}

void pack_records(Interleaver interleave, const Geometry& geometry, const StoredRows& rows,
                  int records, std::byte* piece) {
  if (interleave && rows.count == kPanel)
    return interleave(geometry, rows.data, rows.stride, records, piece);
  for (int i = 0; i < rows.count; ++i) {
    const std::byte* row = rows.data + i * rows.stride;
    for_each_field(geometry, records, rows.first_col + i, [&](Index from, Index to, int size) {
      std::memcpy(piece + to, row + from, size);
    });
  }
}

}  // namespace

Index panel_bytes(const FormatRow& format, Index k) {
  const Geometry& geometry = format.geometry;
  const Index records = ceil_div(k, geometry.weights);
  const Index bytes = checked_product(records, geometry.bytes * kPanel, "the size of a panel");
  return checked_product(ceil_div(bytes, 64) + geometry.prefix * kPanel / 64, 64,
                         "the size of a panel");
}

void pack_chunk(Interleaver interleave, const FormatRow& format, const StoredRows& rows, int depth,
                std::byte* piece) {
  const Geometry& geometry = format.geometry;
  const int loose = format.arithmetic == Arithmetic::rows ? depth % kBlock : 0;
  const auto records = static_cast<int>(ceil_div(depth - loose, geometry.weights));
  pack_records(interleave, geometry, rows, records, piece);
  if (loose == 0) return;
  std::array<std::array<std::byte, kBlock>, kPanel> padded = {};
  for (int i = 0; i < rows.count; ++i) {
    std::memcpy(padded[i].data(), rows.data + i * rows.stride + depth - loose, loose);
  }
  pack_records(interleave, geometry,
               {reinterpret_cast<std::byte*>(&padded), kBlock, rows.first_col, rows.count}, 1,
               piece + (depth - loose) * kPanel);
}

void pack_prefixes(const FormatRow& format, const StoredRows& rows, std::byte* panel) {
  const int size = format.geometry.prefix;
  for (int i = 0; size > 0 && i < rows.count; ++i) {
    std::memcpy(panel + (rows.first_col + i) * size, rows.data + i * rows.stride, size);
  }
}

StoredRows padding_rows(int first_col) {
  static constexpr StoredChunk kZeros = {};
  return {kZeros.data(), 0, first_col, kPanel - first_col};
}

void read_chunk(const WeightMatrix& weights, Index row, Index k, int depth, StoredChunk& stored) {
  const Geometry& geometry = weights.format->geometry;
  const Index offset = weights.format->offset_of(k);
  if (!weights.packed) {
    std::memcpy(stored.data(), weights.data + row * weights.stride + offset,
                weights.format->bytes_of(depth));
    return;
  }
  const std::byte* piece = weights.data + row / kPanel * weights.stride + offset * kPanel;
  for_each_field(
      geometry, ceil_div(depth, geometry.weights), row % kPanel,
      [&](Index to, Index from, int size) { std::memcpy(&stored[to], piece + from, size); });
}

void read_values(const WeightMatrix& weights, Index row, Index k, int depth, float* values) {
  const FormatRow& format = *weights.format;
  StoredChunk stored;
  read_chunk(weights, row, k, depth, stored);
  if (format.dtype) {
    const Matrix elements = {stored.data(), 0, format.geometry.bytes, *format.dtype};
    for (int i = 0; i < depth; ++i) values[i] = load(elements, 0, i);
    return;
  }
  if (format.arithmetic == Arithmetic::floats) {
    std::transform(stored.data(), stored.data() + depth, values, F8E4m3::decode);
    return;
  }
  for (int first = 0; first < depth; first += kBlock) {
    Block block = format.block(stored.data(), first / kBlock);
    if (format.geometry.prefix > 0) block.scales.fill(row_scale(weights, row));
    // Adding -0 changes nothing, where adding +0 would change a -0.
    const float offset = format.has_offset() ? block.offset : -0.0F;
    for (int side = 0; side < 2; ++side) {
      const float added = offset * static_cast<float>(block.minimums[side]);
      for (int i = side * kHalfBlock; i < (side + 1) * kHalfBlock; ++i)
        values[first + i] = block.scales[side] * static_cast<float>(block.codes[i]) + added;
    }
  }
}

float row_scale(const WeightMatrix& weights, Index row) {
  return read<float>(weights.data + (weights.packed
                                         ? row / kPanel * weights.stride + row % kPanel * 4
                                         : row * weights.stride));
}

}  // namespace samebit
