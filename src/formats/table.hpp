// The formats, for code that learns which one it has at run time.
#pragma once

#include <cstddef>

#include "formats/list.hpp"
#include "samebit/formats.hpp"

namespace samebit {

inline constexpr int kFormatCount = [] {
  int count = 0;
  for (int i = 0; i == count; ++i) visit_format(static_cast<Format>(i), [&](auto) { ++count; });
  return count;
}();

/// How a stored row is laid out: a prefix, then records, which RecordOf describes.
struct Geometry {
  int weights;  ///< In a record.
  int bytes;    ///< In a record.
  int words_at;
  int words;
  int short_at;
  int short_bytes;
  int prefix;
};

struct FormatRow : FormatInfo {
  Geometry geometry;
  Scaling scaling;
  DType element;  ///< Of a float format: its `dtype`, or kE4m3.
  /// These are as formats/description.hpp has them, or null.
  Block (*decode)(const std::byte* record, int j);
  void (*quantize)(const float* values, std::byte* record);
  float largest_code;
  bool caches;

  [[nodiscard]] bool has_offset() const {
    return scaling == Scaling::offset || scaling == Scaling::minimums;
  }

  /// Where weight `k`, the first of a record, starts in a stored row.
  [[nodiscard]] Index offset_of(Index k) const {
    return geometry.prefix + k / geometry.weights * geometry.bytes;
  }

  /// The bytes that `depth` weights take. A row with one scale may end in part of a record.
  [[nodiscard]] Index bytes_of(Index depth) const;

  /// Block `number` of the records that start at `records`.
  [[nodiscard]] Block block(const std::byte* records, int number) const {
    const int blocks = geometry.weights / kBlock;
    return decode(records + number / blocks * geometry.bytes, number % blocks);
  }
};

/// The longest row whose dot product of bytes always fits in an int32.
inline constexpr Index kLongestByteRow = 131072;

/// Throws if `format` is not an enumerator.
const FormatRow& format_row(Format format);

/// A format to stand for all those with this scaling, and this many weights in a record.
Format first_format_with(Scaling scaling, int weights);

}  // namespace samebit
