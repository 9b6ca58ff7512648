// What the i-quants share. Each stores indices into a table of grids.hpp, which its early words
// hold. An entry gives four or eight weights a rank each, in a nibble. The weight's sign joins that
// in the next bit up, and a Codebook turns the nibble into a code.
#pragma once

#include "formats/description.hpp"
#include "formats/grids.hpp"
#include "formats/record.hpp"

namespace samebit {

using Iq1Values = Codebook<-7, 1, 9, 0, -9, -1, 7, 0, 0, 0, 0, 0, 0, 0, 0, 0>;
using Iq2Values = Codebook<8, 25, 43, 0, -8, -25, -43, 0, 0, 0, 0, 0, 0, 0, 0, 0>;

/// Those of an entry of eight. With the top bits left clear, `values` takes either nibble unmasked.
SAMEBIT_CONSTANT uint32_t kSignBits = 0x44444444U;

/// Bytes `first` and `first + 2` of a word, each in 16 bits.
template <class W>
SAMEBIT_FN W two_bytes(W word, int first) {
  return word >> 8 * first & 0x00FF00FFU;
}

/// Completes four bytes of seven signs, so that each has an even number set.
template <class W>
SAMEBIT_FN W with_parity(W bytes) {
  const W pairs = bytes ^ bytes << 4;
  const W fours = pairs ^ pairs << 2;
  return bytes | ((fours ^ fours << 1) & 0x80808080U);
}

/// The bytes of signs that are in the low 28 bits of a word, seven at a time.
template <class W>
SAMEBIT_FN W signs_in_sevens(W word) {
  const W halves = (word & 0x3FFFU) | (word << 2 & 0x3FFF0000U);
  return with_parity(halves + (halves & 0x3F803F80U));
}

/// The multiplier 2S + 1, where the words from `first` on have a nibble S for each half block.
template <class R>
SAMEBIT_FN auto odd_multiplier(R r, int first, int side) {
  return r.multiplier_in(r.nibbles(r.word(first + (r.j >> 2)), side) << 1 | 0x01010101U, r.j & 3);
}

/// The 16 bits that block `j` has after the indices' low bytes, and perhaps more above them.
template <class R>
SAMEBIT_FN auto iq1_field(R r, Index j) {
  return r.word(8 + static_cast<int>(j >> 1)) >> 16 * (j & 1);
}

/// Step `t` of a block, from an entry of eight ranks and its byte of signs.
template <class R, class W>
SAMEBIT_FN auto iq2_codes(R r, W entry, W signs, int byte, int t) {
  // Each half of the word gets four of the signs, and a copy of them seven places up.
  const W spread = r.times_halves(r.repeated(signs, byte) & 0x00CC0033U, 0x00810204U);
  return r.values(Iq2Values{}, (entry | (spread & kSignBits)) >> t % 2 * 4);
}

/// Step `t` of a block, from entries of four ranks that are indexed by four early words.
template <class R, class Values, class W>
SAMEBIT_FN auto iq3_codes(R r, Values values, const SAMEBIT_ARGUMENT uint32_t* grid, W signs,
                          int t) {
  // Each nibble gets one of the signs, which adding carries up to its top.
  const W spread = (r.repeated(signs, t / 2) & 0x88442211U) + 0x00446677U;
  const W own = spread >> t % 2 * 4 & 0x08080808U;
  return r.values(values, r.entry(grid, 4 * r.j + t / 4 * 2 + t % 2, t / 2 % 2) | own);
}

/// Step `t`'s entry of eight ranks, if its block's indices are in two_bytes' order.
template <class R>
SAMEBIT_FN auto entry_of_eight(R r, const SAMEBIT_ARGUMENT uint32_t* grid, int t) {
  return r.entry(grid, 2 * r.j + t / 2 % 2, t / 4);
}

#ifdef SAMEBIT_HOST

/// The code of weight `i` of a block, from its entry of `Weights` ranks.
template <int Weights, class Values>
int grid_code(Values values, std::uint32_t entry, int i, int sign) {
  const auto rank = static_cast<int>(entry >> (i % 4 * 8 + i % Weights / 4 * 4) & 15);
  return value_in(values, rank + (Weights == 4 ? 8 : 4) * sign);
}

/// Sign `i` of eight, of which the low bits of `stored` have seven.
inline int even_sign(std::uint32_t stored, int i) {
  return i < 7 ? static_cast<int>(stored >> i & 1) : std::popcount(stored & 127) % 2;
}

consteval Description grid_format(const char* name, int gguf_type, std::uint32_t crc) {
  return {.name = name,
          .gguf_type = gguf_type,
          .check_crc = crc,
          .scales_first = true,
          .unrolled = 1,
          .one_row = true};
}

#endif

}  // namespace samebit
