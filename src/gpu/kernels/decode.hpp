// Decoding packed quantized weights, with each format's word decoder.
#pragma once

#include "formats/list.hpp"
#include "gpu/kernels/primitives.hpp"

namespace samebit::gpu::kernels {

/// One block of one column.
struct Decoded {
  uint32_t codes[8];  ///< Signed bytes, in order.
  float scale;        ///< 0 if it is the whole row's, which is `row_scale`.
  /// The bits of the offset or of the second half's scale, or a signed byte to multiply each 16
  /// codes by.
  uint32_t extra;
  /// With Scaling::minimums, a byte for each half. The multipliers are then part of the codes.
  uint32_t minimums;
};

SAMEBIT_FN int signed_byte(uint32_t word, int which) {
  return static_cast<int8_t>(word >> 8 * which);
}

/// Four codes that have no zero point left to take away.
struct SignedCodes {
  uint32_t word;
};

/// The reader that formats/record.hpp describes, for one of `Count` neighbouring columns. Each load
/// takes them all, and the compiler keeps it for the others.
template <class F, int Count>
struct Reader {
  using Record = typename F::Record;

  Address record;
  int first;  ///< The first column's place in its panel.
  int column;
  int j;

  template <class T>
  [[nodiscard]] SAMEBIT_FN uint32_t field(int word) const {
    const Address address = record + sizeof(T) * first + 4 * word * kPanel;
    return load_constant<Vector<T, Count>>(address).at[column];
  }

  [[nodiscard]] SAMEBIT_FN uint32_t word(int i) const { return field<uint32_t>(i); }
  [[nodiscard]] SAMEBIT_FN uint32_t short_byte() const { return field<uint8_t>(Record::kWords); }
  [[nodiscard]] SAMEBIT_FN float short_f16() const {
    return widen_f16(field<uint16_t>(Record::kWords));
  }
  [[nodiscard]] SAMEBIT_FN uint32_t early(int i) const { return F::early(*this, i); }
  [[nodiscard]] SAMEBIT_FN uint32_t entry(const SAMEBIT_ARGUMENT uint32_t* table, int i,
                                          int side) const {
    return table[early(i) >> 16 * side & 0xFFFFU];
  }

  SAMEBIT_FN static float f16_in(uint32_t word, int i) { return widen_f16(word >> 16 * i); }
  SAMEBIT_FN static uint32_t byte_in(uint32_t word, int i) { return word >> 8 * i & 0xFFU; }
  SAMEBIT_FN static uint32_t repeated(uint32_t word, int i) {
    return byte_in(word, i) * 0x01010101U;
  }
  SAMEBIT_FN static uint32_t times_halves(uint32_t word, uint32_t factors) {
    return (word * factors & 0xFFFFU) | (word & 0xFFFF0000U) * (factors >> 16);
  }
  SAMEBIT_FN static uint32_t multiplier_in(uint32_t word, int i) { return byte_in(word, i); }
  SAMEBIT_FN static uint32_t nibbles(uint32_t word, int high) {
    return word >> 4 * high & 0x0F0F0F0FU;
  }
  template <int... Values>
  SAMEBIT_FN static SignedCodes look_up(Codebook<Values...> /*codebook*/, uint32_t word, int high) {
    return {kernels::look_up<Values...>(word).at[high]};
  }
  template <class Values>
  SAMEBIT_FN static SignedCodes values(Values codebook, uint32_t word) {
    return look_up(codebook, word, 0);
  }
  SAMEBIT_FN static uint32_t to_fifth(uint32_t word, int place) { return word >> place << 4; }
  SAMEBIT_FN static uint32_t moved_bit(uint32_t word, int from, int to) {
    return (word >> from & 0x01010101U) << to;
  }
  /// The product has a copy of each of the four bits above its own nibble.
  SAMEBIT_FN static uint32_t fifth_bits(uint32_t word, int t) {
    return (word >> 4 * t & 15) * 0x02040810U & 0x10101010U;
  }
  SAMEBIT_FN static float to_float(uint32_t word) {
    return static_cast<float>(static_cast<int>(word));
  }
  SAMEBIT_FN static float from_bits(uint32_t word) { return float_of(word); }
};

/// Decodes block `b` of a piece in any format, for `Count` columns.
template <int Count>
struct Decoder {
  Address piece;
  int b;
  int first;
  SAMEBIT_THREAD Decoded* out;

  template <Format Name, class F>
  SAMEBIT_FN void operator()(Row<Name, F> /*row*/) const {
    using Record = typename F::Record;
    if constexpr (Record::kBlocks > 0) {
      using Codes = typename F::Codes;
      static_assert(Record::kBytes * kPanel * kChunkBlocks / Record::kBlocks <= kMostPieceBytes,
                    "a warp could not fetch a whole piece");
      const int j = Record::kBlocks == kChunkBlocks ? b : b & (Record::kBlocks - 1);
      Reader<F, Count> r = {piece + (b - j) * (Record::kBytes * kPanel / Record::kBlocks), first, 0,
                            j};
      // A word at a time, since all of them at once may not fit in registers.
      SAMEBIT_UNROLLED
      for (int t = 0; t < 8; ++t) {
        SAMEBIT_UNROLLED
        for (r.column = 0; r.column < Count; ++r.column)
          out[r.column].codes[t] = centred(F::codes(r, t), Codes::kZero);
      }
      SAMEBIT_UNROLLED
      for (r.column = 0; r.column < Count; ++r.column) {
        SAMEBIT_THREAD Decoded& one = out[r.column];
        if constexpr (Codes::kHalfScales) {
          one.scale = F::scale(r, 0);
          one.extra = bits_of(F::scale(r, 1));
        } else if constexpr (!Codes::kWholeRow) {
          one.scale = F::scale(r);
        }
        if constexpr (Codes::kOffset) one.extra = bits_of(F::offset(r));
        if constexpr (Codes::kMinimums) {
          one.minimums = F::minimum(r, 0) | F::minimum(r, 1) << 8;
          SAMEBIT_UNROLLED
          for (int t = 0; t < 8; ++t) one.codes[t] *= F::multiplier(r, t / 4);
        } else if constexpr (Codes::kMultipliers) {
          one.extra = F::multiplier(r, 0) | F::multiplier(r, 1) << 8;
        }
      }
    }
  }

  /// Subtracts `zero` from each byte. If that is not 0, they are below 128.
  SAMEBIT_FN static uint32_t centred(uint32_t codes, uint32_t zero) {
    return zero == 0 ? codes : (codes + (128 - zero) * 0x01010101U) ^ 0x80808080U;
  }
  SAMEBIT_FN static uint32_t centred(SignedCodes codes, uint32_t /*zero*/) { return codes.word; }
};

/// A lane's own number, by way of a shuffle. Before a loop, the compiler would otherwise work out
/// all that each format derives from it, and run out of registers.
SAMEBIT_FN int anew(int lane) {
  return static_cast<int>(shuffle(static_cast<uint32_t>(lane), lane)) & (kWarp - 1);
}

/// Block `b` of a piece, for `Count` of its columns from `first`, which is a multiple of that.
/// With four, words take 16-byte loads, and a warp decodes a whole piece.
template <int Count>
SAMEBIT_FN void decode(Format format, Address piece, int b, int first,
                       SAMEBIT_THREAD Decoded (&out)[Count]) {
  SAMEBIT_UNROLLED
  for (int c = 0; c < Count; ++c) out[c] = {};
  visit_format(format, Decoder<Count>{piece, b, first, out});
}

}  // namespace samebit::gpu::kernels
