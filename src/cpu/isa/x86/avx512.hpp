// AVX-512: thirty-two registers of sixteen floats.
#pragma once

#include "cpu/isa/x86/avx2.hpp"

namespace samebit::cpu {
namespace {  // Each lane that builds on these compiles a copy of its own, with its own flags.

struct Avx512 : Vectors<Avx512, 16> {
  using Dot = PairDot<Avx512>;
  using Narrow = Avx2;

  using FloatShapes = Shapes<8, 8, 8, 6, 6>;
  using Bf16Shapes = FloatShapes;
  /// One vector of sums waits on its own latency, so few rows of 16-bit weights take two.
  template <DType T>
  using TransposingShapes = Shapes<8, 8, T == DType::f32 ? 0 : 2, 0, 8>;
  using ByteShapes = Shapes<0, 3, 0, 3, 3>;  // They take two broadcasts for each row.
  using DecodingShapes = Shapes<0, 4, 0, 0, 4>;
  using ExpandedShapes = Shapes<0, 4, 4, 0, 4>;
  static constexpr int kExpandHalvesFrom = Avx2::kExpandHalvesFrom;
  static constexpr int kExpandBlocksFrom = Avx2::kExpandBlocksFrom;

  /// g++ 12.2 warns about its own headers at intrinsics that take no mask, so this one masks none.
  static constexpr __mmask16 kAll = 0xFFFF;

  SAMEBIT_INLINE static __m512i raw(U value) { return as<__m512i>(value); }
  SAMEBIT_INLINE static __m256i low_halves(U words) {
    return _mm512_maskz_cvtepi32_epi16(kAll, raw(words));
  }

  SAMEBIT_INLINE static F fma(F a, F b, F c) { return _mm512_fmadd_ps(a, b, c); }
  SAMEBIT_INLINE static void add_product(F& sum, F a, F b) {
    asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  }
  SAMEBIT_INLINE static void add_product(F& sum, const std::byte* a, F b) {
    asm volatile("vfmadd231ps %1%{1to16%}, %2, %0"
                 : "+v"(sum)
                 : "m"(*reinterpret_cast<const std::byte(*)[4]>(a)), "v"(b));
  }
  SAMEBIT_INLINE static U splat_word(const void* p) { return bits(_mm512_set1_ps(load<float>(p))); }
  SAMEBIT_INLINE static F load_f16(const void* p) {
    return _mm512_maskz_cvtph_ps(kAll, load<__m256i>(p));
  }
  SAMEBIT_INLINE static F load_bf16(const void* p) {
    const __m512i halves = _mm512_castsi256_si512(load<__m256i>(p));
    return as<F>(_mm512_maskz_permutexvar_epi16(0xAAAAAAAA, raw(numbers() << 16), halves));
  }
  SAMEBIT_INLINE static F load_small_e4m3(const void* p) {
    const __m256i extended = _mm256_cvtepi8_epi16(load<__m128i>(p));
    return _mm512_maskz_cvtph_ps(kAll, as<__m256i>(e4m3_as_f16(as<__v16hu>(extended))));
  }
  SAMEBIT_INLINE static U load_bytes(const void* p) {
    return as<U>(_mm512_maskz_cvtepu8_epi32(kAll, load<__m128i>(p)));
  }
  SAMEBIT_INLINE static I load_codes(const void* p) {
    return as<I>(_mm512_maskz_cvtepi8_epi32(kAll, load<__m128i>(p)));
  }
  SAMEBIT_INLINE static I to_int(F values) { return as<I>(_mm512_maskz_cvtps_epi32(kAll, values)); }
  using Vectors::max;
  SAMEBIT_INLINE static F max(F a, F b) { return _mm512_maskz_max_ps(kAll, a, b); }
  SAMEBIT_INLINE static void store_f16(void* p, F values) {
    store(p, _mm512_maskz_cvtps_ph(kAll, values, _MM_FROUND_TO_NEAREST_INT));
  }
  SAMEBIT_INLINE static void store_low_halves(void* p, U words) { store(p, low_halves(words)); }

  /// Transposes the four words in each quarter of four vectors.
  SAMEBIT_INLINE static void transpose_quarters(const __m512i (&rows)[4], U (&words)[4]) {
    SAMEBIT_UNROLL
    for (int half = 0; half < 2; ++half) {
      const auto pair = [&](int i) SAMEBIT_INLINE_LAMBDA {
        return half ? _mm512_maskz_unpackhi_epi32(kAll, rows[i], rows[i + 1])
                    : _mm512_maskz_unpacklo_epi32(kAll, rows[i], rows[i + 1]);
      };
      words[2 * half] = as<U>(_mm512_maskz_unpacklo_epi64(0xFF, pair(0), pair(2)));
      words[2 * half + 1] = as<U>(_mm512_maskz_unpackhi_epi64(0xFF, pair(0), pair(2)));
    }
  }

