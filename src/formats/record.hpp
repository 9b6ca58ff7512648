// The terms in which a format's file describes it, to the CPU and to GPUs alike.
//
// A quantized format is a struct with a Record, its Codes, and a word decoder. That is some
// functions of a reader `r`, which stands at block `r.j` of one record:
//   codes(r, t)           weights 4t to 4t + 3 of the block, one in each byte
//   scale(r)              unless the scale is the whole row's
//   offset(r)             with Scaling::offset
//   multiplier(r, side)   with Scaling::multipliers, for each half of the block
// On the CPU a word is a vector, with an element for each of several columns, and on a GPU it is
// one column's. Both have the usual operators, and both readers have:
//   word(i)                        the record's ith 32 bits, not counting its short field
//   short_f16(), short_byte()      its short field, as a float or in a word
//   f16_in(word, i)                either half of a word, as a float
//   byte_in(word, i)               one of its bytes
//   multiplier_in(word, i)         a signed byte, in the form that `multiplier` returns
//   nibbles(word, high)            the low nibble of each byte, or if `high` is 1 the high one
//   look_up(codebook, word, high)  the values that those stand for, in the form that `codes`
//   returns to_fifth(word, place)          the word, shifted so that bit `place` becomes bit 4
//   fifth_bits(word, t)            bits 4t to 4t + 3, each as bit 4 of a byte
//   to_float(word), from_bits(word)  a signed integer's value, and the float with these bits
#pragma once

#include "core/dialect.hpp"

namespace samebit {

/// A panel is the run of output columns whose weights are packed together.
SAMEBIT_CONSTANT int kPanel = 16;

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
  static_assert(Weights == 1 || Weights == kBlock || Weights == kChunk,
                "kernels take records of one weight, one block or one chunk");
};

/// What turns a block's codes into its weights.
enum class Scaling {
  plain,        ///< A scale.
  offset,       ///< A scale, and then an offset.
  multipliers,  ///< A signed byte for each half of the block, and then a scale.
  whole_row,    ///< The row's scale, which comes before its first record.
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
  static SAMEBIT_CONSTANT bool kOffset = Kind == Scaling::offset;
  static SAMEBIT_CONSTANT bool kMultipliers = Kind == Scaling::multipliers;
  static SAMEBIT_CONSTANT bool kWholeRow = Kind == Scaling::whole_row;
  /// The greatest magnitude of a code.
  static SAMEBIT_CONSTANT int kReach = Largest - Zero > Zero ? Largest - Zero : Zero;

  static_assert(kBytes ? Zero == 0 && !kMultipliers : kReach <= 32 && !kWholeRow,
                "kernels take signed bytes, or else codes within 32 of their zero point");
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

}  // namespace samebit
