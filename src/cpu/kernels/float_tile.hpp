// Tile kernels for float weights. Each element of a vector is one output column, so an output's sum
// runs through k in order whatever the vector's width.
#pragma once

#include "cpu/kernels/prefetcher.hpp"
#include "cpu/kernels/tile_sums.hpp"

namespace samebit::cpu {

/// One k of a tile.
template <class V, class F, int R, int C>
SAMEBIT_INLINE void add_products(const std::byte* x, Index x_stride, const F (&weights)[C],
                                 F (&part)[R][C]) {
  SAMEBIT_UNROLL
  for (int r = 0; r < R; ++r) {
    if constexpr (C == 1 && V::kWidth == kPanel) {
      V::add_product(part[r][0], x + r * x_stride, weights[0]);
    } else {
      const F input = V::splat(V::template load<float>(x + r * x_stride));
      SAMEBIT_UNROLL
      for (int c = 0; c < C; ++c) V::add_product(part[r][c], input, weights[c]);
    }
  }
}

/// Weights whose n is contiguous, as in a packed panel.
template <class V, DType T>
struct Contiguous {
  using F = typename V::F;
  template <int R, int C>
  using Prefetching = Prefetcher<V, (C * V::kWidth + kPanel - 1) / kPanel, kChunk / 8, R <= 4>;

  template <int R, int C>
  static constexpr int kTogether = 1;

  template <int R, int C>
  SAMEBIT_INLINE static void chunk(const Tile& tile, const std::byte* x, const std::byte* w,
                                   Prefetching<R, C>& prefetcher, F (&parts)[1][R][C]) {
    if (T == DType::f32 && tile.x.k_stride != 0) {
      steps(tile, x, 4, tile.x.k_stride, w, prefetcher, parts[0]);
    } else {
      steps(tile, x, tile.x.row_stride, 4, w, prefetcher, parts[0]);
    }
  }

 private:
  template <int R, int C>
  SAMEBIT_INLINE static void steps(const Tile& tile, const std::byte* x, Index row_stride,
                                   Index k_stride, const std::byte* w,
                                   Prefetching<R, C>& prefetcher, F (&part)[R][C]) {
    const Index w_stride = tile.w.stride;
    const Index panel_stride = tile.w.panel_stride;
    const auto step = [&]() SAMEBIT_INLINE_LAMBDA {
      F weights[C];
      SAMEBIT_UNROLL
      for (int c = 0; c < C; ++c) {
        weights[c] = V::template load_floats<T>(
            w + V::column(c * V::kWidth, panel_stride, V::template kSize<T>));
      }
      add_products<V>(x, row_stride, weights, part);
      x += k_stride;
      w += w_stride;
      if constexpr (V::kWidth == kPanel) w = V::hidden(w);  // Each vector has its own address.
    };
    const unsigned depth = tile.depth;
    for (unsigned left = depth / 8; left > 0; --left) {
      prefetcher.template fetch<2 * V::template kSize<T>>();
      prefetcher.advance();
      SAMEBIT_UNROLL
      for (int k = 0; k < 8; ++k) step();
    }
    SAMEBIT_LOOP
    for (unsigned left = depth % 8; left > 0; --left) step();
  }
};

/// Weights whose k is contiguous, transposed in registers. That pays for a few rows only.
template <class V, DType T>
struct Transposing {
  using F = typename V::F;
  using U = typename V::U;
  static constexpr int kStep = V::template kTransposed<T>;  ///< The k in 16 bytes.
  static constexpr int kSize = V::template kSize<T>;

  template <int R, int C>
  using Prefetching = Prefetcher<V, C * V::kWidth / 4, kChunk / kStep, false>;

  /// Few sums would wait on their own latency, so narrow vectors take two tiles by turns. With a
  /// whole panel's rows, that makes more streams than memory serves well.
  template <int R, int C>
  static constexpr int kTogether = (R * C <= 3 && V::kWidth < kPanel) ? 2 : 1;

