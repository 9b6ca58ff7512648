// The terms in which a format's file describes it, to the CPU and to GPUs alike.
//
// A quantized format is a struct with a Record, its Codes, and a word decoder. That is some
// functions of a reader `r`, which stands at block `r.j` of one record:
//   codes(r, t)           weights 4t to 4t + 3 of the block, one in each byte
//   scale(r)              unless the scale is the whole row's; with Scaling::halves, scale(r, side)
//   offset(r)             with Scaling::offset or minimums
//   multiplier(r, side)   with Scaling::multipliers or minimums, for each half of the block
//   minimum(r, side)      with Scaling::minimums, in a word
//   early(r, i)           if it has kEarlyWords: the ith of the words that the CPU works out for a
//                         whole record before any codes. It may not use `r.j`.
// On the CPU a word is a vector, with an element for each of several columns, and on a GPU it is
// one column's. Both have the usual operators, and both readers have:
//   word(i)                        the record's ith 32 bits, not counting its short field
//   short_f16(), short_byte()      its short field, as a float or in a word
//   early(i)                       the format's
//   entry(table, i, side)          the table's word whose index is in that half of early(i)
//   f16_in(word, i)                either half of a word, as a float
//   byte_in(word, i)               one of its bytes
//   repeated(word, i)              that byte, in all four
//   times_halves(word, factors)    each half times that half of a constant, modulo 2^16
//   multiplier_in(word, i)         a signed byte, in the form that `multiplier` returns
//   nibbles(word, high)            the low nibble of each byte, or if `high` is 1 the high one
//   values(codebook, word)         what the low nibbles stand for, in the form that `codes`
//                                  returns. No byte may have its top bit set.
//   look_up(codebook, word, high)  the same for either nibble of any bytes
//   to_fifth(word, place)          the word, shifted so that bit `place` becomes bit 4
//   fifth_bits(word, t)            bits 4t to 4t + 3, each as bit 4 of a byte
//   moved_bit(word, from, to)      bit `from` of each byte, alone and as its bit `to`
//   to_float(word), from_bits(word)  a signed integer's value, and the float with these bits
#pragma once

#include "core/dialect.hpp"

namespace samebit {

/// A panel is the run of output columns whose weights are packed together.
SAMEBIT_CONSTANT int kPanel = 16;

/// The element type of 8-bit floats, which only weights can have.
SAMEBIT_CONSTANT DType kE4m3 = static_cast<DType>(3);

/// What GGUF calls a block. It is made of 32-bit words, and at most one shorter field, which comes
/// before them or after them.
template <int Weights, int Words, int BytesBefore = 0, int BytesAfter = 0>
struct RecordOf {
  static SAMEBIT_CONSTANT int kWeights = Weights;
  static SAMEBIT_CONSTANT int kBlocks = Weights / kBlock;  ///< 0 for a float.
  static SAMEBIT_CONSTANT int kWords = Words;
  static SAMEBIT_CONSTANT int kWordsAt = BytesBefore;
  static SAMEBIT_CONSTANT int kShortBytes = BytesBefore + BytesAfter;
  static SAMEBIT_CONSTANT int kBytes = 4 * Words + kShortBytes;

  static_assert((BytesBefore == 0 || BytesAfter == 0) && kShortBytes <= 2,
                "a record has one short field at most, of one or two bytes");
  static_assert(Weights == 1 || (Weights % kBlock == 0 && kChunk % Weights == 0),
                "kernels take records of one weight, or of whole blocks that divide a chunk");
};

/// What turns a block's codes into its weights.
enum class Scaling {
  plain,        ///< A scale.
  offset,       ///< A scale, and then an offset.
  multipliers,  ///< A signed byte for each half of the block, and then a scale.
  whole_row,    ///< The row's scale, which comes before its first record.
  minimums,     ///< Multipliers, a scale, and then an offset times a small integer for each half.
  halves,       ///< A scale for each half of the block.
};

SAMEBIT_CONSTANT int kSigned = 255;

/// A compute class: all that a dot product needs to know of a format. A weight's code is a byte
/// from 0 to `Largest`, less `Zero`; or, if `Largest` is kSigned, a signed byte.
template <int Largest, int Zero, Scaling Kind = Scaling::plain>
struct CodeClass {
  static SAMEBIT_CONSTANT int kLargest = Largest;
  static SAMEBIT_CONSTANT int kZero = Zero;
  static SAMEBIT_CONSTANT Scaling kScaling = Kind;
  static SAMEBIT_CONSTANT bool kBytes = Largest == kSigned;
  static SAMEBIT_CONSTANT bool kMinimums = Kind == Scaling::minimums;
  static SAMEBIT_CONSTANT bool kOffset = Kind == Scaling::offset || kMinimums;
  static SAMEBIT_CONSTANT bool kMultipliers = Kind == Scaling::multipliers || kMinimums;
  static SAMEBIT_CONSTANT bool kHalfScales = Kind == Scaling::halves;
  /// Whether each half of a block needs a dot product of its own.
  static SAMEBIT_CONSTANT bool kHalves = kMultipliers || kHalfScales;
  static SAMEBIT_CONSTANT bool kWholeRow = Kind == Scaling::whole_row;
  /// The greatest magnitude of a code.
  static SAMEBIT_CONSTANT int kReach = Largest - Zero > Zero ? Largest - Zero : Zero;

  static_assert(kBytes ? Zero == 0 && !kHalves : Largest < 128 && kReach <= 64 && !kWholeRow,
                "kernels take signed bytes, or else codes within 64 of their zero point");
  static_assert((Zero & (Zero - 1)) == 0, "a zero point must be 0 or a power of two");
  static_assert(!kMinimums || (Zero == 0 && Largest < 8),
                "GPUs keep a code times a multiplier of up to 15 in a signed byte");
};

/// The values that 4-bit codes stand for.
template <int... Values>
struct Codebook {
  static_assert(sizeof...(Values) == 16, "a codebook has a value for each nibble");
};

/// Step `t` of a block that is in four words from `first` on: the low nibbles, then the high ones.
template <class R>
SAMEBIT_FN auto block_nibbles(R r, int first, int t) {
  return r.nibbles(r.word(first + t % 4), t / 4);
}

/// Step `t` of a block whose codes are two bits each, in eight words for each four blocks.
template <class R>
SAMEBIT_FN auto two_bit_codes(R r, int first, int t) {
  return r.word(first + 8 * (r.j >> 2) + t) >> 2 * (r.j & 3) & 0x03030303U;
}

}  // namespace samebit
