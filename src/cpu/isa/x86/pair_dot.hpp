// Integer dot products for x86 without VNNI, from vpmaddubsw and vpmaddwd. V provides them as
// multiply_bytes(unsigned, signed) and multiply_halves(a, b).
#pragma once

#include <immintrin.h>

#include "cpu/isa/x86/fold.hpp"
#include "cpu/kernels/layouts.hpp"
#include "cpu/kernels/round.hpp"
#include "cpu/kernels/table.hpp"

namespace samebit::cpu {

template <class V>
struct PairDot {
  using QuarterShapes = Shapes<0, 4, V::kWidth == kPanel ? 4 : 0, 0, 4>;

  /// vpmaddubsw leaves two int16 for each column, fed by the even and the odd pairs of codes.
  /// A "start" is what those two begin from, so that the weights' zero point cancels.
  struct Corrections {
    /// For 8, for 16, for 32 in each half block, and for 64 in each quarter.
    std::uint32_t starts[8][kBlocks];
    std::int32_t negative_size[kBlocks];
    std::int32_t chunk_negative_size;
    std::uint8_t sizes[kBlocks][kBlock];
    std::uint8_t signs[kBlocks][kBlock];
  };

  SAMEBIT_INLINE static void find_corrections(const ChunkCodes& chunk, Corrections& corrections,
                                              HalfSums& sums) {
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
    const auto [quarters0, quarters1] = fold_quarters(pairs);
    const __m256i quarters[] = {quarters0.low, quarters1.low, quarters0.high, quarters1.high};
    SAMEBIT_UNROLL
    for (int i = 0; i < 4; ++i)
      V::store(corrections.starts[4 + i], _mm256_mullo_epi16(quarters[i], _mm256_set1_epi16(-64)));
    const __m256i first = _mm256_add_epi16(quarters[0], quarters[1]);
    const __m256i second = _mm256_add_epi16(quarters[2], quarters[3]);
    const __m256i whole = _mm256_add_epi16(first, second);
    V::store(corrections.starts[0], _mm256_mullo_epi16(whole, _mm256_set1_epi16(-8)));
    V::store(corrections.starts[1], _mm256_mullo_epi16(whole, _mm256_set1_epi16(-16)));
    V::store(corrections.starts[2], _mm256_mullo_epi16(first, _mm256_set1_epi16(-32)));
    V::store(corrections.starts[3], _mm256_mullo_epi16(second, _mm256_set1_epi16(-32)));
    V::store(sums[0], _mm256_madd_epi16(first, _mm256_set1_epi16(1)));
    V::store(sums[1], _mm256_madd_epi16(second, _mm256_set1_epi16(1)));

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
    } else if constexpr (Codes::kZero == 64) {
      add_quarters(weights, inputs, b, dots);
    } else {
      find_half<0>(weights, inputs, b, dots);
      find_half<1>(weights, inputs, b, dots);
    }
  }

  template <int Side, class Layout, class Input, class I, int R, int C>
  SAMEBIT_INLINE static void find_half(const Layout (&weights)[C], Input* const (&inputs)[R],
                                       Index b, I (&dots)[R][C]) {
    static_assert(Layout::Codes::kReach <= 32, "an int16 cannot sum half a block of these codes");
    add_small<4 * Side, 4>(weights, inputs, b, dots);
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
    constexpr int kStored = Steps == 4 ? 32 : Codes::kZero == 16 ? 16 : 8;
    constexpr int kStart = Steps == 4 ? 2 + First / 4 : kStored / 16;
    const auto order = [](int step) SAMEBIT_INLINE_LAMBDA {
      return Steps == 8 ? Layout::step(step) : First + step;
    };
    // One row has registers to spare, and too little else to do while codes are being decoded.
    constexpr int kLead = R == 1 && !Layout::kOneRow ? 2 : 0;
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
              const auto start = V::template as<typename V::I16>(
                  V::splat_word(&inputs[r]->corrections.starts[kStart][b]));
              accumulate<std::uint16_t>(
                  sums[r][c], V::template as<U>(for_zero_point<kStored, Codes::kZero>(start)));
            }
          } else {
            accumulate<std::uint16_t>(sums[r][c], products[c]);
          }
        }
      }
    }
    SAMEBIT_UNROLL
    for (int i = 0; i < R * C; ++i)
      dots[i / C][i % C] += widen(sums[i / C][i % C], weights[i % C], b, First / 4);
  }

  /// Adds up each column's two int16, and applies the multiplier of that half block.
  template <class U, class Layout>
  SAMEBIT_INLINE static auto widen(U sums, const Layout& weights, Index b, int side) {
    if constexpr (Layout::Codes::kMultipliers)
      return V::multiply_halves(sums, weights.multiplier(b, side));
    return V::multiply_halves(sums, 0x00010001U + U{});
  }

  /// Of codes that reach 64, an int16 holds only two steps. Each row widens them at once.
  template <class Layout, class Input, class I, int R, int C>
  SAMEBIT_INLINE static void add_quarters(const Layout (&weights)[C], Input* const (&inputs)[R],
                                          Index b, I (&dots)[R][C]) {
    using U = typename V::U;
    SAMEBIT_UNROLL
    for (int quarter = 0; quarter < 4; ++quarter) {
      U codes[C][2];
      SAMEBIT_UNROLL
      for (int i = 0; i < 2 * C; ++i)
        codes[i / 2][i % 2] = V::in_order(weights[i / 2].codes(b, 2 * quarter + i % 2));
      SAMEBIT_UNROLL
      for (int r = 0; r < R; ++r) {
        U sums[C];
        const U first = V::splat_word(inputs[r]->codes[b] + 8 * quarter);
        SAMEBIT_UNROLL
        for (int c = 0; c < C; ++c) sums[c] = V::in_order(V::multiply_bytes(codes[c][0], first));
        const U start = V::splat_word(&inputs[r]->corrections.starts[4 + quarter][b]);
        SAMEBIT_UNROLL
        for (int c = 0; c < C; ++c) accumulate<std::uint16_t>(sums[c], start);
        const U second = V::splat_word(inputs[r]->codes[b] + 8 * quarter + 4);
        SAMEBIT_UNROLL
        for (int c = 0; c < C; ++c) {
          accumulate<std::uint16_t>(sums[c], V::multiply_bytes(codes[c][1], second));
          dots[r][c] = V::in_order(dots[r][c] + widen(sums[c], weights[c], b, quarter / 2));
        }
      }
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
