// Integer dot products for x86 without VNNI, from vpmaddubsw and vpmaddwd. V provides them as
// multiply_bytes(unsigned, signed) and multiply_halves(a, b).
#pragma once

#include <immintrin.h>

#include "cpu/isa/x86/fold.hpp"
#include "cpu/kernels/layouts.hpp"
#include "cpu/kernels/round.hpp"

namespace samebit::cpu {

template <class V>
struct PairDot {
  /// vpmaddubsw leaves two int16 for each column, fed by the even and the odd pairs of codes.
  /// A "start" is what those two begin from, so that the weights' zero point cancels.
  struct Corrections {
    std::uint32_t starts[4][kBlocks];  ///< For 8, for 16, and for 32 in each half block.
    std::int32_t negative_size[kBlocks];
    std::int32_t chunk_negative_size;
    std::uint8_t sizes[kBlocks][kBlock];
    std::uint8_t signs[kBlocks][kBlock];
  };

  SAMEBIT_INLINE static void find_corrections(const ChunkCodes& chunk, Corrections& corrections,
                                              std::int32_t (&sums)[kBlocks]) {
    __m256i pairs[kBlocks];
    __m256i negative_pairs[kBlocks];
    SAMEBIT_UNROLL
    for (int b = 0; b < kBlocks; ++b) {
      const auto codes = V::template load<__m256i>(chunk[b]);
      const __m256i sizes = _mm256_abs_epi8(codes);
      const __m256i signs = _mm256_cmpgt_epi8(_mm256_setzero_si256(), codes);
      V::store(corrections.sizes[b], sizes);
      V::store(corrections.signs[b], signs);
      pairs[b] = _mm256_maddubs_epi16(_mm256_set1_epi8(1), codes);
      negative_pairs[b] = _mm256_maddubs_epi16(sizes, signs);
    }
    const auto [first, second] = fold_pairs(pairs);
    const __m256i whole = _mm256_add_epi16(first, second);
    V::store(corrections.starts[0], _mm256_mullo_epi16(whole, _mm256_set1_epi16(-8)));
    V::store(corrections.starts[1], _mm256_mullo_epi16(whole, _mm256_set1_epi16(-16)));
    V::store(corrections.starts[2], _mm256_mullo_epi16(first, _mm256_set1_epi16(-32)));
    V::store(corrections.starts[3], _mm256_mullo_epi16(second, _mm256_set1_epi16(-32)));
    V::store(sums, _mm256_madd_epi16(whole, _mm256_set1_epi16(1)));

    const auto [low, high] = fold_pairs(negative_pairs);
    V::store(corrections.negative_size,
             _mm256_madd_epi16(_mm256_add_epi16(low, high), _mm256_set1_epi16(-1)));
    corrections.chunk_negative_size = 0;
    for (const std::int32_t size : corrections.negative_size)
      corrections.chunk_negative_size += size;
  }

  template <class Layout, class Input, class I, int R, int C>
  SAMEBIT_INLINE static void add_block(const Layout (&weights)[C], Input* const (&inputs)[R],
                                       Index b, I (&dots)[R][C]) {
    using Codes = typename Layout::Codes;
    if constexpr (Codes::kBytes) {
      add_signed(weights, inputs, b, dots);
    } else if constexpr (Codes::kReach <= 16 && !Codes::kMultipliers) {
      add_small<0, 8>(weights, inputs, b, dots);
    } else {
      static_assert(Codes::kMultipliers || Codes::kZero == 0,
                    "it has no such half-block correction");
      add_small<0, 4>(weights, inputs, b, dots);
      add_small<4, 4>(weights, inputs, b, dots);
    }
  }

 private:
  /// Adds with wraparound, in place and in the order written. g++ would add moves, and spill.
  template <class Element, class T>
  SAMEBIT_INLINE static void accumulate(T& sum, T term) {
    T copy = sum;  // An array that is itself the operand may stay on the stack.
    if constexpr (sizeof(Element) == 2) asm volatile("vpaddw %1, %0, %0" : "+v"(copy) : "v"(term));
    if constexpr (sizeof(Element) == 4) asm volatile("vpaddd %1, %0, %0" : "+v"(copy) : "v"(term));
    sum = copy;
  }

