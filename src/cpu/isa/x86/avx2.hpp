// AVX2 with FMA: sixteen registers of eight floats.
#pragma once

#include <immintrin.h>

#include "cpu/isa/x86/fold.hpp"
#include "cpu/isa/x86/pair_dot.hpp"
#include "cpu/kernels/table.hpp"

namespace samebit::cpu {
namespace {  // Each lane that builds on these compiles a copy of its own, with its own flags.

struct Avx2 : Vectors<Avx2, 8> {
  using Dot = PairDot<Avx2>;
  using Narrow = Avx2;

  using FloatShapes = Shapes<8, 6, 2, 1, 6>;
  using Bf16Shapes = Shapes<8, 5, 2, 1, 5>;  // Widening takes a register.
  template <DType T>
  using TransposingShapes = Shapes<8, 4, 0, 0, 8>;
  using ByteShapes = Shapes<0, 2, 2, 0, 2>;  // They take two broadcasts for each row.
  using DecodingShapes = Shapes<0, 4, 0, 0, 4>;
  using ExpandedShapes = Shapes<0, 5, 0, 0, 5>;
  static constexpr int kExpandHalvesFrom = 96;  // Widening takes little from the FMAs.
  static constexpr int kExpandBlocksFrom = 13;
  static constexpr bool kWeaves = true;

  SAMEBIT_INLINE static __m256i raw(U value) { return as<__m256i>(value); }

