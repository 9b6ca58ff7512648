// Decoding packed quantized weights, a vector of columns at a time.
//
// Packing has put the same word of every column's record side by side, so a format's word decoder
// takes its bit fields from many columns at once. A layout reads one chunk with it:
//   Codes          its compute class
//   read_header(h) whatever is worth decoding once for the chunk, to be kept in `header`
//   codes(b, t), scale(b), offset(b), multiplier(b, side)   the format's, for block b
// A multiplier is in both int16 of each word.
#pragma once

#include "cpu/kernels/vectors.hpp"

namespace samebit::cpu {

inline constexpr int kBlocks = kChunk / kBlock;

/// The reader that formats/record.hpp describes.
template <class V, class Record, int Zero>
struct Reader {
  using F = typename V::F;
  using U = typename V::U;

  const std::byte* record;
  int col;
  Index j;

  [[nodiscard]] SAMEBIT_INLINE U word(Index i) const {
    return V::template load<U>(record + 4 * i * kPanel + 4 * col);
  }
  [[nodiscard]] SAMEBIT_INLINE F short_f16() const { return V::load_f16(short_field<2>()); }
  [[nodiscard]] SAMEBIT_INLINE U short_byte() const { return V::load_bytes(short_field<1>()); }

  SAMEBIT_INLINE static F f16_in(U word, int i) {
    const U words[4] = {word};
    return V::template element<DType::f16>(words, i);
  }
  SAMEBIT_INLINE static U byte_in(U word, Index i) { return V::pick_bytes(word, 0x80808000U + i); }
  SAMEBIT_INLINE static U multiplier_in(U word, Index i) {
    const U spread = V::pick_bytes(word, i * 0x01010101U);
    return V::template as<U>(V::template as<typename V::I16>(spread) >> 8);
  }
  SAMEBIT_INLINE static U nibbles(U word, Index high) { return V::nibbles(word, high); }

  template <int... Values>
  SAMEBIT_INLINE static U look_up(Codebook<Values...> /*codebook*/, U word, int high) {
    static constexpr std::int8_t kValues[] = {Values + Zero...};
    return V::shuffle(V::repeat(kValues), nibbles(word, high));
  }

  SAMEBIT_INLINE static U to_fifth(U word, Index place) {
    if (!__builtin_constant_p(place)) return word >> place << 4;
    return place < 4 ? word << (4 - place) : word >> (place - 4);
  }
  SAMEBIT_INLINE static U fifth_bits(U word, int t) {
    return V::sixteen_where(V::pick_bytes(word, t / 2 * 0x01010101U), 0x08040201U << t % 2 * 4);
  }
  SAMEBIT_INLINE static F to_float(U word) {
    return V::to_float(V::template as<typename V::I>(word));
  }
  SAMEBIT_INLINE static F from_bits(U word) { return V::from_bits(word); }

 private:
  template <int Bytes>
  [[nodiscard]] SAMEBIT_INLINE const std::byte* short_field() const {
    static_assert(Bytes == Record::kShortBytes, "the record has no such short field");
    return record + 4 * Record::kWords * kPanel + Bytes * col;
  }
};

/// Calls `body(b)` for each block of a chunk, `Unrolled` at a time. Within a record, that turns the
/// places of bit fields into constants.
template <int Unrolled, class Body>
SAMEBIT_INLINE void for_each_block(int depth, const Body& body) {
  for (Index first = 0; first * kBlock < (Unrolled * kBlock == kChunk ? kChunk : depth);
       first += Unrolled) {
    SAMEBIT_UNROLL
    for (int i = 0; i < Unrolled; ++i) {
      // Blocks share words, which are cheaper to load again than to spill.
      asm volatile("" ::: "memory");
      body(first + i);
    }
  }
}

/// The layout of a format's packed records.
template <class V, class Format>
struct Packed {
  using Codes = typename Format::Codes;
  using Record = typename Format::Record;
  using Block = Reader<V, Record, Codes::kZero>;
  using F = typename V::F;
  using U = typename V::U;

  static constexpr bool kScalesFirst = Format::kDescription.scales_first;
  static constexpr bool kOutOfOrder = Format::kDescription.out_of_order;
  static constexpr int kUnrolled = Format::kDescription.alike_blocks ? 1 : Record::kBlocks;
  /// Cache lines for each block of a panel, rounded up.
  static constexpr int kBlockLines = (Record::kBytes * kPanel / Record::kBlocks + 63) / 64;

