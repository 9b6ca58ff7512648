// Decoding packed quantized weights, a vector of columns at a time.
//
// A layout reads one chunk. Packing has put the same word of every column's record side by side, so
// a layout is its format's own bit fields, taken from many columns at once:
//   Codes          its compute class
//   kBlockLines    cache lines for each block of a panel, rounded up
//   read_header(h) whatever is worth decoding once for the chunk, to be kept in `header`
//   codes(b, t)    weights 4t to 4t + 3 of block b, one in each byte
//   scale(b), and if the class has them, offset(b) and multiplier(b, half)
#pragma once

#include "cpu/kernels/vectors.hpp"

namespace samebit::cpu {

/// A compute class. A weight's code is a byte from 0 to `Top`, less `Zero`; or, if `Top` is
/// kSigned, a signed byte. `Multipliers` scale each half block, and come as pairs of int16.
template <int Top, int Zero, bool Offset = false, bool Multipliers = false>
struct CodeClass {
  static constexpr int kTop = Top;
  static constexpr int kZero = Zero;
  static constexpr bool kOffset = Offset;
  static constexpr bool kMultipliers = Multipliers;
};

inline constexpr int kSigned = 255;

struct NoHeader {};

/// The packed records of one chunk, each of `Words` words and a field of `ShortBytes`.

template <class V, int Words, int ShortBytes, int Blocks = 1, class Unpacked = NoHeader>
struct Records {
  using F = typename V::F;
  using I = typename V::I;
  using U = typename V::U;
  using Header = Unpacked;
  static constexpr int kBytes = 4 * Words + ShortBytes;
  static constexpr int kRecordBlocks = Blocks;
  static constexpr bool kWholeRow = false;    ///< Whether one scale serves a row, not each block.
  static constexpr bool kOutOfOrder = false;  ///< Whether its loads jump back and forth.
  static constexpr int kBlockLines = (kBytes * kPanel / Blocks + 63) / 64;

  const std::byte* panel;
  int col;
  const Header* header;

  SAMEBIT_INLINE void read_header(Header& /*unpacked*/) const {}

  /// For a layout whose dot products leave a tile's sums in an order of their own.
  template <class Sums>
  SAMEBIT_INLINE static void put_in_order(Sums& /*sums*/) {}

  [[nodiscard]] SAMEBIT_INLINE U word(Index record, Index i) const {
    return V::template load<U>(panel + (record * kBytes + 4 * i) * kPanel + 4 * col);
  }

  [[nodiscard]] SAMEBIT_INLINE const std::byte* short_field(Index record) const {
    return panel + (record * kBytes + 4 * Words) * kPanel + ShortBytes * col;
  }

  /// The scale of a record whose short field is an f16.
  [[nodiscard]] SAMEBIT_INLINE F scale(Index record) const {
    return V::load_f16(short_field(record));
  }

  /// f16 number `which` in the record's first word.
  [[nodiscard]] SAMEBIT_INLINE F half(Index record, int which) const {
    const U words[4] = {word(record, 0)};
    return V::template element<DType::f16>(words, which);
  }

  /// Step `t` of a block in four words: the low nibbles, then the high ones.
  [[nodiscard]] SAMEBIT_INLINE U nibbles(Index record, Index first, int t) const {
    return V::nibbles(word(record, first + t % 4), t / 4);
  }

  /// Moves the bits at place `from` to place 4, above a nibble.
  SAMEBIT_INLINE static U to_fifth(U words, Index from) {
    if (!__builtin_constant_p(from)) return words >> from << 4;
    return from < 4 ? words << (4 - from) : words >> (from - 4);
  }

  /// Bits 4t to 4t + 3 of `bits`, as the fifth bits of four codes.
  SAMEBIT_INLINE static U fifth_bits(U bits, int t) {
    return V::sixteen_where(V::pick_bytes(bits, t / 2 * 0x01010101U), 0x08040201U << t % 2 * 4);
  }

  /// The table's values, plus `Zero`.
  template <int Zero>
  SAMEBIT_INLINE static U look_up(const std::int8_t* table, U nibbles) {
    const auto values = V::template as<typename V::U8>(V::repeat(table)) + std::uint8_t{Zero};
    return V::shuffle(V::template as<U>(values), nibbles);
  }

