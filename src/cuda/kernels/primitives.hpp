// gpu/kernels/primitives.hpp for CUDA. Each PTX instruction is one small function, which has a twin
// in the emulator.
#pragma once

#include "gpu/kernels/primitives.hpp"

namespace samebit::gpu::kernels {

#ifdef __CUDACC__

#define SAMEBIT_SHARED(Type, name) __shared__ Type name

// From C++, nvcc would split a load whose elements are used far apart, and would not know that an
// integer leads to global memory. Volatile keeps these in order.

// clang-format off
#define SAMEBIT_LOAD(...)                                                                      \
  uint32_t w[4];                                                                               \
  if constexpr (sizeof(T) == 16) {                                                             \
    asm __VA_ARGS__("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"                                 \
                    : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3]) : "l"(address));          \
  } else if constexpr (sizeof(T) == 8) {                                                       \
    asm __VA_ARGS__("ld.global.v2.u32 {%0, %1}, [%2];" : "=r"(w[0]), "=r"(w[1]) : "l"(address)); \
  } else if constexpr (sizeof(T) == 4) {                                                       \
    asm __VA_ARGS__("ld.global.u32 %0, [%1];" : "=r"(w[0]) : "l"(address));                    \
  } else if constexpr (sizeof(T) == 2) {                                                       \
    asm __VA_ARGS__("ld.global.u16 %0, [%1];" : "=r"(w[0]) : "l"(address));                    \
  } else {                                                                                     \
    asm __VA_ARGS__("ld.global.u8 %0, [%1];" : "=r"(w[0]) : "l"(address));                     \
  }                                                                                            \
  static_assert(alignof(T) == sizeof(T) && sizeof(T) <= 16);                                   \
  T value;                                                                                     \
  __builtin_memcpy(&value, w, sizeof value);                                                   \
  return value

template <class T> SAMEBIT_FN T load(Address address) { SAMEBIT_LOAD(volatile); }
template <class T> SAMEBIT_FN T load_constant(Address address) { SAMEBIT_LOAD(); }
// clang-format on

template <class T>
SAMEBIT_FN void store(Address address, T value) {
  uint32_t w[4] = {};
  __builtin_memcpy(w, &value, sizeof value);
  if constexpr (sizeof(T) == 16) {
    asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};"
                 :
                 : "l"(address), "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]));
  } else if constexpr (sizeof(T) == 8) {
    asm volatile("st.global.v2.u32 [%0], {%1, %2};" : : "l"(address), "r"(w[0]), "r"(w[1]));
  } else if constexpr (sizeof(T) == 4) {
    asm volatile("st.global.u32 [%0], %1;" : : "l"(address), "r"(w[0]));
  } else if constexpr (sizeof(T) == 2) {
    asm volatile("st.global.u16 [%0], %1;" : : "l"(address), "r"(w[0]));
  } else {
    asm volatile("st.global.u8 [%0], %1;" : : "l"(address), "r"(w[0]));
  }
  static_assert(alignof(T) == sizeof(T));
}

SAMEBIT_FN void prefetch(Address address) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

SAMEBIT_FN float widen_f16(uint32_t bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(static_cast<uint16_t>(bits)));
  return value;
}

SAMEBIT_FN uint32_t narrow_f16(float value) {
  uint16_t bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

// The warp adds a product of signed bytes, 16 by `Depth` times `Depth` by 8, to `sums`. Lane 4g + t
// has elements 4t to 4t + 3 of rows g and g + 8 of `a`, and of column g of `b`; then the same 16
// further on. It has columns 2t and 2t + 1 of row g of the sums, and then of row g + 8.

SAMEBIT_FN void mma_depth_32(Words<4>& sums, Words<4> a, Words<2> b) {
  asm volatile(
      "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums.at[0]), "+r"(sums.at[1]), "+r"(sums.at[2]), "+r"(sums.at[3])
      : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]), "r"(b.at[0]), "r"(b.at[1]));
}

SAMEBIT_FN void mma_depth_16(Words<4>& sums, Words<2> a, uint32_t b) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32 "
      "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+r"(sums.at[0]), "+r"(sums.at[1]), "+r"(sums.at[2]), "+r"(sums.at[3])
      : "r"(a.at[0]), "r"(a.at[1]), "r"(b));
}

/// To nearest, with ties away from zero.
SAMEBIT_FN uint32_t to_tf32(float value) {
  uint32_t bits;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
  return bits;
}

/// The same in TF32, 8 deep. Lane 4g + t has element t of rows g and g + 8 of `a`, and of column g
/// of `b`; then element t + 4.
SAMEBIT_FN void mma_tf32(Floats<4>& sums, Words<4> a, Words<2> b) {
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums.at[0]), "+f"(sums.at[1]), "+f"(sums.at[2]), "+f"(sums.at[3])
      : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]), "r"(b.at[0]), "r"(b.at[1]));
}

#endif

SAMEBIT_FN float fused(float a, float b, float c) { return __fmaf_rn(a, b, c); }
SAMEBIT_FN float square_root(float value) { return __fsqrt_rn(value); }
SAMEBIT_FN uint32_t bits_of(float value) { return __float_as_uint(value); }
SAMEBIT_FN float float_of(uint32_t bits) { return __uint_as_float(bits); }

SAMEBIT_FN int dot4(uint32_t a, uint32_t b, int sum) {
  return __dp4a(static_cast<int>(a), static_cast<int>(b), sum);
}

SAMEBIT_FN uint32_t shuffle(uint32_t value, int lane) { return __shfl_sync(~0U, value, lane); }

/// Four of the `Values`, from the `4 * Word`th on, as bytes.
template <int Word, int... Values>
inline constexpr uint32_t kTableWord = [] {
  constexpr int kValues[] = {Values...};
  uint32_t bytes = 0;
  for (int i = 0; i < 4; ++i) bytes |= static_cast<uint32_t>(kValues[4 * Word + i] & 0xFF) << 8 * i;
  return bytes;
}();

template <int... Values>
SAMEBIT_FN Words<2> look_up(uint32_t nibbles) {
  // A permute picks four of eight bytes. So look in both halves of the table, and then choose.
  const uint32_t places = nibbles & 0x77777777U;
  const uint32_t sides = (nibbles >> 1 & 0x44444444U) | 0x32103210U;
  uint32_t values[2];
  SAMEBIT_UNROLLED
  for (int i = 0; i < 2; ++i) {
    values[i] = __byte_perm(
        __byte_perm(kTableWord<0, Values...>, kTableWord<1, Values...>, places >> 16 * i),
        __byte_perm(kTableWord<2, Values...>, kTableWord<3, Values...>, places >> 16 * i),
        sides >> 16 * i);
  }
  return {{__byte_perm(values[0], values[1], 0x6420), __byte_perm(values[0], values[1], 0x7531)}};
}

}  // namespace samebit::gpu::kernels
