// Tiles::round: one chunk of an input row to int8.
#pragma once

#include "core/rounding.hpp"
#include "cpu/kernels/layouts.hpp"

namespace samebit::cpu {

/// Blocks past the end of a row are zeros.
using ChunkCodes = std::int8_t[kBlocks][kBlock];
using HalfSums = std::int32_t[2][kBlocks];

template <class V>
struct Rounded {
  ChunkCodes codes;
  float scale[kBlocks];
  float scaled_sum[kBlocks];    ///< The scale times the sum of the codes, for offsets.
  float half_sums[2][kBlocks];  ///< Of the codes, for minimums.
  typename V::Dot::Corrections corrections;
};

/// The bits of the largest magnitudes in whole blocks. As integers, magnitudes keep their order and
/// every NaN is above infinity.
template <class V, class I = typename V::I>
SAMEBIT_INLINE I absmax_bits(const float* x, int count, I greatest = I{}) {
  for (int first = 0; first < count; first += kBlock) {
    SAMEBIT_UNROLL
    for (int i = 0; i < kBlock; i += V::kWidth) {
      const I size = V::template load<I>(x + first + i) & 0x7FFFFFFF;
      greatest = size > greatest ? size : greatest;
    }
  }
  return greatest;
}

/// How many blocks have their scales worked out together, one in each element of a vector.
template <class V>
constexpr int kScalesTogether = V::kWidth < kBlocks ? V::kWidth : kBlocks;

template <class V>
float absmax_of(const float* x, int depth, float so_far) {
  using I = typename V::I;
  const I maxima[kScalesTogether<V>] = {
      absmax_bits<V>(x, depth, V::template as<I>(V::splat(so_far)))};
  return V::template as<float>(V::largest(maxima)[0]);
}

template <class V>
void round(const float* x, int depth, const float* row_absmax, std::byte* input) {
  using F = typename V::F;
  using I = typename V::I;
  constexpr int kVectors = kBlock / V::kWidth;
  static_assert(sizeof(Rounded<V>) <= kInputBytes);
  auto& rounded = *reinterpret_cast<Rounded<V>*>(input);

  float scales[kBlocks + V::kWidth];
  float inverses[kBlocks + V::kWidth];
  for (int first = 0; first < kBlocks; first += V::kWidth) {
    I maxima[kScalesTogether<V>];
    SAMEBIT_UNROLL
    for (int i = 0; i < kScalesTogether<V>; ++i) {
      const int at = (first + i) * kBlock;
      maxima[i] = !row_absmax && at < depth ? absmax_bits<V>(x + at, kBlock) : I{};
    }
    const auto rounding =
        Rounding<V>::of(row_absmax ? V::splat(*row_absmax) : V::template as<F>(V::largest(maxima)));
    V::store(scales + first, rounding.scale);
    V::store(inverses + first, rounding.inverse);
  }

  SAMEBIT_UNROLL
  for (int b = 0; b < kBlocks; ++b) {
    F scaled[kVectors] = {};
    if (b * kBlock < depth && V::template as<std::uint32_t>(inverses[b]) != 0) [[likely]] {
      SAMEBIT_UNROLL
      for (int i = 0; i < kVectors; ++i) {
        scaled[i] = V::template load<F>(x + b * kBlock + i * V::kWidth) * inverses[b];
      }
    }
    V::store_codes(rounded.codes[b], scaled);
  }

  HalfSums sums;
  V::Dot::find_corrections(rounded.codes, rounded.corrections, sums);
  using Floats = typename VectorOf<float, 4 * kScalesTogether<V>>::Type;
  using Words = typename VectorOf<std::int32_t, 4 * kScalesTogether<V>>::Type;
  SAMEBIT_UNROLL
  for (int b = 0; b < kBlocks; b += kScalesTogether<V>) {
    const auto scale = V::template load<Floats>(scales + b);
    V::store(rounded.scale + b, scale);
    const auto low = __builtin_convertvector(V::template load<Words>(sums[0] + b), Floats);
    const auto high = __builtin_convertvector(V::template load<Words>(sums[1] + b), Floats);
    V::store(rounded.half_sums[0] + b, low);
    V::store(rounded.half_sums[1] + b, high);
    V::store(rounded.scaled_sum + b, scale * (low + high));
  }
}

}  // namespace samebit::cpu
