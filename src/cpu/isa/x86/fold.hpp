// Reducing eight vectors at once, which takes a third of the steps of reducing each.
#pragma once

#include <immintrin.h>

#include "cpu/kernels/vectors.hpp"

namespace samebit::cpu {
namespace {  // Each lane compiles a copy of its own, with its own flags.

/// Word i of `low` and `high` combines the words of that half of vector i.
struct Folded {
  __m256i low;
  __m256i high;
};

template <class T, class Combine>
SAMEBIT_INLINE Folded fold(const T (&vectors)[8], const Combine& combine) {
  __m256i twos[4];
  SAMEBIT_UNROLL
  for (int i = 0; i < 4; ++i) {
    const auto a = __builtin_bit_cast(__m256i, vectors[2 * i]);
    const auto b = __builtin_bit_cast(__m256i, vectors[2 * i + 1]);
    twos[i] = combine(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
  }
  __m256i fours[2];
  SAMEBIT_UNROLL
  for (int i = 0; i < 2; ++i) {
    fours[i] = combine(_mm256_unpacklo_epi64(twos[2 * i], twos[2 * i + 1]),
                       _mm256_unpackhi_epi64(twos[2 * i], twos[2 * i + 1]));
  }
  return {_mm256_permute2x128_si256(fours[0], fours[1], 0x20),
          _mm256_permute2x128_si256(fours[0], fours[1], 0x31)};
}

/// Each word holds two int16, which are summed apart.
SAMEBIT_INLINE Folded fold_pairs(const __m256i (&vectors)[8]) {
  return fold(vectors,
              [](__m256i a, __m256i b) SAMEBIT_INLINE_LAMBDA { return _mm256_add_epi16(a, b); });
}

/// As fold_pairs, for the first two words of each half, and for the last two.
struct FoldedQuarters {
  Folded first;
  Folded last;
};

SAMEBIT_INLINE FoldedQuarters fold_quarters(const __m256i (&vectors)[8]) {
  // The even words of a and b, or the odd ones, in each half.
  const auto pick = [](__m256i a, __m256i b, bool odd) SAMEBIT_INLINE_LAMBDA {
    const __m256 x = _mm256_castsi256_ps(a);
    const __m256 y = _mm256_castsi256_ps(b);
    return _mm256_castps_si256(odd ? _mm256_shuffle_ps(x, y, 0xDD) : _mm256_shuffle_ps(x, y, 0x88));
  };
  __m256i twos[4];
  SAMEBIT_UNROLL
  for (int i = 0; i < 4; ++i) {
    twos[i] = _mm256_add_epi16(pick(vectors[2 * i], vectors[2 * i + 1], false),
                               pick(vectors[2 * i], vectors[2 * i + 1], true));
  }
  const auto quarter = [&](bool last) SAMEBIT_INLINE_LAMBDA {
    const __m256i a = pick(twos[0], twos[1], last);
    const __m256i b = pick(twos[2], twos[3], last);
    return Folded{_mm256_permute2x128_si256(a, b, 0x20), _mm256_permute2x128_si256(a, b, 0x31)};
  };
  return {quarter(false), quarter(true)};
}

}  // namespace
}  // namespace samebit::cpu
