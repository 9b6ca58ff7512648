// Tiles::interleave: stored rows to a packed panel. formats/panels.hpp describes the layout.
#pragma once

#include "cpu/kernels/vectors.hpp"

namespace samebit::cpu {

template <class V>
struct Interleave {
  /// `count` words from each row. It is at least 4.
  SAMEBIT_INLINE static void words(const std::byte* rows, Index stride, int count, std::byte* to) {
    for (int next = 0; next < count; next += 4) {
      const Index first = V::min(next, count - 4);  // The last step may overlap the one before.
      SAMEBIT_UNROLL
      for (int col = 0; col < kPanel; col += V::kWidth) {
        typename V::U four[4];
        V::transpose(rows + col * stride + 4 * first, stride, four);
        SAMEBIT_UNROLL
        for (int i = 0; i < 4; ++i) V::store(to + 4 * ((first + i) * kPanel + col), four[i]);
      }
    }
  }

  /// Eight 16-bit fields from each row.
  SAMEBIT_INLINE static void halves(const std::byte* rows, Index stride, std::byte* to) {
    for (int col = 0; col < kPanel; col += V::kWidth) {
      typename V::U four[4];
      V::transpose(rows + col * stride, stride, four);
      SAMEBIT_UNROLL
      for (int i = 0; i < 8; ++i) {
        V::store_low_halves(to + 2 * (i * kPanel + col), four[i / 2] >> i % 2 * 16 & 0xFFFF);
      }
    }
  }

  template <int Bytes>
  SAMEBIT_INLINE static void field(const std::byte* rows, Index stride, std::byte* to) {
    SAMEBIT_UNROLL
    for (int col = 0; col < kPanel; ++col) {
      __builtin_memcpy(to + col * Bytes, rows + col * stride, Bytes);
    }
  }

  static void run(const Geometry& shape, const std::byte* rows, Index stride, int records,
                  std::byte* packed) {
    const Geometry geometry = shape;
    // Records that are nothing but words run together.
    if (geometry.short_bytes == 0 && records * geometry.words >= 4) {
      return words(rows, stride, records * geometry.words, packed);
    }
    for (int i = 0; i < records;) {
      const std::byte* from = rows + i * geometry.bytes;
      std::byte* to = packed + i * geometry.bytes * kPanel;
      if (geometry.bytes == 2 && records - i >= 8) {
        halves(from, stride, to);
        i += 8;
        continue;
      }
      for (int word = 0; geometry.words < 4 && word < geometry.words; ++word)
        field<4>(from + geometry.words_at + 4 * word, stride, to + 4 * word * kPanel);
      if (geometry.words >= 4) words(from + geometry.words_at, stride, geometry.words, to);
      to += geometry.words * 4 * kPanel;
      if (geometry.short_bytes == 1) field<1>(from + geometry.short_at, stride, to);
      if (geometry.short_bytes == 2) field<2>(from + geometry.short_at, stride, to);
      ++i;
    }
  }
};

}  // namespace samebit::cpu
