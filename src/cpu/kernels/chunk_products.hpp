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
    for (Index row = 0; row < x.count; ++row)
      from<8 / kEach>(x, row, w, 0, depth, parts + row * w.count * kPanel);
  }

 private:
  /// One row of `x`, times those of `w` from `col` on: `C` at a time, and then fewer.
  template <int C>
  SAMEBIT_INLINE static void from(const Chunks& x, Index row, const Chunks& w, Index col, int depth,
                                  float* parts) {
    for (; col + C <= w.count; col += C) {
      const auto part = [&](int i) SAMEBIT_INLINE_LAMBDA {
        return parts + (col + i / kEach) * kPanel + i % kEach * V::kWidth;
      };
      const float* left = x.data + row * x.stride;
      const float* right = w.data + col * w.stride;
      F sums[C * kEach];
      SAMEBIT_UNROLL
      for (int i = 0; i < C * kEach; ++i) sums[i] = V::template load<F>(part(i));
      for (int k = 0; k < depth; ++k, left += x.k_stride, right += w.k_stride) {
        SAMEBIT_UNROLL
        for (int i = 0; i < C * kEach; ++i) {
          const int at = i % kEach * V::kWidth;
          sums[i] = V::fma(V::template load<F>(left + at),
                           V::template load<F>(right + i / kEach * w.stride + at), sums[i]);
        }
      }
      SAMEBIT_UNROLL
      for (int i = 0; i < C * kEach; ++i) V::store(part(i), sums[i]);
    }
    if constexpr (C > 1) from<C / 2>(x, row, w, col, depth, parts);
  }
};

}  // namespace samebit::cpu
