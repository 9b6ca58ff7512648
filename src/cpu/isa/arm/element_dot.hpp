// Integer dot products from sdot, which takes four input codes as one element of a register.
#pragma once

#include "cpu/isa/arm/corrections.hpp"

namespace samebit::cpu {

/// One vector of columns is finished before the next is begun, which leaves registers for a tile's
/// float sums and its inputs.
template <class V>
struct ElementDot : ArmDot<V> {
  template <class Layout, class Input, class I, int R, int C, class Done>
  SAMEBIT_INLINE static void add_block(const Layout (&weights)[C], Input* const (&inputs)[R],
                                       Index b, I (&dots)[R][C], const Done& done) {
    using Codes = typename Layout::Codes;
    int8x16_t halves[2][R];
    if constexpr (!Codes::kMultipliers) {
      load(inputs, b, 0, halves[0]);
      load(inputs, b, 1, halves[1]);
    }
    SAMEBIT_UNROLL
    for (int c = 0; c < C; ++c) {
      ElementDot::forget_loads();
      I sums[R];
      if constexpr (Codes::kMultipliers) {
        SAMEBIT_UNROLL
        for (int half = 0; half < 2; ++half) {
          load(inputs, b, half, halves[half]);  // Two sets of sums leave no room to keep them.
          SAMEBIT_UNROLL
          for (int r = 0; r < R; ++r)
            sums[r] = ElementDot::template start<Codes>(inputs[r], b, half);
          add_steps<1>(weights[c], b, half, halves, sums);
          const I multiplier = ElementDot::multiplier(weights[c], b, half);
          SAMEBIT_UNROLL
          for (int r = 0; r < R; ++r) dots[r][c] = V::in_order(dots[r][c] + sums[r] * multiplier);
        }
      } else {
        SAMEBIT_UNROLL
        for (int r = 0; r < R; ++r) {
          sums[r] = Layout::Codes::kWholeRow ? dots[r][c]
                                             : ElementDot::template start<Codes>(inputs[r], b);
        }
        add_steps<2>(weights[c], b, 0, halves, sums);
        SAMEBIT_UNROLL
        for (int r = 0; r < R; ++r) dots[r][c] = sums[r];
      }
      SAMEBIT_UNROLL
      for (int r = 0; r < R; ++r) V::compute_now(done(r, c));
    }
  }

  template <int Side, class Layout, class Input, class I, int R, int C>
  SAMEBIT_INLINE static void find_half(const Layout (&weights)[C], Input* const (&inputs)[R],
                                       Index b, I (&dots)[R][C]) {
    int8x16_t halves[2][R];
    load(inputs, b, Side, halves[Side]);
    SAMEBIT_UNROLL
    for (int c = 0; c < C; ++c) {
      I sums[R];
      SAMEBIT_UNROLL
      for (int r = 0; r < R; ++r)
        sums[r] = ElementDot::template start<typename Layout::Codes>(inputs[r], b, Side);
      add_steps<1>(weights[c], b, Side, halves, sums);
      SAMEBIT_UNROLL
      for (int r = 0; r < R; ++r) dots[r][c] = sums[r];
    }
  }

 private:
  template <class Input, int R>
  SAMEBIT_INLINE static void load(Input* const (&inputs)[R], Index b, int half,
                                  int8x16_t (&codes)[R]) {
    SAMEBIT_UNROLL
    for (int r = 0; r < R; ++r) codes[r] = ElementDot::half_block(inputs[r], b, half);
  }

  /// `Count` half blocks from `first` on. They go in step, as a word may hold nibbles of both.
  template <int Count, int Element = 0, class Layout, class I, int R>
  SAMEBIT_INLINE static void add_steps(const Layout& weights, Index b, int first,
                                       const int8x16_t (&halves)[2][R], I (&sums)[R]) {
    SAMEBIT_UNROLL
    for (int i = 0; i < Count; ++i) {
      const int8x16_t codes = ElementDot::codes(weights, b, 4 * (first + i) + Element);
      SAMEBIT_UNROLL
      for (int r = 0; r < R; ++r) {
        sums[r] = vdotq_laneq_s32(sums[r], codes, halves[first + i][r], Element);
        V::compute_now(sums[r]);
      }
    }
    if constexpr (Element < 3) add_steps<Count, Element + 1>(weights, b, first, halves, sums);
  }
};

}  // namespace samebit::cpu
