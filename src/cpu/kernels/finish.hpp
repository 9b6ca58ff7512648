// Lane::finish: the epilogue, and storing to any layout of any type.
#pragma once

#include "cpu/kernels/vectors.hpp"
#include "ops/matmul/epilogue.hpp"

namespace samebit::cpu {

/// Up to a panel of neighbours in one row of the output, and in the operands beside it.
template <class V>
struct Run {
  static constexpr int kVectors = kPanel / V::kWidth;

  Index row;
  Index col;
  Index count;

  [[nodiscard]] SAMEBIT_INLINE std::byte* address(const Matrix& matrix, Index col_stride) const {
    return matrix.data + row * matrix.row_stride + col * col_stride;
  }

  /// Copies the run from a matrix of any layout to a panel's worth of elements.
  template <int Size>
  [[gnu::noinline]] static void gather(const std::byte* from, Index stride, Index count,
                                       std::byte* to) {
    if (stride == 0) {
      SAMEBIT_UNROLL
      for (int i = 0; i < kPanel; ++i) __builtin_memcpy(to + i * Size, from, Size);
      return;
    }
    __builtin_memset(to, 0, kPanel * Size);
    copy<Size>(from, stride, to, Size, count);
  }

  template <int Size>
  [[gnu::noinline]] static void copy(const std::byte* __restrict from, Index from_stride,
                                     std::byte* __restrict to, Index to_stride, Index count) {
    if (count == kPanel && from_stride == Size && to_stride == Size) {
      __builtin_memcpy(to, from, kPanel * Size);
      return;
    }
    SAMEBIT_LOOP
    for (Index i = 0; i < count; ++i)
      __builtin_memcpy(to + i * to_stride, from + i * from_stride, Size);
  }
};

/// The runs that fill four vectors. They are finished together, which shares the choice of steps
/// and overlaps their latency. The last run may be repeated.
template <class V>
struct Runs {
  using F = typename V::F;
  static constexpr int kVectors = 4;
  static constexpr int kEach = Run<V>::kVectors;
  static constexpr int kRuns = kVectors / kEach;
  using Values = F[kVectors];

  Run<V> runs[kRuns];
  bool whole;  ///< Each run is a whole panel.

  SAMEBIT_INLINE void operator()(const Matrix& matrix, Values& values) const {
    if (matrix.dtype == DType::f32) return load<DType::f32>(matrix, values);
    if (matrix.dtype == DType::f16) return load<DType::f16>(matrix, values);
    load<DType::bf16>(matrix, values);
  }

  SAMEBIT_INLINE void store(const Matrix& matrix, const Values& values) const {
    if (matrix.dtype == DType::f32) return store<DType::f32>(matrix, values);
    if (matrix.dtype == DType::f16) return store<DType::f16>(matrix, values);
    store<DType::bf16>(matrix, values);
  }

 private:
  template <DType T>
  SAMEBIT_INLINE void load(const Matrix& matrix, Values& values) const {
    constexpr int kSize = V::template kSize<T>;
    std::byte gathered[kRuns][kPanel * kSize];
    const std::byte* from[kRuns];
    SAMEBIT_UNROLL
    for (int r = 0; r < kRuns; ++r) from[r] = runs[r].address(matrix, matrix.col_stride);
    if (!whole || matrix.col_stride != kSize) [[unlikely]] {
      SAMEBIT_UNROLL
      for (int r = 0; r < kRuns; ++r) {
        Run<V>::template gather<kSize>(from[r], matrix.col_stride, runs[r].count, gathered[r]);
        from[r] = gathered[r];
      }
    }
    SAMEBIT_UNROLL
    for (int i = 0; i < kVectors; ++i)
      values[i] = V::template load_floats<T>(from[i / kEach] + i % kEach * V::kWidth * kSize);
  }

  template <DType T>
  SAMEBIT_INLINE void store(const Matrix& matrix, const Values& values) const {
    constexpr int kSize = V::template kSize<T>;
    if (whole && matrix.col_stride == kSize) [[likely]] {
      std::byte* to[kRuns];
      SAMEBIT_UNROLL
      for (int r = 0; r < kRuns; ++r) to[r] = runs[r].address(matrix, kSize);
      SAMEBIT_UNROLL
      for (int i = 0; i < kVectors; ++i)
        narrow<T>(to[i / kEach] + i % kEach * V::kWidth * kSize, values[i]);
      return;
    }
    std::byte narrowed[kRuns * kPanel * kSize];
    SAMEBIT_UNROLL
    for (int i = 0; i < kVectors; ++i) narrow<T>(narrowed + i * V::kWidth * kSize, values[i]);
    SAMEBIT_UNROLL
    for (int r = 0; r < kRuns; ++r) {
      Run<V>::template copy<kSize>(narrowed + r * kPanel * kSize, kSize,
                                   runs[r].address(matrix, matrix.col_stride), matrix.col_stride,
                                   runs[r].count);
    }
  }

  template <DType T>
  SAMEBIT_INLINE static void narrow(std::byte* to, F values) {
    // The one f32 NaN rounds to the one NaN of each narrower type.
    const F clean = V::one_nan(values);
    const auto bits = V::bits(clean);
    if constexpr (T == DType::f32) V::store(to, clean);
    if constexpr (T == DType::f16) V::store_f16(to, clean);
    if constexpr (T == DType::bf16) {
      V::store_low_halves(to, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
    }
  }
};

template <class V>
void finish(const Panels& sums, const Window& window, const Output& output) {
  using Group = Runs<V>;
  // One flat loop. A tile's rows are too short to repay setting up an inner one.
  Index i = 0;
  Index j = 0;
  for (bool more = window.rows > 0 && window.cols > 0; more;) {
    Group group;
    group.whole = true;
    typename Group::Values values;
    SAMEBIT_UNROLL
    for (int r = 0; r < Group::kRuns; ++r) {
      const Index count = V::min(kPanel, window.cols - j);
      const Index row = output.rows ? output.rows[window.row + i] : window.row + i;
      group.runs[r] = {row, window.col + j, count};
      group.whole &= count == kPanel;
      const float* panel = sums.data + V::column(j, sums.panel_stride) + i * sums.row_stride;
      SAMEBIT_UNROLL
      for (int v = 0; v < Group::kEach; ++v) {
        // A strip may start in the middle of a panel, so nothing past its end is read.
        const Index first = v * V::kWidth < count ? v * V::kWidth : 0;
        values[r * Group::kEach + v] = V::template load<typename V::F>(panel + first);
      }
      if (j + kPanel < window.cols) {
        j += kPanel;
      } else if (i + 1 < window.rows) {
        j = 0;
        ++i;
      } else {
        more = false;
      }
    }
    epilogue<V>(output, values, group);
    group.store(output.d, values);
  }
}

}  // namespace samebit::cpu
