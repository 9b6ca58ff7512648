// Integer dot products for x86 with VNNI. V provides vpdpbusd, which adds four products of an
// unsigned and a signed byte to each word, as add_quads(sum, unsigned, signed). If a vector is a
// whole panel, `signed` may also be the address of four bytes for every word.
#pragma once

#include <immintrin.h>

#include "cpu/isa/x86/fold.hpp"
#include "cpu/kernels/layouts.hpp"
#include "cpu/kernels/round.hpp"

namespace samebit::cpu {

template <class V>
struct QuadDot {
  /// A "start" is what a sum begins from, so that the weights' zero point cancels.
  struct Corrections {
    std::int32_t starts[5][kBlocks];  ///< For 8, for 16, for 128, and for 32 in each half block.
    std::int32_t chunk_start;         ///< For 128, in all blocks together.
  };

  SAMEBIT_INLINE static void find_corrections(const ChunkCodes& codes, Corrections& corrections,
                                              HalfSums& sums) {
    __m256i pairs[kBlocks];
    SAMEBIT_UNROLL
    for (int b = 0; b < kBlocks; ++b) {
      pairs[b] = _mm256_maddubs_epi16(_mm256_set1_epi8(1), V::template load<__m256i>(codes[b]));
    }
    const auto times = [](__m256i sums_of_pairs, short factor) SAMEBIT_INLINE_LAMBDA {
      return _mm256_madd_epi16(sums_of_pairs, _mm256_set1_epi16(factor));
    };
    const auto [first, second] = fold_pairs(pairs);
    const __m256i whole = _mm256_add_epi16(first, second);
    V::store(corrections.starts[0], times(whole, -8));
    V::store(corrections.starts[1], times(whole, -16));
    V::store(corrections.starts[2], times(whole, -128));
    V::store(corrections.starts[3], times(first, -32));
    V::store(corrections.starts[4], times(second, -32));
    V::store(sums[0], times(first, 1));
    V::store(sums[1], times(second, 1));
    corrections.chunk_start = 0;
    for (const std::int32_t start : corrections.starts[2]) corrections.chunk_start += start;
  }

  /// Each row is finished as soon as it can be, so that its float steps overlap the others' dots.
  template <class Layout, class Input, class I, int R, int C, class Done>
  SAMEBIT_INLINE static void add_block(const Layout (&weights)[C], Input* const (&inputs)[R],
                                       Index b, I (&dots)[R][C], const Done& done) {
    if constexpr (Layout::Codes::kMultipliers) {
      add_halves(weights, inputs, b, done);
    } else {
      add_steps<0, 8>(weights, inputs, b, dots, [&](int r) SAMEBIT_INLINE_LAMBDA {
        SAMEBIT_UNROLL
        for (int c = 0; c < C; ++c) V::compute_now(done(r, c));
      });
    }
  }

  template <int Side, class Layout, class Input, class I, int R, int C>
  SAMEBIT_INLINE static void find_half(const Layout (&weights)[C], Input* const (&inputs)[R],
                                       Index b, I (&dots)[R][C]) {
    add_steps<4 * Side, 4>(weights, inputs, b, dots, [](int /*r*/) SAMEBIT_INLINE_LAMBDA {});
  }

