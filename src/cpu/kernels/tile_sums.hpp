// How every tile kernel begins and ends.
#pragma once

#include "cpu/kernels/vectors.hpp"

namespace samebit::cpu {

/// The sums of tile `number` of a Tile: R rows of C vectors.
template <class V, int R, int C>
struct TileSums {
  using F = typename V::F;

  const Tile& tile;
  Index number;

  /// Vector (r, c) of Tile::sums or Tile::begun.
  template <class T>
  [[nodiscard]] SAMEBIT_INLINE T earlier(const float* sums, int r, int c) const {
    return V::template load<T>(sums + number * tile.sums.step + r * kPanel +
                               V::column(c * V::kWidth, tile.sums.panel_stride));
  }

  [[nodiscard]] SAMEBIT_INLINE Panels out() const {
    return {tile.out.panels.data + number * tile.out.step, tile.out.panels.row_stride,
            tile.out.panels.panel_stride};
  }

  SAMEBIT_INLINE static float* at(const Panels& panels, int r, int c) {
    return panels.data + r * panels.row_stride + V::column(c * V::kWidth, panels.panel_stride);
  }

  /// Asks for the lines that the end of the tile will touch.
  SAMEBIT_INLINE void prefetch() const {
    const Panels to = out();
    SAMEBIT_UNROLL
    for (int r = 0; r < R; ++r) {
      SAMEBIT_UNROLL
      for (int c = 0; c < C; c += kPanel / V::kWidth) __builtin_prefetch(at(to, r, c));
      __builtin_prefetch(at(to, r, C - 1) + V::kWidth - 1);
    }
  }

  /// Adds a chunk's sums to the earlier ones, or to +0, and stores them.
  SAMEBIT_INLINE void add(F (&part)[R][C]) const {
    if (tile.sums.earlier) {
      SAMEBIT_UNROLL
      for (int i = 0; i < R * C; ++i)
        part[i / C][i % C] += earlier<F>(tile.sums.earlier, i / C, i % C);
    } else {
      SAMEBIT_UNROLL
      for (int i = 0; i < R * C; ++i) part[i / C][i % C] += F{};
    }
    store(part);
  }

  SAMEBIT_INLINE void store(F (&sums)[R][C]) const {
    const Panels to = out();
    const bool last = tile.last;
    if (last && tile.out.bias) {
      const float* bias = tile.out.bias;
      SAMEBIT_UNROLL
      for (int i = 0; i < R * C; ++i) {
        sums[i / C][i % C] += V::template load<F>(bias + i % C * V::kWidth);
      }
    }
    SAMEBIT_UNROLL
    for (int i = 0; i < R * C; ++i) V::store(at(to, i / C, i % C), sums[i / C][i % C]);
    if (!last) return;
    auto nans = V::any_nan(sums[0][0], sums[R - 1][C - 1]);
    SAMEBIT_UNROLL
    for (int i = 1; i + 1 < R * C; i += 2) {
      nans |= V::any_nan(sums[i / C][i % C], sums[(i + 1) / C][(i + 1) % C]);
    }
    if (V::any(nans)) [[unlikely]] {
      unify_nans(to.data, to.row_stride, to.panel_stride);
    }
  }

 private:
  [[gnu::cold, gnu::noinline]] static void unify_nans(float* data, Index row_stride,
                                                      Index panel_stride) {
    for (int i = 0; i < R * C; ++i) {
      float* values = at({data, row_stride, panel_stride}, i / C, i % C);
      V::store(values, V::one_nan(V::template load<F>(values)));
    }
  }
};

}  // namespace samebit::cpu
