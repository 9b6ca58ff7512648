// Lane::widen: any layout of any type to f32.
#pragma once

#include "cpu/kernels/vectors.hpp"

namespace samebit::cpu {

template <class V, DType T>
struct Widen {
  using F = typename V::F;
  static constexpr int kSize = V::template kSize<T>;

  static void run(const Matrix from, Index rows, Index cols, const Panels to) {
    Index done = 0;
    if (from.col_stride == kSize) {
      done = cols / V::kWidth * V::kWidth;
      copy(from, rows, done, to);
    } else if (from.row_stride == kSize && rows >= V::template kTransposed<T>) {
      done = cols / V::kWidth * V::kWidth;
      (rows * kSize >= 64 ? transpose<4> : transpose<1>)(from, rows, done, to);
    }
    for (Index col = done; col < cols; col += V::kWidth) {
      gather(from, rows, col, V::min(V::kWidth, cols - col), to);
    }
  }

  /// Whole vectors of columns, of which each step takes `Steps` times 16 bytes.
  template <int Steps>
  static void transpose(const Matrix from, Index rows, Index cols, const Panels to) {
    constexpr int kEach = V::template kTransposed<T>;
    constexpr int kRows = Steps * kEach;
    constexpr int kFetched = 256;
    for (Index col = 0; col < cols; col += V::kWidth) {
      const std::byte* source = from.data + col * from.col_stride;
      // Short runs defeat the hardware's prefetchers, so later ones are fetched here, one by one.
      auto ahead = reinterpret_cast<std::uintptr_t>(source) + 16 * from.col_stride;
      Index at = 0;
      for (Index next = 0; next < rows; next += kRows) {
        const Index row = V::min(next, rows - kRows);  // The last step may overlap the one before.
        for (int i = 0; rows * kSize >= kFetched && i < 16 * Steps * V::kWidth / kFetched; ++i) {
          SAMEBIT_UNROLL
          for (int line = 0; line < kFetched; line += 64)
            V::template fetch<false>(ahead + at + line);
          at += kFetched;
          if (at >= rows * kSize) at = 0, ahead += from.col_stride;
        }
        typename V::U words[Steps][4];
        if constexpr (V::kWidth == kPanel && Steps == 4) {
          V::transpose_lines(source + row * kSize, from.col_stride, words);
        }
        float* target = to.data + V::column(col, to.panel_stride) + row * to.row_stride;
        SAMEBIT_UNROLL
        for (int i = 0; i < kRows; ++i, target = V::hidden(target + to.row_stride)) {
          if (V::kWidth < kPanel && i % kEach == 0)
            V::transpose(source + (row + i) * kSize, from.col_stride, words[i / kEach]);
          V::store(target, V::template element<T>(words[i / kEach], i % kEach));
        }
      }
    }
  }

 private:
  /// One vector of each row. Loading a vector just after storing its elements would stall, so many
  /// rows are gathered first.
  SAMEBIT_INLINE static void gather(const Matrix& from, Index rows, Index col, Index cols,
                                    const Panels& to) {
    constexpr int kRows = 32;
    std::byte elements[kRows][sizeof(F)];
    for (Index first = 0; first < rows; first += kRows) {
      const Index count = V::min(kRows, rows - first);
      const std::byte* source = from.data + first * from.row_stride + col * from.col_stride;
      for (Index row = 0; row < count; ++row, source += from.row_stride) {
        V::store(elements[row], F{});
        SAMEBIT_LOOP
        for (Index i = 0; i < cols; ++i) {
          __builtin_memcpy(elements[row] + i * kSize, source + i * from.col_stride, kSize);
        }
      }
      float* target = to.data + first * to.row_stride + V::column(col, to.panel_stride);
      for (Index row = 0; row < count; ++row) {
        V::store(target + row * to.row_stride, V::template load_floats<T>(elements[row]));
      }
    }
  }

  SAMEBIT_INLINE static void copy(const Matrix& from, Index rows, Index cols, const Panels& to) {
    if (to.panel_stride == kPanel) {
      for (Index row = 0; row < rows; ++row) {
        const std::byte* source = from.data + row * from.row_stride;
        float* target = to.data + row * to.row_stride;
        _Pragma("GCC unroll 4") for (Index col = 0; col < cols; col += V::kWidth) {
          V::store(target + col, V::in_order(V::template load_floats<T>(source + col * kSize)));
        }
      }
      return;
    }
    // A few rows at a time suit both sides: long runs are read, and whole lines of a panel written.
    constexpr int kRows = 8;
    for (Index first = 0; first < rows; first += kRows) {
      const Index count = V::min(kRows, rows - first);
      for (Index col = 0; col < cols; col += kPanel) {
        const std::byte* source = from.data + first * from.row_stride + col * kSize;
        float* target = to.data + first * to.row_stride + col / kPanel * to.panel_stride;
        for (Index row = 0; row < count; ++row) {
          SAMEBIT_UNROLL
          for (int i = 0; i < kPanel; i += V::kWidth) {
            if (i > 0 && col + i >= cols) break;
            V::store(target + row * to.row_stride + i,
                     V::template load_floats<T>(source + row * from.row_stride + i * kSize));
          }
        }
      }
    }
  }
};

template <class V>
void widen(const Matrix& from, Index rows, Index cols, const Panels& to) {
  switch (from.dtype) {
    case DType::f32:
      return Widen<V, DType::f32>::run(from, rows, cols, to);
    case DType::f16:
      return Widen<V, DType::f16>::run(from, rows, cols, to);
    case DType::bf16:
      return Widen<V, DType::bf16>::run(from, rows, cols, to);
  }
}

/// A vector of a whole panel pays only for transposing whole lines. A lesser lane does the rest.
template <class V, class Lesser>
void widen_lines(const Matrix& from, Index rows, Index cols, const Panels& to) {
  const Index size = from.dtype == DType::f32 ? 4 : 2;
  if (from.row_stride != size || from.col_stride == size || rows * size < 64 || cols < kPanel)
    return Lesser::widen(from, rows, cols, to);
  const Index done = cols / kPanel * kPanel;
  if (from.dtype == DType::f32) Widen<V, DType::f32>::template transpose<4>(from, rows, done, to);
  if (from.dtype == DType::f16) Widen<V, DType::f16>::template transpose<4>(from, rows, done, to);
  if (from.dtype == DType::bf16) Widen<V, DType::bf16>::template transpose<4>(from, rows, done, to);
  if (done == cols) return;
  Lesser::widen({from.data + done * from.col_stride, size, from.col_stride, from.dtype}, rows,
                cols - done, {to.data + V::column(done, to.panel_stride), to.row_stride, 0});
}

}  // namespace samebit::cpu
