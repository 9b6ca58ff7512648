// RowKernels::sweep: the dot products of a few queries, which wait for memory and not for FMAs.
#pragma once

#include "cpu/attention/fetcher.hpp"
#include "cpu/kernels/interleave.hpp"

namespace samebit::cpu {

template <class V>
struct Sweeping {
  static void run(const Matrix& keys, Index count, Index depth, const Sweep& sweep) {
    using Kernel = void (*)(Matrix, Index, Index, Sweep);
    static constexpr Kernel kKernels[3][kSweptQueries] = {
        {dots<DType::f32, 1>, dots<DType::f32, 2>, dots<DType::f32, 3>, dots<DType::f32, 4>},
        {dots<DType::f16, 1>, dots<DType::f16, 2>, dots<DType::f16, 3>, dots<DType::f16, 4>},
        {dots<DType::bf16, 1>, dots<DType::bf16, 2>, dots<DType::bf16, 3>, dots<DType::bf16, 4>}};
    kKernels[static_cast<int>(keys.dtype)][sweep.queries - 1](keys, count, depth, sweep);
  }

 private:
  using F = typename V::F;
  static constexpr int kVectors = kPanel / V::kWidth;

  template <DType T, int R>
  static void dots(const Matrix keys, Index count, Index depth, Sweep sweep) {
    constexpr int kSize = V::template kSize<T>;
    Fetcher<V> fetcher(sweep.ahead, count / kPanel * (depth / kSweptDepth));
    for (Index first = 0; first < count; first += kPanel) {
      F sums[R][kVectors] = {};
      for (Index k = 0; k < depth; k += kSweptDepth) {
        fetcher.step();
        alignas(64) std::byte panel[kSweptDepth * kPanel * kSize];
        const std::byte* rows = keys.data + first * keys.row_stride + k * kSize;
        if (T == DType::f32) Interleave<V>::words(rows, keys.row_stride, kSweptDepth, panel);
        if (T != DType::f32) Interleave<V>::halves(rows, keys.row_stride, panel);
        asm("" : "+m"(panel));  // Widening from memory takes no shuffle.
        SAMEBIT_UNROLL
        for (int i = 0; i < kSweptDepth; ++i) {
          F column[kVectors];
          SAMEBIT_UNROLL
          for (int c = 0; c < kVectors; ++c)
            column[c] = V::template load_floats<T>(panel + (i * kPanel + c * V::kWidth) * kSize);
          SAMEBIT_UNROLL
          for (int r = 0; r < R; ++r) {
            const F q =
                V::splat(V::template load<float>(sweep.inputs + r * kInputBytes + 4 * (k + i)));
            SAMEBIT_UNROLL
            for (int c = 0; c < kVectors; ++c) V::add_product(sums[r][c], q, column[c]);
          }
        }
      }
      SAMEBIT_UNROLL
      for (int i = 0; i < R * kVectors; ++i) {
        float* to = sweep.dots + i / kVectors * sweep.dot_stride + first + i % kVectors * V::kWidth;
        const F part = sums[i / kVectors][i % kVectors];
        V::store(to, sweep.adds ? V::template load<F>(to) + part : part);
      }
    }
  }
};

}  // namespace samebit::cpu
