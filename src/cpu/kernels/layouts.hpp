// Decoding packed quantized weights, a vector of columns at a time.
//
// Packing has put the same word of every column's record side by side, so a format's word decoder
// takes its bit fields from many columns at once. A layout reads one chunk with it:
//   Codes          its compute class
//   read_header(h) whatever is worth decoding once for the chunk, to be kept in `header`
//   step(i)        the t that a block is best read at in its ith step
//   codes(b, t), scale(b, side), offset(b), multiplier(b, side), minimum(b, side)
//                  the format's, for block b
// A multiplier is in both int16 of each word, and a minimum is a float.
#pragma once

#include <type_traits>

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
  const U* early_words;

  [[nodiscard]] SAMEBIT_INLINE U word(Index i) const {
    return V::template load<U>(record + 4 * i * kPanel + 4 * col);
  }
  [[nodiscard]] SAMEBIT_INLINE F short_f16() const { return V::load_f16(short_field<2>()); }
  [[nodiscard]] SAMEBIT_INLINE U short_byte() const { return V::load_bytes(short_field<1>()); }

  [[nodiscard]] SAMEBIT_INLINE U early(Index i) const { return early_words[i]; }
  [[nodiscard]] SAMEBIT_INLINE U entry(const std::uint32_t* table, Index i, int side) const {
    return V::gather(table, reinterpret_cast<const std::byte*>(early_words + i) + 2 * side);
  }

  SAMEBIT_INLINE static F f16_in(U word, int i) {
    const U words[4] = {word};
    return V::template element<DType::f16>(words, i);
  }
  SAMEBIT_INLINE static U byte_in(U word, Index i) { return V::pick_bytes(word, 0x80808000U + i); }
  SAMEBIT_INLINE static U repeated(U word, Index i) { return V::pick_bytes(word, i * 0x01010101U); }
  SAMEBIT_INLINE static U times_halves(U word, std::uint32_t factors) {
    using Halves = typename V::U16;
    U spread = factors + U{};
    asm("" : "+" SAMEBIT_VECTOR(spread));  // Or the compiler would shift and add.
    return V::template as<U>(V::template as<Halves>(word) * V::template as<Halves>(spread));
  }
  SAMEBIT_INLINE static U multiplier_in(U word, Index i) {
    return V::template as<U>(V::template as<typename V::I16>(repeated(word, i)) >> 8);
  }
  SAMEBIT_INLINE static U nibbles(U word, Index high) { return V::nibbles(word, high); }

  SAMEBIT_INLINE static U values(auto codebook, U word) {
    return V::shuffle(table_of(codebook), V::kShuffleWraps ? word : nibbles(word, 0));
  }
  SAMEBIT_INLINE static U look_up(auto codebook, U word, int high) {
    return V::shuffle(table_of(codebook), nibbles(word, high));
  }

  SAMEBIT_INLINE static U to_fifth(U word, Index place) {
    const Index less = V::min(place, 4);  // So that one shift is by 0.
    return word >> (place - less) << (4 - less);
  }
  SAMEBIT_INLINE static U fifth_bits(U word, int t) {
    return V::where(repeated(word, t / 2), 0x08040201U << t % 2 * 4, 16);
  }
  SAMEBIT_INLINE static U moved_bit(U word, Index from, int to) {
    return V::where(word, 0x01010101U << from, 1 << to);
  }
  SAMEBIT_INLINE static F to_float(U word) {
    return V::to_float(V::template as<typename V::I>(word));
  }
  SAMEBIT_INLINE static F from_bits(U word) { return V::from_bits(word); }

 private:
  template <int... Values>
  SAMEBIT_INLINE static U table_of(Codebook<Values...> /*codebook*/) {
    static constexpr std::int8_t kValues[] = {Values + Zero...};
    return V::repeat(kValues);
  }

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

/// A block's factors are all that it has besides codes, in a word each: first the scale, and then
/// these, as far as its class has them.
template <class Class>
struct Factors {
  static constexpr int kSecond = 1;  ///< The offset, or the scale of the second half.
  static constexpr int kMultipliers = kSecond + (Class::kOffset || Class::kHalfScales);
  static constexpr int kMinimums = kMultipliers + 2 * Class::kMultipliers;
  static constexpr int kCount = kMinimums + 2 * Class::kMinimums;

