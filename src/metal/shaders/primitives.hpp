// gpu/kernels/primitives.hpp for Metal, and the form of an entry point.
#pragma once

#include <metal_stdlib>

// The safe math mode alone would still fuse a multiply and an add within one statement.
#pragma METAL fp contract(off)

using namespace metal;

#include "gpu/kernels/primitives.hpp"

// The emulator has twins of these, which list the kernel, share the variable, and note the memory.
#ifdef __METAL__
/// Starts an entry point. It belongs outside any namespace, which would be part of its name.
#define SAMEBIT_KERNEL(name, Type)                                                \
  kernel void name(constant samebit::gpu::kernels::Type& arguments [[buffer(0)]], \
                   uint group [[threadgroup_position_in_grid]],                   \
                   ushort warp [[simdgroup_index_in_threadgroup]],                \
                   ushort lane [[thread_index_in_simdgroup]])
#define SAMEBIT_SHARED(Type, name) threadgroup Type name
#define SAMEBIT_READ(T, address) (*reinterpret_cast<const device T*>(address))
#define SAMEBIT_WRITTEN(T, address) (*reinterpret_cast<device T*>(address))
#endif

namespace samebit::gpu::kernels {

template <class T>
SAMEBIT_FN T load(Address address) {
  return SAMEBIT_READ(T, address);
}

template <class T>
SAMEBIT_FN T load_constant(Address address) {
  return load<T>(address);
}

template <class T>
SAMEBIT_FN void store(Address address, T value) {
  SAMEBIT_WRITTEN(T, address) = value;
}

SAMEBIT_FN int worker_of(ushort warp, ushort lane) { return warp * kWarp + lane; }

SAMEBIT_FN void prefetch(Address) {}

SAMEBIT_FN float fused(float a, float b, float c) { return metal::fma(a, b, c); }
SAMEBIT_FN float square_root(float value) { return metal::precise::sqrt(value); }
SAMEBIT_FN uint32_t bits_of(float value) { return as_type<uint32_t>(value); }
SAMEBIT_FN float float_of(uint32_t bits) { return as_type<float>(bits); }

SAMEBIT_FN float widen_f16(uint32_t bits) {
  return static_cast<float>(as_type<half>(static_cast<uint16_t>(bits)));
}

SAMEBIT_FN uint32_t narrow_f16(float value) { return as_type<uint16_t>(static_cast<half>(value)); }

SAMEBIT_FN uint32_t shuffle(uint32_t value, int lane) {
  return metal::simd_shuffle(value, static_cast<ushort>(lane));
}

// Apple's GPUs have no dot product of bytes, and are slow to multiply or convert integers. But a
// float instruction reads an f16 at no cost, and two masks turn bytes into those.

/// Four signed bytes as f16s that are greater by kSpreadBias, in the order 0 2 1 3.
SAMEBIT_FN Words<2> spread(uint32_t bytes) {
  return {{(bytes & 0x00FF00FFU) ^ 0x64806480U, (bytes >> 8 & 0x00FF00FFU) ^ 0x64806480U}};
}
SAMEBIT_CONSTANT float kSpreadBias = 1024 + 128;

/// The value of one of the two bytes in a spread word.
SAMEBIT_FN float code_in(uint32_t word, int which) {
  return widen_f16(word >> 16 * which) - kSpreadBias;
}

SAMEBIT_FN int dot4(uint32_t a, uint32_t b, int sum) {
  const Words<2> left = spread(a);
  const Words<2> right = spread(b);
  float products = 0;
  SAMEBIT_UNROLLED
  for (int i = 0; i < 4; ++i) {
    products = fused(code_in(left.at[i / 2], i % 2), code_in(right.at[i / 2], i % 2), products);
  }
  return sum + static_cast<int>(products);
}

template <int... Values>
SAMEBIT_FN Words<2> look_up(uint32_t nibbles) {
  const int8_t table[] = {Values...};
  Words<2> values = {};
  SAMEBIT_UNROLLED
  for (int i = 0; i < 8; ++i) {
    const uint32_t code = nibbles >> 4 * i & 15;
    const auto value = static_cast<uint8_t>(table[code]);
    values.at[i % 2] |= static_cast<uint32_t>(value) << i / 2 * 8;
  }
  return values;
}

}  // namespace samebit::gpu::kernels
