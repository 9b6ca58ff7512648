// Tile kernels for quantized weights, over any layout and any way of taking integer dot products.
//
// V::Dot is that way:
//   Corrections                                 what cancels zero points, for a chunk of inputs
//   find_corrections(codes, corrections, sums)  fills those in, and the sum of each half block
//   add_block(layouts, inputs, b, dots)         dots[r][c] += block b of input r · that of vector c
//   find_half<Side>(layouts, inputs, b, dots)   the same for one half of it, if `dots` are zeros
// If add_block takes a fifth argument, it calls that with (r, c) as each dot is complete, and gets
// the new sum. A tile then needs no registers for all its dots at once. It may also pass the dot,
// as floats, in place of adding it to `dots`.
#pragma once

#include <type_traits>

#include "cpu/kernels/layouts.hpp"
#include "cpu/kernels/prefetcher.hpp"
#include "cpu/kernels/round.hpp"
#include "cpu/kernels/tile_sums.hpp"

namespace samebit::cpu {

template <class V, class Layout, int R, int C>
class QuantizedTileOf {
  using F = typename V::F;
  using I = typename V::I;
  /// With one scale for a row, the sums are int32, in scratch too, until the last chunk.
  static constexpr bool kWholeRow = Layout::Codes::kWholeRow;
  using Sum = std::conditional_t<kWholeRow, I, F>;

 public:
  static void run(const Tile& tile) {
    // With more rows, decoding is a small part of the work, and not worth as much code.
    constexpr int kUnrolled = R > 2 && Layout::kUnrolled > 2 ? 2 : Layout::kUnrolled;
    Prefetcher<V, C * V::kWidth / kPanel, kBlocks> prefetcher(tile);
    const Index panel_stride = tile.w.panel_stride;
    for (Index number = 0; number < tile.count; ++number) {
      const TileSums<V, R, C> sums = {tile, number};
      // Rounded rows are always kInputBytes apart, and constant offsets save registers.
      const Rounded<V>* inputs[R];
      SAMEBIT_UNROLL
      for (int r = 0; r < R; ++r) {
        inputs[r] = reinterpret_cast<const Rounded<V>*>(tile.x.data + number * tile.x.step +
                                                        r * kInputBytes);
      }
      typename Layout::Header headers[C];
      Layout weights[C];
      SAMEBIT_UNROLL
      for (int c = 0; c < C; ++c) {
        weights[c].panel =
            tile.w.data + number * tile.w.step + c * V::kWidth / kPanel * panel_stride;
        weights[c].col = c * V::kWidth % kPanel;
        weights[c].read_header(headers[c]);
      }
      if (tile.last) sums.prefetch();
      Sum part[R][C];
      const Sum zero = V::in_order(Sum{});  // Or the loop becomes a slow memset.
      SAMEBIT_UNROLL
      for (int i = 0; i < R * C; ++i) part[i / C][i % C] = zero;
      for_each_block<kUnrolled>(tile.depth, [&](Index b) SAMEBIT_INLINE_LAMBDA {
        if constexpr (V::kWeaves && R == 1 && C * V::kWidth == kPanel) {
          prefetcher.template fetch_woven<Layout::kBlockLines>(b % kWoven * tile.prefetch.turn);
        } else {
          prefetcher.template fetch<Layout::kBlockLines>();
        }
        // Zen 4 fetches into L1 at half of memory's speed, unless loads in order set off its own
        // prefetcher.
        if (Layout::kOutOfOrder && tile.prefetch.far != 0) [[unlikely]]
          prefetcher.template fetch<Layout::kBlockLines, false>(tile.prefetch.far);
        prefetcher.advance();
        if constexpr (Layout::Codes::kHalfScales) {
          add_half<0>(weights, inputs, b, part);
          add_half<1>(weights, inputs, b, part);
        } else {
          add_block(weights, inputs, b, part);
        }
      });
      Layout::put_in_order(part);
      finish(sums, inputs, part);
    }
  }