  template <class V, class Format, class Block>
  SAMEBIT_INLINE static typename V::U decode(Block r, int i) {
    static_assert(
        Class::kOffset == requires { Format::offset(r); } &&
            Class::kMultipliers == requires { Format::multiplier(r, 0); } &&
            Class::kMinimums == requires { Format::minimum(r, 0); },
        "the decoder's functions must be those of its Scaling");
    if constexpr (Class::kMinimums) {
      if (i >= kMinimums) return V::bits(r.to_float(Format::minimum(r, i - kMinimums)));
    }
    if constexpr (Class::kMultipliers) {
      if (i >= kMultipliers) return Format::multiplier(r, i - kMultipliers);
    }
    if constexpr (Class::kOffset) {
      if (i == kSecond) return V::bits(Format::offset(r));
    }
    if constexpr (Class::kHalfScales) {
      return V::bits(Format::scale(r, i));
    } else {
      return V::bits(Format::scale(r));
    }
  }
};

/// The format of a block that has been decoded: eight words of codes, and then its factors.
template <class Class>
struct Decoded {
  using Record = RecordOf<kBlock, 8 + Factors<Class>::kCount>;
  using Codes = Class;
  static constexpr Description kDescription = {};

  SAMEBIT_INLINE static auto codes(auto r, int t) { return r.word(t); }
};

template <class Format>
constexpr int kEarlyWordsOf = 0;
template <class Format>
requires(Format::kEarlyWords > 0) constexpr int kEarlyWordsOf<Format> = Format::kEarlyWords;

/// The layout of a format's packed records.
template <class V, class Format>
struct Packed {
  using Codes = typename Format::Codes;
  using Record = typename Format::Record;
  using Block = Reader<V, Record, Codes::kZero>;
  using Places = Factors<Codes>;
  using F = typename V::F;
  using U = typename V::U;

  static constexpr bool kScalesFirst = Format::kDescription.scales_first;
  static constexpr bool kOutOfOrder = Format::kDescription.out_of_order;
  static constexpr bool kOneRow = Format::kDescription.one_row;
  static constexpr int kEarlyWords = kEarlyWordsOf<Format>;
  static constexpr int kUnrolled = Format::kDescription.unrolled < Record::kBlocks
                                       ? Format::kDescription.unrolled
                                       : Record::kBlocks;
  /// Cache lines for each block of a panel, rounded up.
  static constexpr int kBlockLines = (Record::kBytes * kPanel / Record::kBlocks + 63) / 64;

  static_assert(!(kScalesFirst || kEarlyWords > 0) || Record::kBlocks == kBlocks,
                "only a chunk has a header");

  struct Header {
    U factors[kScalesFirst ? kBlocks : 1][Places::kCount];
    U early[kEarlyWords + 1];  ///< Reading the last high half goes two bytes further.
  };

  const std::byte* panel;
  int col;
  const Header* header;
  mutable U odd_codes[4];

  SAMEBIT_INLINE void read_header(Header& unpacked) {
    header = &unpacked;
    if constexpr (kEarlyWords > 0) {
      _Pragma("GCC unroll 64") for (int i = 0; i < kEarlyWords; ++i) {
        unpacked.early[i] = Format::early(at(0), i);
      }
      // An index is cheaper to load than to take out of a vector.
      asm volatile("" : "+m"(unpacked.early));
    }
    if constexpr (kScalesFirst) {
      SAMEBIT_UNROLL
      for (int b = 0; b < kBlocks; ++b) {
        SAMEBIT_UNROLL
        for (int i = 0; i < Places::kCount; ++i) unpacked.factors[b][i] = decode_factor(b, i);
      }
    }
  }

  /// Most formats keep t and t + 4 in the two nibbles of a byte.
  SAMEBIT_INLINE static int step(int i) { return kOneRow ? i : i / 2 + i % 2 * 4; }