  SAMEBIT_INLINE static F fma(F a, F b, F c) { return _mm256_fmadd_ps(a, b, c); }
  /// Left to itself, g++ reorders a tile's multiply-adds and then spills.
  SAMEBIT_INLINE static void add_product(F& sum, F a, F b) {
    asm volatile("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
  }
  /// vbroadcastss is a plain load on AMD, where vpbroadcastd also takes a vector unit.
  SAMEBIT_INLINE static U splat_word(const void* p) { return bits(_mm256_set1_ps(load<float>(p))); }
  SAMEBIT_INLINE static F load_f16(const void* p) { return _mm256_cvtph_ps(load<__m128i>(p)); }
  SAMEBIT_INLINE static F load_bf16(const void* p) {
    return from_bits(shuffle(repeat(p), numbers() * 0x02020000U + 0x01008080U));
  }
  SAMEBIT_INLINE static F load_small_e4m3(const void* p) {
    const __m128i extended = _mm_cvtepi8_epi16(_mm_cvtsi64_si128(load<long long>(p)));
    return _mm256_cvtph_ps(as<__m128i>(e4m3_as_f16(as<__v8hu>(extended))));
  }
  SAMEBIT_INLINE static U load_bytes(const void* p) {
    return as<U>(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(load<long long>(p))));
  }
  SAMEBIT_INLINE static I load_codes(const void* p) {
    return as<I>(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(load<long long>(p))));
  }
  SAMEBIT_INLINE static I to_int(F values) { return as<I>(_mm256_cvtps_epi32(values)); }
  /// g++ would compare and blend.
  using Vectors::max;
  SAMEBIT_INLINE static F max(F a, F b) { return _mm256_max_ps(a, b); }
  SAMEBIT_INLINE static void store_f16(void* p, F values) {
    store(p, _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
  }
  SAMEBIT_INLINE static void store_low_halves(void* p, U words) {
    store(p, _mm_packus_epi32(_mm256_castsi256_si128(raw(words)),
                              _mm256_extracti128_si256(raw(words), 1)));
  }

  SAMEBIT_INLINE static void transpose(const std::byte* p, Index stride, U (&words)[4]) {
    __m256i rows[4];
    SAMEBIT_UNROLL
    for (int i = 0; i < 4; ++i) {
      rows[i] =
          _mm256_set_m128i(load<__m128i>(p + (i + 4) * stride), load<__m128i>(p + i * stride));
    }
    const __m256i low[2] = {_mm256_unpacklo_epi32(rows[0], rows[1]),
                            _mm256_unpacklo_epi32(rows[2], rows[3])};
    const __m256i high[2] = {_mm256_unpackhi_epi32(rows[0], rows[1]),
                             _mm256_unpackhi_epi32(rows[2], rows[3])};
    words[0] = as<U>(_mm256_unpacklo_epi64(low[0], low[1]));
    words[1] = as<U>(_mm256_unpackhi_epi64(low[0], low[1]));
    words[2] = as<U>(_mm256_unpacklo_epi64(high[0], high[1]));
    words[3] = as<U>(_mm256_unpackhi_epi64(high[0], high[1]));
  }

  SAMEBIT_INLINE static U repeat(const void* p) {
    return as<U>(_mm256_broadcastsi128_si256(load<__m128i>(p)));
  }
  /// A blend takes any vector unit, where an insert would take the one that shuffles most.
  SAMEBIT_INLINE static U load_apart(const std::byte* p, Index stride) {
    return as<U>(_mm256_blend_epi32(_mm256_castsi128_si256(load<__m128i>(p)),
                                    raw(in_order(repeat(p + stride))), 0xF0));
  }
  template <int Bytes>
  SAMEBIT_INLINE static U zip(U first, U second, bool high) {
    const __m256i a = raw(first);
    const __m256i b = raw(second);
    if constexpr (Bytes == 2)
      return as<U>(high ? _mm256_unpackhi_epi16(a, b) : _mm256_unpacklo_epi16(a, b));
    if constexpr (Bytes == 4)
      return as<U>(high ? _mm256_unpackhi_epi32(a, b) : _mm256_unpacklo_epi32(a, b));
    if constexpr (Bytes == 8)
      return as<U>(high ? _mm256_unpackhi_epi64(a, b) : _mm256_unpacklo_epi64(a, b));
  }
  static constexpr bool kShuffleWraps = true;
  SAMEBIT_INLINE static U shuffle(U table, U indices) {
    return as<U>(_mm256_shuffle_epi8(raw(table), raw(indices)));
  }
  /// vpgatherdd is slower than this on AMD, and on Intel with the microcode against Downfall.
  SAMEBIT_INLINE static U gather(const std::uint32_t* table, const std::byte* indices) {
    const auto four = [&](int first) SAMEBIT_INLINE_LAMBDA {
      // Loads are the limit, so each takes two indices.
      const auto low = hidden(load<std::uint64_t>(indices + 4 * first));
      const auto high = hidden(load<std::uint64_t>(indices + 4 * first + 8));
      const auto entry = [&](std::uint64_t pair, int i) SAMEBIT_INLINE_LAMBDA {
        return static_cast<int>(table[pair >> 32 * i & 0xFFFF]);
      };
      const __m128i two = _mm_insert_epi32(_mm_cvtsi32_si128(entry(low, 0)), entry(low, 1), 1);
      return _mm_insert_epi32(_mm_insert_epi32(two, entry(high, 0), 2), entry(high, 1), 3);
    };
    return as<U>(_mm256_set_m128i(four(4), four(0)));
  }
  /// Masking first lets the load join that instruction. The compiler would put the shift first.
  SAMEBIT_INLINE static U nibbles(U bytes, Index high) {
    if (high == 0) return bytes & 0x0F0F0F0FU;
    U mask = 0xF0F0F0F0U + U{};
    asm("" : "+x"(mask));
    return (bytes & mask) >> 4;
  }
  SAMEBIT_INLINE static U where(U bytes, std::uint32_t bits, std::uint32_t value) {
    // A byte's top bit negates.
    const std::uint32_t values =
        value * 0x01010101U + (bits >> 7 & 0x01010101U) * (256 - 2 * value);
    return as<U>(_mm256_sign_epi8(raw(values + U{}), raw(bytes & bits)));
  }
  SAMEBIT_INLINE static void split_f16(U words, F& low, F& high) {
    constexpr U kApart = {0x05040100, 0x0D0C0908, 0x07060302, 0x0F0E0B0A,
                          0x05040100, 0x0D0C0908, 0x07060302, 0x0F0E0B0A};
    const __m256i halves = _mm256_permute4x64_epi64(raw(shuffle(words, kApart)), 0xD8);
    low = _mm256_cvtph_ps(_mm256_castsi256_si128(halves));
    high = _mm256_cvtph_ps(_mm256_extracti128_si256(halves, 1));
  }

  SAMEBIT_INLINE static I largest(const I (&vectors)[8]) {
    const auto max = [](__m256i a, __m256i b)
                         SAMEBIT_INLINE_LAMBDA { return _mm256_max_epi32(a, b); };
    const Folded halves = fold(vectors, max);
    return as<I>(max(halves.low, halves.high));
  }
  SAMEBIT_INLINE static U any_nan(F a, F b) { return bits(_mm256_cmp_ps(a, b, _CMP_UNORD_Q)); }
  SAMEBIT_INLINE static bool any(U mask) { return _mm256_movemask_ps(from_bits(mask)) != 0; }

  SAMEBIT_INLINE static void store_codes(void* p, const F (&codes)[4]) {
    const __m256i bytes = _mm256_packs_epi16(
        _mm256_packs_epi32(_mm256_cvtps_epi32(codes[0]), _mm256_cvtps_epi32(codes[1])),
        _mm256_packs_epi32(_mm256_cvtps_epi32(codes[2]), _mm256_cvtps_epi32(codes[3])));
    store(p, _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
  }

  SAMEBIT_INLINE static U multiply_bytes(U a, U b) {
    return as<U>(_mm256_maddubs_epi16(raw(a), raw(b)));
  }
  SAMEBIT_INLINE static I multiply_halves(U a, U b) {
    return as<I>(_mm256_madd_epi16(raw(a), raw(b)));
  }
};

}  // namespace
}  // namespace samebit::cpu