  template <int N, int R, int C>
  SAMEBIT_INLINE static void chunk(const Tile& tile, const std::byte* x, const std::byte* w,
                                   Prefetching<R, C>& prefetcher, F (&parts)[N][R][C]) {
    const Index x_stride = tile.x.row_stride;
    const Index k_stride = tile.x.k_stride != 0 ? tile.x.k_stride : 4;
    const Index w_stride = tile.w.stride;
    const Index w_step = tile.w.step;
    const std::byte* inputs[N];
    SAMEBIT_UNROLL
    for (int i = 0; i < N; ++i) inputs[i] = x + i * tile.x.step;
    const auto rows_of = [&](int i, int c) SAMEBIT_INLINE_LAMBDA {
      return V::hidden(w + i * w_step + c * V::kWidth * w_stride);
    };
    const auto step = [&](int i, const auto& weights_of) SAMEBIT_INLINE_LAMBDA {
      F weights[C];
      SAMEBIT_UNROLL
      for (int c = 0; c < C; ++c) weights[c] = weights_of(c);
      add_products<V>(inputs[i], x_stride, weights, parts[i]);
      inputs[i] = V::hidden(inputs[i] + k_stride);
    };

    for (int left = tile.depth / kStep; left > 0;) {
      // Rows that are 4 KiB apart push each other out of L1, so each line is best read at once.
      if constexpr (V::kWidth == kPanel && C == 1) {
        if (left >= 4 && (reinterpret_cast<std::uintptr_t>(w) & 48) == 0) {
          U words[4][4];
          V::transpose_lines(w, w_stride, words);
          SAMEBIT_UNROLL
          for (int k = 0; k < 4 * kStep; ++k) {
            if (k % kStep == 0) prefetcher.take_turn(k / kStep * tile.prefetch.turn);
            step(0, [&](int /*c*/) SAMEBIT_INLINE_LAMBDA {
              return V::template element<T>(words[k / kStep], k % kStep);
            });
          }
          left -= 4, w += 64;
          continue;
        }
      }
      SAMEBIT_UNROLL
      for (int i = 0; i < N; ++i) {
        prefetcher.take_turn(((i - N * left) & 3) * tile.prefetch.turn);
        U words[C][4];
        SAMEBIT_UNROLL
        for (int c = 0; c < C; ++c) V::transpose(rows_of(i, c), w_stride, words[c]);
        SAMEBIT_UNROLL
        for (int k = 0; k < kStep; ++k) {
          step(i, [&](int c) SAMEBIT_INLINE_LAMBDA { return V::template element<T>(words[c], k); });
        }
      }
      left -= 1, w += 16;
    }
    for (int left = tile.depth % kStep; left > 0; --left, w += kSize) {
      SAMEBIT_UNROLL
      for (int i = 0; i < N; ++i) {
        step(i, [&](int c) SAMEBIT_INLINE_LAMBDA {
          return V::template gather_floats<T>(rows_of(i, c), w_stride);
        });
      }
    }
  }
};

template <class V, class Weights>
struct FloatTile {
  using F = typename V::F;

  template <int R, int C>
  static void run(const Tile& tile) {
    typename Weights::template Prefetching<R, C> prefetcher(tile);
    constexpr int kTogether = Weights::template kTogether<R, C>;
    Index number = 0;
    if constexpr (kTogether > 1) {
      for (; number + kTogether <= tile.count; number += kTogether)
        run_together<kTogether, R, C>(tile, number, prefetcher);
    }
    for (; number < tile.count; ++number) run_together<1, R, C>(tile, number, prefetcher);
  }

 private:
  /// Tiles from `first` on. They add to the earlier sums in order, so they may be the same
  /// outputs'.
  template <int N, int R, int C, class Prefetching>
  SAMEBIT_INLINE static void run_together(const Tile& tile, Index first, Prefetching& prefetcher) {
    F parts[N][R][C];
    SAMEBIT_UNROLL
    for (int n = 0; n < N; ++n) {
      const TileSums<V, R, C> sums = {tile, first + n};
      F(&part)[R][C] = parts[n];
      if (tile.sums.begun) {
        SAMEBIT_UNROLL
        for (int i = 0; i < R * C; ++i) {
          part[i / C][i % C] = sums.template earlier<F>(tile.sums.begun, i / C, i % C);
        }
      } else {
        SAMEBIT_UNROLL
        for (int i = 0; i < R * C; ++i) part[i / C][i % C] = F{};
      }
      if (tile.depth >= 32) sums.prefetch();
    }
    Weights::chunk(tile, tile.x.data + first * tile.x.step, tile.w.data + first * tile.w.step,
                   prefetcher, parts);
    SAMEBIT_UNROLL
    for (int n = 0; n < N; ++n) TileSums<V, R, C>{tile, first + n}.add(parts[n]);
  }
};

/// FormatKernels::expand for narrow floats.
template <class V, DType T>
void expand_floats(const std::byte* packed, int depth, std::byte* piece) {
  for (int k = 0; k < depth; ++k) {
    SAMEBIT_UNROLL
    for (int col = 0; col < kPanel; col += V::kWidth) {
      const int i = k * kPanel + col;
      V::store(piece + 4 * i, V::template load_floats<T>(packed + V::template kSize<T> * i));
    }
  }
}

}  // namespace samebit::cpu
