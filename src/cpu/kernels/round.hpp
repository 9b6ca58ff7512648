// Tiles::round: chunks of input rows to int8.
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
class Round {
  using F = typename V::F;
  using I = typename V::I;
  static_assert(sizeof(Rounded<V>) <= kInputBytes);

 public:
  static void run(const Unrounded* chunks, int count, bool whole_rows) {
    Scales scales[kRoundedTogether];
    SAMEBIT_LOOP
    for (int i = 0; i < count; ++i) find_scales(chunks[i], whole_rows, scales[i]);
    SAMEBIT_LOOP
    for (int i = 0; i < count; ++i) store_codes(chunks[i], scales[i]);
    SAMEBIT_LOOP
    for (int i = 0; i < count; ++i) store_sums(rounded(chunks[i]), scales[i]);
  }

 private:
  struct Scales {
    float scales[kBlocks + V::kWidth];
    float inverses[kBlocks + V::kWidth];
  };

  SAMEBIT_INLINE static Rounded<V>& rounded(const Unrounded& chunk) {
    return *reinterpret_cast<Rounded<V>*>(chunk.input);
  }

  SAMEBIT_INLINE static void find_scales(const Unrounded chunk, bool whole_rows, Scales& found) {
    for (int first = 0; first < kBlocks; first += V::kWidth) {
      I maxima[kScalesTogether<V>];
      SAMEBIT_UNROLL
      for (int i = 0; i < kScalesTogether<V>; ++i) {
        const int at = (first + i) * kBlock;
        maxima[i] = !whole_rows && at < chunk.depth ? absmax_bits<V>(chunk.x + at, kBlock) : I{};
      }
      const auto rounding = Rounding<V>::of(whole_rows ? V::splat(chunk.row_absmax)
                                                       : V::template as<F>(V::largest(maxima)));
      V::store(found.scales + first, rounding.scale);
      V::store(found.inverses + first, rounding.inverse);
    }
  }

  SAMEBIT_INLINE static void store_codes(const Unrounded chunk, const Scales& found) {
    constexpr int kVectors = kBlock / V::kWidth;
    SAMEBIT_UNROLL
    for (int b = 0; b < kBlocks; ++b) {
      const float inverse = found.inverses[b];
      if (b * kBlock >= chunk.depth || V::template as<std::uint32_t>(inverse) == 0) [[unlikely]] {
        __builtin_memset(rounded(chunk).codes[b], 0, kBlock);
        continue;
      }
      F scaled[kVectors];
      SAMEBIT_UNROLL
      for (int i = 0; i < kVectors; ++i)
        scaled[i] = V::template load<F>(chunk.x + b * kBlock + i * V::kWidth) * inverse;
      V::store_codes(rounded(chunk).codes[b], scaled);
    }
  }

  SAMEBIT_INLINE static void store_sums(Rounded<V>& input, const Scales& found) {
    using Floats = typename VectorOf<float, 4 * kScalesTogether<V>>::Type;
    using Words = typename VectorOf<std::int32_t, 4 * kScalesTogether<V>>::Type;
    HalfSums sums;
    V::Dot::find_corrections(input.codes, input.corrections, sums);
    SAMEBIT_UNROLL
    for (int b = 0; b < kBlocks; b += kScalesTogether<V>) {
      const auto scale = V::template load<Floats>(found.scales + b);
      V::store(input.scale + b, scale);
      const auto low = __builtin_convertvector(V::template load<Words>(sums[0] + b), Floats);
      const auto high = __builtin_convertvector(V::template load<Words>(sums[1] + b), Floats);
      V::store(input.half_sums[0] + b, low);
      V::store(input.half_sums[1] + b, high);
      V::store(input.scaled_sum + b, scale * (low + high));
    }
  }
};

}  // namespace samebit::cpu
