// FormatKernels::interleave: stored rows to a packed panel. formats/panels.hpp describes the
// layout.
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

  /// Eight 16-bit fields from each row. Each 16 bytes of a vector are transposed apart.
  SAMEBIT_INLINE static void halves(const std::byte* rows, Index stride, std::byte* to) {
    using N = typename V::Narrow;
    using U = typename N::U;
    SAMEBIT_UNROLL
    for (int col = 0; col < kPanel; col += 2 * N::kWidth) {
      U steps[3][8];
      SAMEBIT_UNROLL
      for (int i = 0; i < 8; ++i)
        steps[0][i] = N::load_apart(rows + (col + i) * stride, 8 * stride);
      SAMEBIT_UNROLL
      for (int i = 0; i < 8; ++i)
        steps[1][i] = N::template zip<2>(steps[0][i & 6], steps[0][i | 1], i & 1);
      SAMEBIT_UNROLL
      for (int i = 0; i < 8; ++i) {
        const int first = (i & 4) + (i >> 1 & 1);
        steps[2][i] = N::template zip<4>(steps[1][first], steps[1][first + 2], i & 1);
      }
      SAMEBIT_UNROLL
      for (int i = 0; i < 8; ++i)
        V::store(to + 2 * (i * kPanel + col),
                 N::template zip<8>(steps[2][i / 2], steps[2][i / 2 + 4], i & 1));
    }
  }

  /// Sixteen bytes from each row: as eight pairs, which are then taken apart.
  SAMEBIT_INLINE static void bytes(const std::byte* rows, Index stride, std::byte* to) {
    using Line = typename VectorOf<std::uint8_t, kPanel>::Type;
    halves(rows, stride, to);
    SAMEBIT_UNROLL
    for (int i = 0; i < 8; ++i, to += 2 * kPanel) {
      const auto a = V::template load<Line>(to);
      const auto b = V::template load<Line>(to + kPanel);
      V::store(to, __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26,
                                           28, 30));
      V::store(to + kPanel, __builtin_shufflevector(a, b, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23,
                                                    25, 27, 29, 31));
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
    int i = 0;
    for (; geometry.bytes == 2 && records - i >= 8; i += 8)
      halves(rows + 2 * i, stride, packed + 2 * i * kPanel);
    for (; geometry.bytes == 1 && records - i >= 16; i += 16)
      bytes(rows + i, stride, packed + i * kPanel);
    for (; i < records; ++i) {
      const std::byte* from = rows + i * geometry.bytes;
      std::byte* to = packed + i * geometry.bytes * kPanel;
      for (int word = 0; geometry.words < 4 && word < geometry.words; ++word)
        field<4>(from + geometry.words_at + 4 * word, stride, to + 4 * word * kPanel);
      if (geometry.words >= 4) words(from + geometry.words_at, stride, geometry.words, to);
      to += geometry.words * 4 * kPanel;
      if (geometry.short_bytes == 1) field<1>(from + geometry.short_at, stride, to);
      if (geometry.short_bytes == 2) field<2>(from + geometry.short_at, stride, to);
    }
  }
};

/// Borrowed blocks are packed again for every token, so a whole chunk has a faster way. Its bytes
/// are transposed as words, whatever they hold, and each field is then cut from one word or two.
template <class V, class Record>
class InterleaveBlocks {
  using U = typename V::U;
  static constexpr int kRecords = kChunk / Record::kWeights;
  static constexpr int kBytes = kRecords * Record::kBytes;

 public:
  static void run(const Geometry& geometry, const std::byte* rows, Index stride, int records,
                  std::byte* packed) {
    if (records < kRecords) return Interleave<V>::run(geometry, rows, stride, records, packed);
    SAMEBIT_LOOP
    for (int col = 0; col < kPanel; col += V::kWidth)
      from<0>(rows + col * stride, stride, U{}, packed, col);
  }

 private:
  /// Packs the fields that end after byte `Done`. `before` is the word that ends there.
  template <int Done>
  SAMEBIT_INLINE static void from(const std::byte* rows, Index stride, U before, std::byte* packed,
                                  int col) {
    constexpr int kGroups = V::kWidth == kPanel && Done + 64 <= kBytes ? 4 : 1;
    constexpr int kFirst = Done + 16 <= kBytes ? Done : kBytes - 16;  // The last may overlap.
    U words[kGroups][4];
    if constexpr (kGroups == 4) {
      V::transpose_lines(rows + kFirst, stride, words);
    } else {
      V::transpose(rows + kFirst, stride, words[0]);
    }
    SAMEBIT_UNROLL
    for (int i = 0; i < 4 * kGroups; ++i) {
      const U word = words[i / 4][i % 4];
      SAMEBIT_UNROLL
      for (int taken = 1; taken <= 4; ++taken) {
        const int end = kFirst + 4 * i + taken;
        if (end > Done) put(end, taken, before, word, packed, col);
      }
      before = word;
    }
    if constexpr (Done + 16 * kGroups < kBytes)
      from<Done + 16 * kGroups>(rows, stride, before, packed, col);
  }

  /// If a field ends at byte `end`, which is `taken` bytes into `word`, this stores it.
  SAMEBIT_INLINE static void put(int end, int taken, U before, U word, std::byte* packed, int col) {
    const int start = (end - 1) / Record::kBytes * Record::kBytes;
    const int words = end - start - Record::kWordsAt;
    std::byte* const record = packed + start * kPanel;
    if (words > 0 && words % 4 == 0) {
      V::store(record + (words - 4) * kPanel + 4 * col,
               taken == 4 ? word : before >> 8 * taken | word << (32 - 8 * taken));
    } else if (words == 0 || end - start == Record::kBytes) {
      std::byte* const to = record + 4 * Record::kWords * kPanel + Record::kShortBytes * col;
      const U field = word << (32 - 8 * taken) >> (32 - 8 * Record::kShortBytes) % 32;
      if (Record::kShortBytes == 2) V::store_low_halves(to, field);
      using Halves = typename VectorOf<std::uint16_t, 2 * V::kWidth>::Type;
      using Bytes = typename VectorOf<std::uint8_t, V::kWidth>::Type;
      if (Record::kShortBytes == 1)
        V::store(to, __builtin_convertvector(__builtin_convertvector(field, Halves), Bytes));
    }
  }
};

}  // namespace samebit::cpu