 private:
  template <int Side>
  SAMEBIT_INLINE static void add_half(const Layout (&weights)[C],
                                      const Rounded<V>* const (&inputs)[R], Index b,
                                      Sum (&part)[R][C]) {
    I dots[R][C] = {};
    V::Dot::template find_half<Side>(weights, inputs, b, dots);
    SAMEBIT_UNROLL
    for (int i = 0; i < R * C; ++i) {
      const F scale = weights[i % C].scale(b, Side) * inputs[i / C]->scale[b];
      Sum& sum = part[i / C][i % C];
      V::compute_now(sum = V::fma(V::to_float(dots[i / C][i % C]), scale, sum));
    }
  }

  SAMEBIT_INLINE static void add_block(const Layout (&weights)[C],
                                       const Rounded<V>* const (&inputs)[R], Index b,
                                       Sum (&part)[R][C]) {
    I dots[R][C] = {};
    if constexpr (kWholeRow) {
      SAMEBIT_UNROLL
      for (int i = 0; i < R * C; ++i) dots[i / C][i % C] = part[i / C][i % C];
    }
    const auto add_dot = [&](int r, int c, auto... as_float) SAMEBIT_INLINE_LAMBDA {
      const Rounded<V>& input = *inputs[r];
      Sum& sum = part[r][c];
      if constexpr (kWholeRow) {
        sum = dots[r][c];
      } else if constexpr (sizeof...(as_float) > 0) {
        sum = V::fma(as_float..., weights[c].scale(b) * input.scale[b], sum);
      } else {
        sum = V::fma(V::to_float(dots[r][c]), weights[c].scale(b) * input.scale[b], sum);
      }
      if constexpr (Layout::Codes::kMinimums) {
        // These steps are exact, but for the sign of a zero, which a chunk's sum loses.
        const F low = weights[c].minimum(b, 0) * input.half_sums[0][b];
        const F both = V::fma(weights[c].minimum(b, 1), V::splat(input.half_sums[1][b]), low);
        sum = V::fma(weights[c].offset(b), both * input.scale[b], sum);
      } else if constexpr (Layout::Codes::kOffset) {
        sum = V::fma(weights[c].offset(b), V::splat(input.scaled_sum[b]), sum);
      }
      return sum;
    };
    if constexpr (requires { V::Dot::add_block(weights, inputs, b, dots); }) {
      V::Dot::add_block(weights, inputs, b, dots);
      SAMEBIT_UNROLL
      for (int i = 0; i < R * C; ++i) add_dot(i / C, i % C);
    } else {
      V::Dot::add_block(weights, inputs, b, dots, add_dot);
    }
  }

  SAMEBIT_INLINE static void finish(const TileSums<V, R, C>& sums,
                                    const Rounded<V>* const (&inputs)[R], const Sum (&part)[R][C]) {
    const Tile& tile = sums.tile;
    F values[R][C];
    SAMEBIT_UNROLL
    for (int i = 0; i < R * C; ++i) {
      Sum sum = part[i / C][i % C];
      if constexpr (kWholeRow) {
        if (tile.sums.earlier) sum += sums.template earlier<I>(tile.sums.earlier, i / C, i % C);
        if (tile.last) {
          const Index col = i % C * V::kWidth;
          const F scales = V::template load<F>(tile.w.scales + sums.number * tile.w.step +
                                               V::column(col, tile.w.panel_stride, 4));
          sum = V::template as<I>(V::to_float(sum) * (scales * inputs[i / C]->scale[0]));
        }
      }
      values[i / C][i % C] = V::template as<F>(sum);
    }
    kWholeRow ? sums.store(values) : sums.add(values);
  }
};

template <class V, class Layout>
struct QuantizedTile {
  template <int R, int C>
  static constexpr TileKernel run = QuantizedTileOf<V, Layout, R, C>::run;
};

}  // namespace samebit::cpu