  static_assert(!kScalesFirst || Record::kBlocks == kBlocks, "only a chunk has a header");
  static_assert(
      Codes::kOffset == requires(Block r) { Format::offset(r); } &&
          Codes::kMultipliers == requires(Block r) { Format::multiplier(r, 0); },
      "the decoder's functions must be those of its Scaling");

  struct Header {
    F scales[kScalesFirst ? kBlocks : 1];
    U extras[kScalesFirst ? kBlocks : 1][Codes::kMultipliers ? 2 : 1];
  };

  const std::byte* panel;
  int col;
  const Header* header;

  SAMEBIT_INLINE void read_header(Header& unpacked) {
    header = &unpacked;
    if constexpr (kScalesFirst) {
      SAMEBIT_UNROLL
      for (int b = 0; b < kBlocks; ++b) {
        unpacked.scales[b] = Format::scale(at(b));
        if constexpr (Codes::kOffset) unpacked.extras[b][0] = V::bits(Format::offset(at(b)));
        if constexpr (Codes::kMultipliers) {
          unpacked.extras[b][0] = Format::multiplier(at(b), 0);
          unpacked.extras[b][1] = Format::multiplier(at(b), 1);
        }
      }
    }
  }

  [[nodiscard]] SAMEBIT_INLINE U codes(Index b, int t) const { return Format::codes(at(b), t); }
  [[nodiscard]] SAMEBIT_INLINE F scale(Index b) const {
    return kScalesFirst ? header->scales[b] : Format::scale(at(b));
  }
  [[nodiscard]] SAMEBIT_INLINE F offset(Index b) const {
    return kScalesFirst ? V::from_bits(header->extras[b][0]) : Format::offset(at(b));
  }
  [[nodiscard]] SAMEBIT_INLINE U multiplier(Index b, int side) const {
    return kScalesFirst ? header->extras[b][side] : Format::multiplier(at(b), side);
  }

  /// For a layout whose dot products leave a tile's sums in an order of their own.
  template <class Sums>
  SAMEBIT_INLINE static void put_in_order(Sums& /*sums*/) {}

 private:
  [[nodiscard]] SAMEBIT_INLINE Block at(Index b) const {
    if constexpr (Record::kBlocks == 1) return {panel + b * Record::kBytes * kPanel, col, 0};
    return {panel, col, b};
  }
};

/// The format of a block that has been decoded: eight words of codes, the scale, and the rest.
template <class Class>
struct Decoded {
  using Record = RecordOf<kBlock, 9 + Class::kOffset + 2 * Class::kMultipliers>;
  using Codes = Class;
  static constexpr Description kDescription = {};

  SAMEBIT_INLINE static auto codes(auto r, int t) { return r.word(t); }
  SAMEBIT_INLINE static auto scale(auto r) { return r.from_bits(r.word(8)); }
  SAMEBIT_INLINE static auto offset(auto r) requires Class::kOffset {
    return r.from_bits(r.word(9));
  }
  SAMEBIT_INLINE static auto multiplier(auto r, int side) requires Class::kMultipliers {
    return r.word(9 + side);
  }
};

/// A chunk of any format in class `Class`, decoded once so that many tiles need not.
template <class V, class Class>
struct Expanded : Packed<V, Decoded<Class>> {
  /// FormatKernels::expand.
  template <class Layout>
  static void from(const std::byte* packed, int depth, std::byte* piece) {
    constexpr int kWords = Decoded<Class>::Record::kWords;
    for (int col = 0; col < kPanel; col += V::kWidth) {
      Layout layout;
      layout.panel = packed;
      layout.col = col;
      typename Layout::Header header;
      layout.read_header(header);
      for_each_block<Layout::kUnrolled>(depth, [&](Index b) SAMEBIT_INLINE_LAMBDA {
        typename V::U words[kWords];
        SAMEBIT_UNROLL
        for (int t = 0; t < 8; ++t) words[t] = layout.codes(b, t);
        words[8] = V::bits(layout.scale(b));
        if constexpr (Class::kOffset) words[9] = V::bits(layout.offset(b));
        if constexpr (Class::kMultipliers) {
          words[9] = layout.multiplier(b, 0);
          words[10] = layout.multiplier(b, 1);
        }
        SAMEBIT_UNROLL
        for (int i = 0; i < kWords; ++i)
          V::store(piece + 4 * ((b * kWords + i) * kPanel + col), words[i]);
      });
    }
  }
};

}  // namespace samebit::cpu
