// Tiles::multiply_chunks. Each element of a vector is a different chunk of one output.
#pragma once

#include "cpu/kernels/vectors.hpp"

namespace samebit::cpu {

template <class V, int Count>
class ChunkProducts {
  using F = typename V::F;
  static constexpr int kEach = Count / V::kWidth;

 public:
  static void run(const Chunks& x, const Chunks& w, int depth, float* parts) {
    Index row = 0;
    for (; row + 2 <= x.count; row += 2)
      from<2, kSums / 2>(x, row, w, 0, depth, parts + row * w.count * kPanel);
    if (row < x.count) from<1, kSums>(x, row, w, 0, depth, parts + row * w.count * kPanel);
  }

 private:
  static constexpr int kSums = 8 / kEach;

  /// `R` rows of `x`, times those of `w` from `col` on: `C` at a time, and then fewer.
  template <int R, int C>
  SAMEBIT_INLINE static void from(const Chunks& x, Index row, const Chunks& w, Index col, int depth,
                                  float* parts) {
    for (; col + C <= w.count; col += C) {
      const auto part = [&](int r, int i) SAMEBIT_INLINE_LAMBDA {
        return parts + (r * w.count + col + i / kEach) * kPanel + i % kEach * V::kWidth;
      };
      const float* left = x.data + row * x.stride;
      const float* right = w.data + col * w.stride;
      F sums[C * kEach][R];
      SAMEBIT_UNROLL
      for (int i = 0; i < R * C * kEach; ++i)
        sums[i / R][i % R] = V::template load<F>(part(i % R, i / R));
      for (int k = 0; k < depth; ++k, left += x.k_stride, right += w.k_stride) {
        SAMEBIT_UNROLL
        for (int i = 0; i < C * kEach; ++i) {
          const int at = i % kEach * V::kWidth;
          const F weight = V::template load<F>(right + i / kEach * w.stride + at);
          SAMEBIT_UNROLL
          for (int r = 0; r < R; ++r)
            sums[i][r] = V::fma(V::template load<F>(left + r * x.stride + at), weight, sums[i][r]);
        }
      }
      SAMEBIT_UNROLL
      for (int i = 0; i < R * C * kEach; ++i) V::store(part(i % R, i / R), sums[i / R][i % R]);
    }
    if constexpr (C > 1) from<R, C / 2>(x, row, w, col, depth, parts);
  }
};

}  // namespace samebit::cpu
