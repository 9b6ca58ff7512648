// Integer dot products for any AArch64, from smull and smlal.
#pragma once

#include "cpu/isa/arm/corrections.hpp"

namespace samebit::cpu {

/// These instructions cannot take bytes by element, so the inputs are broadcast. A row at a time,
/// a whole panel shares each broadcast.
template <class V>
struct LongDot : ArmDot<V> {
  template <class Layout, class Input, class I, int R, int C, class Done>
  SAMEBIT_INLINE static void add_block(const Layout (&weights)[C], Input* const (&inputs)[R],
                                       Index b, I (&dots)[R][C], const Done& done) {
    using Codes = typename Layout::Codes;
    SAMEBIT_UNROLL
    for (int r = 0; r < R; ++r) {
      LongDot::forget_loads();
      if constexpr (Codes::kBytes) {
        add_signed(weights, inputs[r], b, dots[r]);
      } else if constexpr (Codes::kLargest > 63) {
        add_small<0, 2>(weights, inputs[r], b, dots[r]);
        add_small<2, 2>(weights, inputs[r], b, dots[r]);
        add_small<4, 2>(weights, inputs[r], b, dots[r]);
        add_small<6, 2>(weights, inputs[r], b, dots[r]);
      } else if constexpr (Codes::kMultipliers) {
        add_small<0, 4>(weights, inputs[r], b, dots[r]);
        add_small<4, 4>(weights, inputs[r], b, dots[r]);
      } else {
        add_small<0, 8>(weights, inputs[r], b, dots[r]);
      }
      SAMEBIT_UNROLL
      for (int c = 0; c < C; ++c) V::compute_now(done(r, c));
    }
  }

  template <int Side, class Layout, class Input, class I, int R, int C>
  SAMEBIT_INLINE static void find_half(const Layout (&weights)[C], Input* const (&inputs)[R],
                                       Index b, I (&dots)[R][C]) {
    SAMEBIT_UNROLL
    for (int r = 0; r < R; ++r) {
      LongDot::forget_loads();
      add_small<4 * Side, 4>(weights, inputs[r], b, dots[r]);
    }
  }

 private:
  /// Four int16 for each of a vector's columns.
  struct Products {
    int16x8_t low;
    int16x8_t high;

    SAMEBIT_INLINE void add(int8x16_t a, int8x16_t b, bool first) {
      low = first ? vmull_s8(vget_low_s8(a), vget_low_s8(b))
                  : vmlal_s8(low, vget_low_s8(a), vget_low_s8(b));
      high = V::in_order(first ? vmull_high_s8(a, b) : vmlal_high_s8(high, a, b));
      low = V::in_order(low);
    }
  };

  template <class Input>
  SAMEBIT_INLINE static int8x16_t broadcast(const Input* input, Index b, int t) {
    const auto words = V::in_order(V::template as<int32x4_t>(LongDot::half_block(input, b, t / 4)));
    return V::template as<int8x16_t>(vdupq_n_s32(words[t % 4]));
  }

  /// An int16 holds `Steps` products of such codes.
  template <int First, int Steps, class Layout, class Input, class I, int C>
  SAMEBIT_INLINE static void add_small(const Layout (&weights)[C], const Input* input, Index b,
                                       I (&dots)[C]) {
    using Codes = typename Layout::Codes;
    constexpr int kMost = Steps * Codes::kLargest * 127;
    static_assert(kMost <= INT16_MAX);
    Products sums[C] = {};
    SAMEBIT_UNROLL
    for (int step = 0; step < Steps; ++step) {
      const int t = Steps == 8 ? Layout::step(step) : First + step;
      const int8x16_t four = broadcast(input, b, t);
      SAMEBIT_UNROLL
      for (int c = 0; c < C; ++c) sums[c].add(LongDot::codes(weights[c], b, t), four, step == 0);
    }
    SAMEBIT_UNROLL
    for (int c = 0; c < C; ++c) {
      I dot = 2 * kMost <= INT16_MAX
                  ? vpaddlq_s16(vpaddq_s16(sums[c].low, sums[c].high))
                  : vpaddq_s32(vpaddlq_s16(sums[c].low), vpaddlq_s16(sums[c].high));
      if constexpr (Codes::kZero != 0 && First % (Codes::kHalves ? 4 : 8) == 0)
        dot += LongDot::template start<Codes>(input, b, First / 4);
      if constexpr (Codes::kMultipliers) dot *= LongDot::multiplier(weights[c], b, First / 4);
      dots[c] += dot;
    }
  }

  /// An int16 holds two products of full bytes, since an input is never -128.
  template <class Layout, class Input, class I, int C>
  SAMEBIT_INLINE static void add_signed(const Layout (&weights)[C], const Input* input, Index b,
                                        I (&dots)[C]) {
    int32x4_t low[C] = {};
    int32x4_t high[C] = {};
    SAMEBIT_UNROLL
    for (int t = 0; t < 4; ++t) {
      const int8x16_t fours[2] = {broadcast(input, b, t), broadcast(input, b, t + 4)};
      SAMEBIT_UNROLL
      for (int c = 0; c < C; ++c) {
        Products sums = {};
        sums.add(LongDot::codes(weights[c], b, t), fours[0], true);
        sums.add(LongDot::codes(weights[c], b, t + 4), fours[1], false);
        low[c] = V::in_order(t == 0 ? vpaddlq_s16(sums.low) : vpadalq_s16(low[c], sums.low));
        high[c] = V::in_order(t == 0 ? vpaddlq_s16(sums.high) : vpadalq_s16(high[c], sums.high));
      }
    }
    SAMEBIT_UNROLL
    for (int c = 0; c < C; ++c) dots[c] += vpaddq_s32(low[c], high[c]);
  }
};

}  // namespace samebit::cpu