  SAMEBIT_INLINE static F to_float(U whole) { return V::to_float(V::template as<I>(whole)); }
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

/// q8_0, and i8, which has no scale in its records.
template <class V, int ScaleBytes>
struct Bytes : Records<V, 8, ScaleBytes> {
  using Codes = CodeClass<kSigned, 0>;
  static constexpr bool kWholeRow = ScaleBytes == 0;
  [[nodiscard]] SAMEBIT_INLINE auto codes(Index b, int t) const { return this->word(b, t); }
};

/// q4_0 and q5_0.
template <class V, int Bits>
struct Centred : Records<V, Bits, 2> {
  using Codes = CodeClass<(1 << Bits) - 1, 1 << (Bits - 1)>;
  [[nodiscard]] SAMEBIT_INLINE auto codes(Index b, int t) const {
    if constexpr (Bits == 4) return this->nibbles(b, 0, t);
    if constexpr (Bits == 5) return this->nibbles(b, 1, t) | this->fifth_bits(this->word(b, 0), t);
  }
};

/// q4_1 and q5_1.
template <class V, int Bits>
struct Shifted : Records<V, Bits + 1, 0> {
  using Codes = CodeClass<(1 << Bits) - 1, 0, true>;
  [[nodiscard]] SAMEBIT_INLINE auto codes(Index b, int t) const {
    if constexpr (Bits == 4) return this->nibbles(b, 1, t);
    if constexpr (Bits == 5) return this->nibbles(b, 2, t) | this->fifth_bits(this->word(b, 1), t);
  }
  [[nodiscard]] SAMEBIT_INLINE auto scale(Index b) const { return this->half(b, 0); }
  [[nodiscard]] SAMEBIT_INLINE auto offset(Index b) const { return this->half(b, 1); }
};

/// For the scales and for the offsets: a factor, and a byte for each block to multiply it by.
template <class V>
struct KHeader {
  typename V::F factors[2];
  typename V::U multipliers[2][2];
};

/// q4_k and q5_k.
template <class V, int Bits>
struct ShiftedK : Records<V, 4 + 8 * Bits, 0, 8, KHeader<V>> {
  using Codes = CodeClass<(1 << Bits) - 1, 0, true>;
  using F = typename V::F;
  using U = typename V::U;

  SAMEBIT_INLINE void read_header(KHeader<V>& unpacked) const {
    unpacked.factors[0] = this->half(0, 0);
    unpacked.factors[1] = -this->half(0, 1);
    SAMEBIT_UNROLL
    for (int i = 0; i < 2; ++i) {
      const U first = this->word(0, 1 + i);
      unpacked.multipliers[i][0] = first & 0x3F3F3F3FU;
      unpacked.multipliers[i][1] =
          (this->word(0, 3) >> 4 * i & 0x0F0F0F0FU) | (first >> 2 & 0x30303030U);
    }
  }

  [[nodiscard]] SAMEBIT_INLINE U codes(Index b, int t) const {
    const U low = V::nibbles(this->word(0, 4 + 8 * (Bits - 4) + 8 * (b >> 1) + t), b & 1);
    if constexpr (Bits == 4) return low;
    if constexpr (Bits == 5) return low | (this->to_fifth(this->word(0, 4 + t), b) & 0x10101010U);
  }
  [[nodiscard]] SAMEBIT_INLINE F scale(Index b) const { return times(0, b); }
  [[nodiscard]] SAMEBIT_INLINE F offset(Index b) const { return times(1, b); }

 private:
  [[nodiscard]] SAMEBIT_INLINE F times(int i, Index b) const {
    const U multipliers = this->header->multipliers[i][b >> 2];
    return this->header->factors[i] *
           this->to_float(V::pick_bytes(multipliers, 0x80808000U + (b & 3)));
  }
};

template <class V>
struct Q6K : Records<V, 52, 2, 8> {
  using Codes = CodeClass<63, 32, false, true>;
  static constexpr bool kOutOfOrder = true;
  using U = typename V::U;

