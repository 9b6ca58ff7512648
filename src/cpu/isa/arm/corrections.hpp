// What Arm's three ways of taking integer dot products share.
#pragma once

#include <arm_neon.h>

#include "cpu/kernels/layouts.hpp"
#include "cpu/kernels/round.hpp"

namespace samebit::cpu {

template <class V>
struct ArmDot {
  /// A "start" is what a sum begins from, so that the weights' zero point cancels. It is stored
  /// as a whole vector: the vector units are the limit, and a plain load needs none of them.
  struct Corrections {
    std::int32_t starts[kBlocks][5][4];  ///< For 0, 8 and 16, and for 32 in each half block.
  };

  SAMEBIT_INLINE static void find_corrections(const ChunkCodes& codes, Corrections& corrections,
                                              HalfSums& sums) {
    for (int b = 0; b < kBlocks; ++b) {
      const int32x4_t first = vpaddlq_s16(vpaddlq_s8(vld1q_s8(codes[b])));
      const int32x4_t second = vpaddlq_s16(vpaddlq_s8(vld1q_s8(codes[b] + 16)));
      const int32x4_t pairs = vpaddq_s32(first, second);
      const int32x4_t halves = vpaddq_s32(pairs, pairs);
      const int32x4_t whole = vpaddq_s32(halves, halves);
      V::store(corrections.starts[b][0], int32x4_t{});
      V::store(corrections.starts[b][1], whole * -8);
      V::store(corrections.starts[b][2], whole * -16);
      V::store(corrections.starts[b][3], vdupq_laneq_s32(halves, 0) * -32);
      V::store(corrections.starts[b][4], vdupq_laneq_s32(halves, 1) * -32);
      sums[0][b] = halves[0];
      sums[1][b] = halves[1];
    }
  }

 protected:
  template <class Codes, class Input>
  SAMEBIT_INLINE static typename V::I start(const Input* input, Index b, int half = 0) {
    constexpr int kStored = Codes::kZero == 0   ? 0
                            : Codes::kHalves    ? 32
                            : Codes::kZero <= 8 ? 8
                                                : 16;
    return for_zero_point<kStored, Codes::kZero>(
        vld1q_s32(input->corrections.starts[b][kStored == 32 ? 3 + half : kStored / 8]));
  }

  template <class Input>
  SAMEBIT_INLINE static int8x16_t half_block(const Input* input, Index b, int half) {
    return vld1q_s8(input->codes[b] + 16 * half);
  }

  /// Every class's codes are valid as signed bytes.
  template <class Layout>
  SAMEBIT_INLINE static int8x16_t codes(const Layout& weights, Index b, int t) {
    return V::template as<int8x16_t>(weights.codes(b, t));
  }

  template <class Layout>
  SAMEBIT_INLINE static typename V::I multiplier(const Layout& weights, Index b, int half) {
    return V::template as<int32x4_t>(weights.multiplier(b, half)) >> 16;
  }

  /// Makes the compiler load again what it has loaded before, and not keep it and spill.
  SAMEBIT_INLINE static void forget_loads() { asm volatile("" ::: "memory"); }
};

}  // namespace samebit::cpu