 private:
  /// Each half block needs sums of its own, which can pass int16. They are multiplied as floats,
  /// which hold every step exactly. A zero may come out negative, but a chunk's sum loses that
  /// sign.
  template <class Layout, class Input, int R, int C, class Done>
  SAMEBIT_INLINE static void add_halves(const Layout (&weights)[C], Input* const (&inputs)[R],
                                        Index b, const Done& done) {
    using F = typename V::F;
    using I = typename V::I;
    // Sixteen registers have room for the sums of one vector of columns.
    constexpr int kTogether = V::kWidth == 8 ? 1 : C;
    SAMEBIT_UNROLL
    for (int first = 0; first < C; first += kTogether) {
      asm volatile("" ::: "memory");  // Or the inputs are kept for the next vector, and spilled.
      Layout some[kTogether];
      SAMEBIT_UNROLL
      for (int c = 0; c < kTogether; ++c) some[c] = weights[first + c];
      const auto multiplier = [&](int c, int half) SAMEBIT_INLINE_LAMBDA {
        return V::to_float(V::template as<I>(some[c].multiplier(b, half)) >> 16);
      };
      I halves[2][R][kTogether] = {};
      F lows[R][kTogether];
      add_steps<0, 4>(some, inputs, b, halves[0], [&](int r) SAMEBIT_INLINE_LAMBDA {
        SAMEBIT_UNROLL
        for (int c = 0; c < kTogether; ++c)
          lows[r][c] = V::in_order(V::to_float(halves[0][r][c]) * multiplier(c, 0));
      });
      add_steps<4, 4>(some, inputs, b, halves[1], [&](int r) SAMEBIT_INLINE_LAMBDA {
        SAMEBIT_UNROLL
        for (int c = 0; c < kTogether; ++c) {
          const F dot = V::fma(V::to_float(halves[1][r][c]), multiplier(c, 1), lows[r][c]);
          V::compute_now(done(r, first + c, dot));
        }
      });
    }
  }

  /// Calls `after(r)` once row r has had its last step.
  template <int First, int Steps, class Layout, class Input, class I, int R, int C, class After>
  SAMEBIT_INLINE static void add_steps(const Layout (&weights)[C], Input* const (&inputs)[R],
                                       Index b, I (&sums)[R][C], const After& after) {
    using Codes = typename Layout::Codes;
    using U = typename V::U;
    // Flipping the top bit of a signed code adds 128.
    constexpr bool kFlip = Codes::kBytes;
    constexpr int kZero = kFlip ? 128 : Codes::kZero;
    constexpr int kStored = Steps == 4 ? 32 : kZero <= 8 ? 8 : kZero == 16 ? 16 : 128;
    constexpr int kStart = Steps == 4 ? 3 + First / 4 : kStored == 128 ? 2 : kStored / 16;
    if (Codes::kWholeRow ? b == 0 : kZero != 0) {
      SAMEBIT_UNROLL
      for (int i = 0; i < R * C; ++i) {
        const Corrections& corrections = inputs[i / C]->corrections;
        sums[i / C][i % C] = for_zero_point<kStored, kZero>(V::template as<I>(V::splat_word(
            Codes::kWholeRow ? &corrections.chunk_start : &corrections.starts[kStart][b])));
      }
    }
    // Constant offsets from one address spare a register for each row.
    const std::int8_t* const block = V::hidden(inputs[0]->codes[b] + 0);
    // Sixteen registers have no room for the float steps while codes are still in use.
    constexpr bool kEarly = V::kWidth > 8;
    SAMEBIT_UNROLL
    for (int step = 0; step < Steps; ++step) {
      const int t = Steps == 8 ? Layout::step(step) : First + step;
      U codes[C];
      SAMEBIT_UNROLL
      for (int c = 0; c < C; ++c) codes[c] = weights[c].codes(b, t) ^ (kFlip ? 0x80808080U : 0);
      SAMEBIT_UNROLL
      for (int r = 0; r < R; ++r) {
        const std::int8_t* input = block + r * kInputBytes + 4 * t;
        if constexpr (C == 1 && V::kWidth == kPanel) {
          sums[r][0] = V::add_quads(sums[r][0], codes[0], input);
        } else {
          const U spread = V::splat_word(input);
          SAMEBIT_UNROLL
          for (int c = 0; c < C; ++c) sums[r][c] = V::add_quads(sums[r][c], codes[c], spread);
        }
        if (kEarly && step == Steps - 1) after(r);
      }
    }
    if constexpr (!kEarly) {
      SAMEBIT_UNROLL
      for (int r = 0; r < R; ++r) after(r);
    }
  }
};

}  // namespace samebit::cpu