  [[nodiscard]] SAMEBIT_INLINE U codes(Index b, int t) const {
    const U low = this->word(0, 16 * (b >> 2) + 8 * (b & 1) + t) >> 2 * (b & 2);
    const U high = this->to_fifth(this->word(0, 32 + 8 * (b >> 2) + t), 2 * (b & 3));
    return (low & 0x0F0F0F0FU) | (high & 0x30303030U);
  }
  [[nodiscard]] SAMEBIT_INLINE auto scale(Index /*b*/) const { return Q6K::Records::scale(0); }
  [[nodiscard]] SAMEBIT_INLINE U multiplier(Index b, int half) const {
    const U spread =
        V::pick_bytes(this->word(0, 48 + (b >> 1)), (2 * (b & 1) + half) * 0x01010101U);
    return V::template as<U>(V::template as<typename V::I16>(spread) >> 8);
  }
};

template <class V>
struct Iq4Nl : Records<V, 4, 2> {
  using Codes = CodeClass<kSigned, 0>;
  [[nodiscard]] SAMEBIT_INLINE auto codes(Index b, int t) const {
    return this->template look_up<0>(kIq4Values, this->nibbles(b, 0, t));
  }
};

template <class V>
struct Iq4XsHeader {
  typename V::F scales[8];
};

template <class V>
struct Iq4Xs : Records<V, 34, 0, 8, Iq4XsHeader<V>> {
  static constexpr int kRecordBlocks = 1;  // Its blocks differ only in where they are.
  using Codes = CodeClass<kSigned, 0>;
  [[nodiscard]] SAMEBIT_INLINE auto codes(Index b, int t) const {
    return this->template look_up<0>(kIq4Values, this->nibbles(0, 2 + 4 * b, t));
  }
  SAMEBIT_INLINE void read_header(Iq4XsHeader<V>& unpacked) const {
    const auto factor = this->half(0, 0);
    const auto lows = this->word(0, 1);
    const auto highs = this->word(0, 0);
    SAMEBIT_UNROLL
    for (int b = 0; b < 8; ++b) {
      const auto multiplier = (lows >> 4 * b & 0x0F) | (highs >> (12 + 2 * b) & 0x30);
      unpacked.scales[b] = factor * this->to_float(multiplier - 32);
    }
  }
  [[nodiscard]] SAMEBIT_INLINE auto scale(Index b) const { return this->header->scales[b]; }
};

template <class V>
struct Mxfp4 : Records<V, 4, 1> {
  using Codes = CodeClass<31, 16>;
  [[nodiscard]] SAMEBIT_INLINE auto codes(Index b, int t) const {
    return this->template look_up<16>(kFp4Values, this->nibbles(b, 0, t));
  }
  /// 2^(e - 128), which is subnormal for the first two exponents.
  [[nodiscard]] SAMEBIT_INLINE auto scale(Index b) const {
    const auto e = V::load_bytes(this->short_field(b));
    return V::from_bits(V::template as<typename V::I>(e) < 2 ? (e + 1) << 21 : (e - 1) << 23);
  }
};

/// A chunk of any format in class `Class`, decoded once so that many tiles need not.
template <class V, class Class>
struct Expanded : Records<V, 9 + Class::kOffset + 2 * Class::kMultipliers, 0> {
  using Codes = Class;

  [[nodiscard]] SAMEBIT_INLINE auto codes(Index b, int t) const { return this->word(b, t); }
  [[nodiscard]] SAMEBIT_INLINE auto scale(Index b) const { return V::from_bits(this->word(b, 8)); }
  [[nodiscard]] SAMEBIT_INLINE auto offset(Index b) const { return V::from_bits(this->word(b, 9)); }
  [[nodiscard]] SAMEBIT_INLINE auto multiplier(Index b, int half) const {
    return this->word(b, 9 + half);
  }

  /// FormatKernels::expand.
  template <class Layout>
  static void from(const std::byte* packed, int depth, std::byte* piece) {
    for (int col = 0; col < kPanel; col += V::kWidth) {
      Layout layout;
      layout.panel = packed;
      layout.col = col;
      typename Layout::Header header;
      layout.read_header(header);
      layout.header = &header;
      for_each_block<Layout::kRecordBlocks>(depth, [&](Index b) SAMEBIT_INLINE_LAMBDA {
        typename V::U words[Expanded::kBytes / 4];
        SAMEBIT_UNROLL
        for (int t = 0; t < 8; ++t) words[t] = layout.codes(b, t);
        words[8] = V::bits(layout.scale(b));
        if constexpr (Class::kOffset) words[9] = V::bits(layout.offset(b));
        if constexpr (Class::kMultipliers) {
          words[9] = layout.multiplier(b, 0);
          words[10] = layout.multiplier(b, 1);
        }
        SAMEBIT_UNROLL
        for (int i = 0; i < Expanded::kBytes / 4; ++i) {
          V::store(piece + (b * Expanded::kBytes + 4 * i) * kPanel + 4 * col, words[i]);
        }
      });
    }
  }
};

}  // namespace samebit::cpu
