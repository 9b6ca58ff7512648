// Tiles::multiply_chunks. Each element of a vector is a different chunk of one output.
#pragma once

#include "cpu/kernels/vectors.hpp"

namespace samebit::cpu {

template <class V>
void multiply_chunks(const Chunks& x, const Chunks& w, int depth, float* parts) {
  using F = typename V::F;
  constexpr int kEach = kPanel / V::kWidth;
  constexpr int kTogether = 4;  // Enough to hide the latency of each. The last may be repeated.
  const Index vectors = x.count * w.count * kEach;
  Index next = 0;
  Index row = 0;
  Index col = 0;
  for (Index first = 0; first < vectors; first += kTogether) {
    const float* left[kTogether];
    const float* right[kTogether];
    float* places[kTogether];
    F sums[kTogether];
    SAMEBIT_UNROLL
    for (int i = 0; i < kTogether; ++i) {
      left[i] = x.data + row * x.stride + next % kEach * V::kWidth;
      right[i] = w.data + col * w.stride + next % kEach * V::kWidth;
      places[i] = parts + next * V::kWidth;
      sums[i] = V::template load<F>(places[i]);
      if (next + 1 < vectors && ++next % kEach == 0 && ++col == w.count) col = 0, ++row;
    }
    for (Index k = 0; k < depth; ++k) {
      SAMEBIT_UNROLL
      for (int i = 0; i < kTogether; ++i) {
        sums[i] = V::fma(V::template load<F>(left[i] + k * x.k_stride),
                         V::template load<F>(right[i] + k * w.k_stride), sums[i]);
      }
    }
    SAMEBIT_UNROLL
    for (int i = 0; i < kTogether; ++i) V::store(places[i], sums[i]);
  }
}

}  // namespace samebit::cpu
