// NEON: thirty-two registers of four floats.
#pragma once

#include <arm_neon.h>

#include "cpu/kernels/table.hpp"

namespace samebit::cpu {
namespace {  // Each lane that builds on these compiles a copy of its own, with its own flags.

struct Neon : Vectors<Neon, 4> {
  using Narrow = Neon;
  using FloatShapes = Shapes<8, 6, 2, 0, 6>;
  template <DType T>
  using TransposingShapes = Shapes<4, 0, 0, 0, 4>;
  static constexpr int kExpandHalvesFrom = 13;

  SAMEBIT_INLINE static uint8x16_t raw(U value) { return as<uint8x16_t>(value); }

  SAMEBIT_INLINE static F fma(F a, F b, F c) { return vfmaq_f32(c, a, b); }
  /// Multiplying by an element spares the broadcast, which would take a vector unit.
  SAMEBIT_INLINE static void add_product(F& sum, F input, F weights) {
    asm volatile("fmla %0.4s, %1.4s, %2.s[0]" : "+w"(sum) : "w"(weights), "w"(input[0]));
  }
  SAMEBIT_INLINE static F load_f16(const void* p) { return vcvt_f32_f16(load<float16x4_t>(p)); }
  SAMEBIT_INLINE static F load_bf16(const void* p) {
    return as<F>(vshll_n_u16(load<uint16x4_t>(p), 16));
  }
  SAMEBIT_INLINE static F load_small_e4m3(const void* p) {
    const int16x4_t extended = vget_low_s16(vmovl_s8(as<int8x8_t>(vdup_n_u32(load<uint32_t>(p)))));
    return vcvt_f32_f16(as<float16x4_t>(e4m3_as_f16(as<uint16x4_t>(extended))));
  }
  SAMEBIT_INLINE static U load_bytes(const void* p) {
    return shuffle(splat_word(p), numbers() + 0x80808000U);
  }
  SAMEBIT_INLINE static I load_codes(const void* p) {
    return as<I>(shuffle(splat_word(p), (numbers() << 24) + 0x00808080U)) >> 24;
  }
  SAMEBIT_INLINE static I to_int(F values) { return vcvtnq_s32_f32(values); }
  using Vectors::max;
  SAMEBIT_INLINE static F max(F a, F b) { return vmaxq_f32(a, b); }
  SAMEBIT_INLINE static void store_f16(void* p, F values) { store(p, vcvt_f16_f32(values)); }
  SAMEBIT_INLINE static void store_low_halves(void* p, U words) { store(p, vmovn_u32(words)); }

  SAMEBIT_INLINE static void transpose(const std::byte* p, Index stride, U (&words)[4]) {
    const U rows[4] = {load<U>(p), load<U>(p + stride), load<U>(p + 2 * stride),
                       load<U>(p + 3 * stride)};
    const U low[2] = {vzip1q_u32(rows[0], rows[2]), vzip1q_u32(rows[1], rows[3])};
    const U high[2] = {vzip2q_u32(rows[0], rows[2]), vzip2q_u32(rows[1], rows[3])};
    words[0] = vzip1q_u32(low[0], low[1]);
    words[1] = vzip2q_u32(low[0], low[1]);
    words[2] = vzip1q_u32(high[0], high[1]);
    words[3] = vzip2q_u32(high[0], high[1]);
  }

  SAMEBIT_INLINE static U repeat(const void* p) { return load<U>(p); }
  SAMEBIT_INLINE static U load_apart(const std::byte* p, Index /*stride*/) { return load<U>(p); }
  template <int Bytes>
  SAMEBIT_INLINE static U zip(U a, U b, bool high) {
    if constexpr (Bytes == 2) {
      return as<U>(high ? vzip2q_u16(as<uint16x8_t>(a), as<uint16x8_t>(b))
                        : vzip1q_u16(as<uint16x8_t>(a), as<uint16x8_t>(b)));
    } else if constexpr (Bytes == 4) {
      return high ? vzip2q_u32(a, b) : vzip1q_u32(a, b);
    } else {
      return as<U>(high ? vzip2q_u64(as<uint64x2_t>(a), as<uint64x2_t>(b))
                        : vzip1q_u64(as<uint64x2_t>(a), as<uint64x2_t>(b)));
    }
  }
  static constexpr bool kShuffleWraps = false;
  SAMEBIT_INLINE static U shuffle(U table, U indices) {
    return as<U>(vqtbl1q_u8(raw(table), raw(indices)));
  }
  SAMEBIT_INLINE static U gather(const std::uint32_t* table, const std::byte* indices) {
    const auto entry = [&](int i) SAMEBIT_INLINE_LAMBDA {
      return table[load<std::uint16_t>(indices + 4 * i)];
    };
    return U{entry(0), entry(1), entry(2), entry(3)};
  }
  SAMEBIT_INLINE static U nibbles(U bytes, Index high) {
    if (!__builtin_constant_p(high)) return Vectors::nibbles(bytes, high);
    return high ? as<U>(raw(bytes) >> 4) : bytes & 0x0F0F0F0FU;
  }
  SAMEBIT_INLINE static U where(U bytes, std::uint32_t bits, std::uint32_t value) {
    return as<U>(vtstq_u8(raw(bytes), raw(bits + U{}))) & value * 0x01010101U;
  }
  SAMEBIT_INLINE static void split_f16(U words, F& low, F& high) {
    low = vcvt_f32_f16(as<float16x4_t>(vmovn_u32(words)));
    high = vcvt_f32_f16(as<float16x4_t>(vshrn_n_u32(words, 16)));
  }

  SAMEBIT_INLINE static I largest(const I (&vectors)[4]) {
    return vpmaxq_s32(vpmaxq_s32(vectors[0], vectors[1]), vpmaxq_s32(vectors[2], vectors[3]));
  }
  SAMEBIT_INLINE static U any_nan(F a, F b) {
    const F either = vmaxq_f32(a, b);  // It passes a NaN on.
    return ~vceqq_f32(either, either);
  }
  SAMEBIT_INLINE static bool any(U mask) { return vmaxvq_u32(mask) != 0; }

  SAMEBIT_INLINE static void store_codes(std::int8_t* p, const F (&codes)[8]) {
    const auto halves = [&](int i) SAMEBIT_INLINE_LAMBDA {
      return as<int8x16_t>(vuzp1q_s16(as<int16x8_t>(vcvtnq_s32_f32(codes[i])),
                                      as<int16x8_t>(vcvtnq_s32_f32(codes[i + 1]))));
    };
    store(p, vuzp1q_s8(halves(0), halves(2)));
    store(p + 16, vuzp1q_s8(halves(4), halves(6)));
  }
};

}  // namespace
}  // namespace samebit::cpu
