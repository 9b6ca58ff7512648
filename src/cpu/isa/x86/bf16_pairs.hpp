// PairKernels, from AVX-512's vdpbf16ps.
//
// That instruction is two fused multiply-adds, of the high halves of two words and then of the low
// ones, but it flushes subnormals. A bf16 of 2^-56 or more is a multiple of 2^-63, so products of
// such values, and their rounded sums, are multiples of 2^-126: none is subnormal. Each chunk of a
// row or a panel notes whether it has a smaller value, and tiles then take plain multiply-adds.
#pragma once

#include <immintrin.h>

#include "cpu/kernels/table.hpp"

namespace samebit::cpu {

template <class V>
class Bf16Pairs {
  using F = typename V::F;
  using U = typename V::U;
  using U16 = typename V::U16;

 public:
  template <int R, int C>
  using Prefetching = Prefetcher<V, C, kChunk / 8, false>;
  template <int R, int C>
  static constexpr int kTogether = 1;

  /// As FloatTile asks.
  template <int R, int C>
  SAMEBIT_INLINE static void chunk(const Tile& tile, const std::byte* x, const std::byte* w,
                                   Prefetching<R, C>& prefetcher, F (&parts)[1][R][C]) {
    F(&part)[R][C] = parts[0];
    const Index panel_stride = tile.w.panel_stride;
    const int words = (tile.depth + 1) / 2;
    std::byte tiny = {};
    SAMEBIT_UNROLL
    for (int r = 0; r < R; ++r) tiny = either(tiny, x[r * kInputBytes + kRowNote]);
    SAMEBIT_UNROLL
    for (int c = 0; c < C; ++c) tiny = either(tiny, w[c * panel_stride + words * 64]);

    const auto step = [&](const auto& read, const auto& add) SAMEBIT_INLINE_LAMBDA {
      U weights[C];
      SAMEBIT_UNROLL
      for (int c = 0; c < C; ++c) weights[c] = read(V::template load<U>(w + c * panel_stride));
      SAMEBIT_UNROLL
      for (int r = 0; r < R; ++r) {
        const U input = read(V::splat_word(x + r * kInputBytes));
        SAMEBIT_UNROLL
        for (int c = 0; c < C; ++c) add(part[r][c], input, weights[c]);
      }
    };
    int left = words;
    for (; left >= 4 && tiny == std::byte{}; left -= 4) {
      prefetcher.template fetch<4>();
      prefetcher.advance();
      SAMEBIT_UNROLL
      for (int i = 0; i < 4; ++i, x += 4, w = V::hidden(w + 64)) {
        step([](U pair) SAMEBIT_INLINE_LAMBDA { return pair; },
             [](F& sum, U a, U b) SAMEBIT_INLINE_LAMBDA {
               asm volatile("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
             });
      }
    }
    SAMEBIT_LOOP
    for (int k = 0; k < 2 * left; x += k % 2 * 4, w += k % 2 * 64, ++k) {
      step([&](U pair) SAMEBIT_INLINE_LAMBDA { return pair << k % 2 * 16 & 0xFFFF0000U; },
           [](F& sum, U a, U b)
               SAMEBIT_INLINE_LAMBDA { V::add_product(sum, V::from_bits(a), V::from_bits(b)); });
    }
  }

  static void pair_row(std::byte* row, int depth) {
    // Word i takes the high halves of floats 2i and 2i + 1.
    const __m512i places = V::raw(V::numbers() * 0x00040004U + 0x00010003U);
    Least least;
    for (int k = 0; k < depth; k += 2 * kPanel) {
      const auto there = static_cast<std::uint32_t>((1ULL << V::min(depth - k, 2 * kPanel)) - 1);
      const __m512i low = _mm512_maskz_loadu_epi32(there, row + 4 * k);
      const __m512i high = _mm512_maskz_loadu_epi32(there >> 16, row + 4 * k + 64);
      least.store(row + 2 * k, V::template as<U>(_mm512_permutex2var_epi16(low, places, high)));
    }
    least.note(row + kRowNote);
  }

  template <DType T>
  static void pair_panel(const std::byte* panel, int depth, std::byte* piece) {
    constexpr int kLine = kPanel * V::template kSize<T>;
    const auto line = [&](int k) SAMEBIT_INLINE_LAMBDA {
      return V::bits(V::template load_floats<T>(panel + k * kLine));
    };
    const __m512i places = V::raw(V::numbers() * 0x00010001U + kPanel);
    Least least;
    for (int k = 0; k + 1 < depth; k += 2, piece += 64) {
      if constexpr (T == DType::f32) {
        least.store(piece, line(k) | line(k + 1) >> 16);
      } else {
        const auto both = V::template load<__m512i>(panel + k * kLine);
        least.store(piece, V::template as<U>(_mm512_maskz_permutexvar_epi16(~0U, places, both)));
      }
    }
    if (depth % 2) least.store(piece, line(depth - 1)), piece += 64;
    least.note(piece);
  }

  static void pair_words(std::byte* piece, int depth) {
    Least least;
    for (int k = 0; k < depth; k += 2, piece += 64) {
      const U pairs = V::template load<U>(piece);
      least.store(piece, pairs << 16 | pairs >> 16);
    }
    least.note(piece);
  }

 private:
  /// A row's note is here, and a panel's is just after its pairs.
  static constexpr int kRowNote = 2 * kChunk;

  SAMEBIT_INLINE static std::byte either(std::byte a, std::byte b) {
    return static_cast<std::byte>(static_cast<int>(a) | static_cast<int>(b));
  }

  struct Least {
    U16 sizes = U16{} - 1;  ///< Each less one, so that a zero becomes the greatest.

    SAMEBIT_INLINE void store(std::byte* to, U pairs) {
      V::store(to, pairs);
      const U16 size = (V::template as<U16>(pairs) & 0x7FFF) - 1;
      sizes = size < sizes ? size : sizes;
    }
    SAMEBIT_INLINE void note(std::byte* to) const {
      const __m512i limit = _mm512_set1_epi16(((127 - 56) << 7) - 1);
      V::store(to, _mm512_cmplt_epu16_mask(V::template as<__m512i>(sizes), limit) != 0);
    }
  };
};

template <class V>
struct PairsOf {
  using Pairs = Bf16Pairs<V>;
  static constexpr Family kTiles =
      make_family<V, FloatTile<V, Pairs>, Shapes<0, 6, 6, 6, 6>, NoTiles>();
  static constexpr PairKernels kKernels = {Pairs::pair_row, Pairs::template pair_panel<DType::bf16>,
                                           Pairs::template pair_panel<DType::f32>,
                                           Pairs::pair_words, &kTiles};
};

}  // namespace samebit::cpu