  SAMEBIT_INLINE static void transpose(const std::byte* p, Index stride, U (&words)[4]) {
    __m512i rows[4];
    SAMEBIT_UNROLL
    for (int i = 0; i < 4; ++i) {
      rows[i] = raw(repeat(p + i * stride));
      SAMEBIT_UNROLL
      for (int quarter = 1; quarter < 4; ++quarter) {
        rows[i] = _mm512_mask_broadcast_i32x4(rows[i], 0xF << 4 * quarter,
                                              load<__m128i>(p + (i + 4 * quarter) * stride));
      }
    }
    transpose_quarters(rows, words);
  }

  /// As four calls of `transpose`, at each 16 bytes from `p` on, but each row is loaded once.
  SAMEBIT_INLINE static void transpose_lines(const std::byte* p, Index stride, U (&words)[4][4]) {
    __m512i rows[4][4];
    SAMEBIT_UNROLL
    for (int i = 0; i < 4; ++i, p = hidden(p + stride)) {
      __m512i halves[2][2];
      SAMEBIT_UNROLL
      for (int j = 0; j < 4; ++j) {
        const std::byte* from = p + j / 2 * 8 * stride + j % 2 * 32;
        halves[j / 2][j % 2] = in_order(_mm512_inserti32x8(
            _mm512_castsi256_si512(load<__m256i>(from)), load<__m256i>(from + 4 * stride), 1));
      }
      SAMEBIT_UNROLL
      for (int j = 0; j < 2; ++j) {
        rows[2 * j][i] = _mm512_maskz_shuffle_i32x4(kAll, halves[0][j], halves[1][j], 0x88);
        rows[2 * j + 1][i] = _mm512_maskz_shuffle_i32x4(kAll, halves[0][j], halves[1][j], 0xDD);
      }
    }
    SAMEBIT_UNROLL
    for (int i = 0; i < 4; ++i) transpose_quarters(rows[i], words[i]);
  }

  SAMEBIT_INLINE static U repeat(const void* p) {
    return as<U>(_mm512_maskz_broadcast_i32x4(kAll, load<__m128i>(p)));
  }
  static constexpr bool kShuffleWraps = true;
  SAMEBIT_INLINE static U shuffle(U table, U indices) {
    return as<U>(_mm512_shuffle_epi8(raw(table), raw(indices)));
  }
  SAMEBIT_INLINE static U gather(const std::uint32_t* table, const std::byte* indices) {
    return as<U>(_mm512_inserti32x8(_mm512_castsi256_si512(Avx2::raw(Avx2::gather(table, indices))),
                                    Avx2::raw(Avx2::gather(table, indices + 32)), 1));
  }
  /// The word is loaded once for both nibbles, since it may straddle two cache lines.
  SAMEBIT_INLINE static U nibbles(U bytes, Index high) {
    asm("" : "+v"(bytes));
    return Vectors::nibbles(bytes, high);
  }
  SAMEBIT_INLINE static U where(U bytes, std::uint32_t bits, std::uint32_t value) {
    const __mmask64 set = _mm512_test_epi8_mask(raw(bytes), raw(bits + U{}));
    return as<U>(_mm512_maskz_mov_epi8(set, raw(value * 0x01010101U + U{})));
  }
  SAMEBIT_INLINE static void split_f16(U words, F& low, F& high) {
    low = _mm512_maskz_cvtph_ps(kAll, low_halves(words));
    high = _mm512_maskz_cvtph_ps(kAll, low_halves(words >> 16));
  }

  SAMEBIT_INLINE static I largest(const I (&vectors)[8]) {
    Avx2::I halves[8];
    SAMEBIT_UNROLL
    for (int i = 0; i < 8; ++i) {
      const auto low = as<Avx2::I>(_mm512_extractf32x8_ps(as<F>(vectors[i]), 0));
      const auto high = as<Avx2::I>(_mm512_extractf32x8_ps(as<F>(vectors[i]), 1));
      halves[i] = low > high ? low : high;
    }
    return as<I>(_mm512_insertf32x8(F{}, as<Avx2::F>(Avx2::largest(halves)), 0));
  }
  SAMEBIT_INLINE static __mmask16 any_nan(F a, F b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_UNORD_Q);
  }
  SAMEBIT_INLINE static bool any(__mmask16 mask) { return mask != 0; }

  SAMEBIT_INLINE static void store_codes(void* p, const F (&codes)[2]) {
    store(p, _mm256_set_m128i(
                 _mm512_maskz_cvtepi32_epi8(kAll, _mm512_maskz_cvtps_epi32(kAll, codes[1])),
                 _mm512_maskz_cvtepi32_epi8(kAll, _mm512_maskz_cvtps_epi32(kAll, codes[0]))));
  }

  SAMEBIT_INLINE static U multiply_bytes(U a, U b) {
    return as<U>(_mm512_maddubs_epi16(raw(a), raw(b)));
  }
  SAMEBIT_INLINE static I multiply_halves(U a, U b) {
    return as<I>(_mm512_madd_epi16(raw(a), raw(b)));
  }
};

}  // namespace
}  // namespace samebit::cpu