  /// `Steps` steps of small codes, summed in int16. Only the final sum has to fit, and 16 products
  /// of 16 by 127 do, as do 8 of 32 by 127.
  template <int First, int Steps, class Layout, class Input, class I, int R, int C>
  SAMEBIT_INLINE static void add_small(const Layout (&weights)[C], Input* const (&inputs)[R],
                                       Index b, I (&dots)[R][C]) {
    using Codes = typename Layout::Codes;
    using U = typename V::U;
    constexpr int kStart = Codes::kZero == 8 ? 0 : Codes::kZero == 16 ? 1 : 2 + First / 4;
    // Both nibbles of a byte together.
    const auto order = [](int step) SAMEBIT_INLINE_LAMBDA {
      return Steps == 8 ? step / 2 + step % 2 * 4 : First + step;
    };
    // One row has registers to spare, and too little else to do while codes are being decoded.
    constexpr int kLead = R == 1 ? 2 : 0;
    U decoded[Steps][C];
    const auto decode = [&](int step) SAMEBIT_INLINE_LAMBDA {
      SAMEBIT_UNROLL
      for (int c = 0; c < C; ++c) decoded[step][c] = V::in_order(weights[c].codes(b, order(step)));
    };
    SAMEBIT_UNROLL
    for (int step = 0; step < kLead; ++step) decode(step);
    U sums[R][C];
    SAMEBIT_UNROLL
    for (int step = 0; step < Steps; ++step) {
      const int t = order(step);
      if (step + kLead < Steps) decode(step + kLead);
      const U(&codes)[C] = decoded[step];
      SAMEBIT_UNROLL
      for (int r = 0; r < R; ++r) {
        const U input = V::splat_word(inputs[r]->codes[b] + 4 * t);
        U products[C];
        SAMEBIT_UNROLL
        for (int c = 0; c < C; ++c) products[c] = V::in_order(V::multiply_bytes(codes[c], input));
        SAMEBIT_UNROLL
        for (int c = 0; c < C; ++c) {
          if (step == 0) {
            sums[r][c] = products[c];
            if constexpr (Codes::kZero != 0) {
              accumulate<std::uint16_t>(sums[r][c],
                                        V::splat_word(&inputs[r]->corrections.starts[kStart][b]));
            }
          } else {
            accumulate<std::uint16_t>(sums[r][c], products[c]);
          }
        }
      }
    }
    SAMEBIT_UNROLL
    for (int i = 0; i < R * C; ++i) {
      U multiplier = 0x00010001U + U{};
      if constexpr (Codes::kMultipliers) multiplier = weights[i % C].multiplier(b, First / 4);
      dots[i / C][i % C] += V::multiply_halves(sums[i / C][i % C], multiplier);
    }
  }

  /// Full bytes would saturate int16 unless one side is a magnitude, so the input's sign moves to
  /// the weight. Flipping w's bits gives -w - 1, which unlike -w exists for -128, and runs on more
  /// ports than vpsignb. Adding the sizes of the negative inputs makes up for the -1.
  template <class Layout, class Input, class I, int R, int C>
  SAMEBIT_INLINE static void add_signed(const Layout (&weights)[C], Input* const (&inputs)[R],
                                        Index b, I (&dots)[R][C]) {
    using U = typename V::U;
    constexpr bool kOneDot = Layout::Codes::kWholeRow;  // For all blocks together.
    if (!kOneDot || b == 0) {
      SAMEBIT_UNROLL
      for (int i = 0; i < R * C; ++i) {
        const Corrections& corrections = inputs[i / C]->corrections;
        dots[i / C][i % C] += V::template as<I>(V::splat_word(
            kOneDot ? &corrections.chunk_negative_size : &corrections.negative_size[b]));
      }
    }
    SAMEBIT_UNROLL
    for (int step = 0; step < 8; ++step) {
      const int t = step / 2 + step % 2 * 4;
      U codes[C];
      SAMEBIT_UNROLL
      for (int c = 0; c < C; ++c) codes[c] = weights[c].codes(b, t);
      SAMEBIT_UNROLL
      for (int r = 0; r < R; ++r) {
        const U sizes = V::splat_word(inputs[r]->corrections.sizes[b] + 4 * t);
        const U signs = V::splat_word(inputs[r]->corrections.signs[b] + 4 * t);
        SAMEBIT_UNROLL
        for (int c = 0; c < C; ++c) {
          const U products = V::multiply_bytes(sizes, codes[c] ^ signs);
          const I term = V::multiply_halves(products, 0x00010001U + U{});
          if (V::kWidth > 8 && !kOneDot && step == 0) {
            dots[r][c] = V::in_order(dots[r][c] + term);  // Not in place: a row shares its start.
          } else {
            accumulate<std::uint32_t>(dots[r][c], term);
          }
        }
      }
    }
  }
};

}  // namespace samebit::cpu