  /// An even step is asked for before the odd one after it, with which it may share a look-up.
  [[nodiscard]] SAMEBIT_INLINE U codes(Index b, int t) const {
    if constexpr (kEarlyWords > 0) {
      if (t % 2 == 1) return odd_codes[t / 2];
      odd_codes[t / 2] = Format::codes(at(b), t + 1);
    }
    return Format::codes(at(b), t);
  }
  [[nodiscard]] SAMEBIT_INLINE U factor(Index b, int i) const {
    return kScalesFirst ? header->factors[b][i] : decode_factor(b, i);
  }
  [[nodiscard]] SAMEBIT_INLINE F scale(Index b, int side = 0) const {
    return V::from_bits(factor(b, side));
  }
  [[nodiscard]] SAMEBIT_INLINE F offset(Index b) const {
    return V::from_bits(factor(b, Places::kSecond));
  }
  [[nodiscard]] SAMEBIT_INLINE U multiplier(Index b, int side) const {
    return factor(b, Places::kMultipliers + side);
  }
  [[nodiscard]] SAMEBIT_INLINE F minimum(Index b, int side) const {
    return V::from_bits(factor(b, Places::kMinimums + side));
  }

  /// For a layout whose dot products leave a tile's sums in an order of their own.
  template <class Sums>
  SAMEBIT_INLINE static void put_in_order(Sums& /*sums*/) {}

 private:
  [[nodiscard]] SAMEBIT_INLINE Block at(Index b) const {
    if constexpr (Record::kBlocks == kBlocks) return {panel, col, b, header->early};
    const Index j = b & (Record::kBlocks - 1);
    return {panel + (b - j) * (Record::kBytes * kPanel / Record::kBlocks), col, j, nullptr};
  }

  [[nodiscard]] SAMEBIT_INLINE U decode_factor(Index b, int i) const {
    if constexpr (std::is_same_v<Format, Decoded<Codes>>) {
      return at(b).word(8 + i);
    } else {
      return Places::template decode<V, Format>(at(b), i);
    }
  }
};

/// The class whose tiles for many rows also serve `Class`. A lesser zero point would cost
/// each row a shift of its correction.
template <class Class, int Least = Class::kHalves ? 32 : 8>
using WiderClass = std::conditional_t<(Class::kZero > 0 && Class::kZero < Least),
                                      CodeClass<2 * Least - 1, Least, Class::kScaling>, Class>;

/// What cancels the zero point `To`, unless that is 0, from what cancels `From`.
template <int From, int To, class T>
SAMEBIT_INLINE T for_zero_point(T start) {
  if constexpr (To > From) return start << __builtin_ctz(To / From);
  if constexpr (To < From && To > 0) return start >> __builtin_ctz(From / To);
  return start;
}

/// A chunk of any format in class `Class`, decoded once so that many tiles need not.
template <class V, class Class>
struct Expanded : Packed<V, Decoded<Class>> {
  /// FormatKernels::expand.
  template <class Layout>
  static void from(const std::byte* packed, int depth, std::byte* piece) {
    using U = typename V::U;
    constexpr int kWords = Decoded<Class>::Record::kWords;
    constexpr std::uint32_t kRaised = Class::kBytes ? 0 : Class::kZero - Layout::Codes::kZero;
    static_assert(Class::kBytes || Layout::Codes::kLargest + kRaised <= Class::kLargest,
                  "the codes do not fit the class that they are expanded to");
    SAMEBIT_LOOP
    for (int col = 0; col < kPanel; col += V::kWidth) {
      Layout layout;
      layout.panel = packed;
      layout.col = col;
      typename Layout::Header header;
      layout.read_header(header);
      for_each_block<Layout::kUnrolled>(depth, [&](Index b) SAMEBIT_INLINE_LAMBDA {
        U words[kWords];
        SAMEBIT_UNROLL
        for (int t = 0; t < 8; ++t) words[t] = layout.codes(b, t) + kRaised * 0x01010101U;
        SAMEBIT_UNROLL
        for (int i = 8; i < kWords; ++i) words[i] = layout.factor(b, i - 8);
        SAMEBIT_UNROLL
        for (int i = 0; i < kWords; ++i)
          V::store(piece + 4 * ((b * kWords + i) * kPanel + col), words[i]);
      });
    }
  }
};

}  // namespace samebit::cpu
