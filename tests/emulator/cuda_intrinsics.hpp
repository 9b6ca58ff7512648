// What nvcc gives a kernel, and the twins of the PTX in cuda/kernels/primitives.hpp.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "core/dialect.hpp"
#include "core/scalar.hpp"
#include "emulator/emulator.hpp"

// Forced inlining would make the kernels slow to compile under sanitizers.
#undef SAMEBIT_FN
#define SAMEBIT_FN inline

#include "gpu/kernels/primitives.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __global__
#define __grid_constant__
#define __launch_bounds__(threads, groups)
#define __syncthreads() emulator::sync_group()
#define __syncwarp() emulator::sync_warp()
#define threadIdx (emulator::cuda::Index3{emulator::thread_index()})
#define blockIdx (emulator::cuda::Index3{emulator::group_index()[0]})
#define SAMEBIT_SHARED(Type, name) Type& name = emulator::shared<Type>()

namespace emulator::cuda {
struct Index3 {
  std::uint32_t x;
};
}  // namespace emulator::cuda

namespace samebit::gpu::kernels {

SAMEBIT_FN float __fmaf_rn(float a, float b, float c) { return std::fma(a, b, c); }
SAMEBIT_FN float __fsqrt_rn(float value) { return std::sqrt(value); }
SAMEBIT_FN uint32_t __float_as_uint(float value) { return __builtin_bit_cast(uint32_t, value); }
SAMEBIT_FN float __uint_as_float(uint32_t bits) { return __builtin_bit_cast(float, bits); }

/// The sum wraps, as the instruction's does.
__attribute__((no_sanitize("undefined"))) inline int __dp4a(int a, int b, int sum) {
  int dot = 0;
  for (int i = 0; i < 32; i += 8) dot += static_cast<int8_t>(a >> i) * static_cast<int8_t>(b >> i);
  return static_cast<int>(static_cast<uint32_t>(sum) + static_cast<uint32_t>(dot));
}

inline uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t places) {
  // The instruction gives a place's fourth bit a meaning that the intrinsic does not promise.
  if (places & 0x8888) throw emulator::Fault("a place in a permute is above 7");
  const uint64_t bytes = uint64_t{high} << 32 | low;
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (places >> 4 * i & 7) & 0xFF) << 8 * i;
  return result;
}

inline uint32_t __shfl_sync(uint32_t mask, uint32_t value, int lane) {
  if (mask != ~0U) throw emulator::Fault("a shuffle leaves out some lanes");
  return emulator::gather(value).at(lane);
}
// NOLINTEND(bugprone-reserved-identifier)

// NOLINTBEGIN(performance-no-int-to-ptr)
template <class T>
inline T load(Address address) {
  return *reinterpret_cast<const T*>(address);
}

template <class T>
inline T load_constant(Address address) {
  return load<T>(address);
}

template <class T>
inline void store(Address address, T value) {
  *reinterpret_cast<T*>(address) = value;
}

/// A prefetch cannot fault, but one that strays is a mistake all the same.
inline void prefetch(Address address) {
  static_cast<void>(*reinterpret_cast<const volatile char*>(address));
}
// NOLINTEND(performance-no-int-to-ptr)

SAMEBIT_FN float widen_f16(uint32_t bits) { return widen(f16{static_cast<uint16_t>(bits)}); }
SAMEBIT_FN uint32_t narrow_f16(float value) { return to_f16(value).bits; }

/// `mma.m16n8k16` and `mma.m16n8k32` for s8, with the fragments as the PTX ISA numbers them.
template <int Depth>
void mma(Words<4>& sums, Words<Depth / 8> a, Words<Depth / 16> b) {
  struct Fragments {
    Words<Depth / 8> a;
    Words<Depth / 16> b;
  };
  const Fragments* lanes = emulator::gather(Fragments{a, b}).data();
  const int lane = static_cast<int>(emulator::thread_index() % kWarp);
  for (int i = 0; i < 4; ++i) {
    const int row = lane / 4 + (i < 2 ? 0 : 8);
    const int col = lane % 4 * 2 + i % 2;
    for (int k = 0; k < Depth; k += 4) {
      const uint32_t four_of_a = lanes[row % 8 * 4 + k % 16 / 4].a.at[row / 8 + k / 16 * 2];
      const uint32_t four_of_b = lanes[col * 4 + k % 16 / 4].b.at[k / 16];
      sums.at[i] = __dp4a(four_of_a, four_of_b, sums.at[i]);
    }
  }
}

inline void mma_depth_32(Words<4>& sums, Words<4> a, Words<2> b) { mma<32>(sums, a, b); }
inline void mma_depth_16(Words<4>& sums, Words<2> a, uint32_t b) { mma<16>(sums, a, {{b}}); }

inline uint32_t to_tf32(float value) {
  return std::isnan(value) ? 0x7FFFE000U : (__float_as_uint(value) + 0x1000U) & 0xFFFFE000U;
}

/// `mma.m16n8k8` for tf32. The instruction leaves the order of its sums open.
inline void mma_tf32(Floats<4>& sums, Words<4> a, Words<2> b) {
  struct Fragments {
    Words<4> a;
    Words<2> b;
  };
  const Fragments* lanes = emulator::gather(Fragments{a, b}).data();
  const int lane = static_cast<int>(emulator::thread_index() % kWarp);
  const auto value = [](uint32_t bits) { return __uint_as_float(bits & 0xFFFFE000U); };
  for (int i = 0; i < 4; ++i) {
    const int col = lane % 4 * 2 + i % 2;
    for (int k = 0; k < 8; ++k) {
      sums.at[i] += value(lanes[lane / 4 * 4 + k % 4].a.at[i / 2 + k / 4 * 2]) *
                    value(lanes[col * 4 + k % 4].b.at[k / 4]);
    }
  }
}

}  // namespace samebit::gpu::kernels
