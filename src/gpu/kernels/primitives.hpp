// All that the shared kernels ask of a device. Each back end defines the functions declared here.
//
// A warp is what Metal calls a simdgroup, and its threads are its lanes. A worker is a thread's
// number in its group.
#pragma once

#include "gpu/kernels/arguments.hpp"

// The barriers are macros so that an emulator can tell one from another. Each orders shared memory,
// and must be reached by the whole group or warp.
#ifdef __METAL_VERSION__
#define SAMEBIT_SYNC_GROUP() metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup)
#define SAMEBIT_SYNC_WARP() metal::simdgroup_barrier(metal::mem_flags::mem_threadgroup)
#else
#define SAMEBIT_SYNC_GROUP() __syncthreads()
#define SAMEBIT_SYNC_WARP() __syncwarp()
#endif

// Arrays stay in registers only if every loop over them is unrolled. An emulator has no such need.
#if defined(__CUDACC__)
#define SAMEBIT_UNROLLED _Pragma("unroll")
#define SAMEBIT_ROLLED _Pragma("unroll 1")
#elif defined(__METAL__)
#define SAMEBIT_UNROLLED _Pragma("clang loop unroll(full)")
#define SAMEBIT_ROLLED _Pragma("clang loop unroll(disable)")
#else
#define SAMEBIT_UNROLLED
#define SAMEBIT_ROLLED
#endif

namespace samebit::gpu::kernels {

/// Neighbours that one instruction loads or stores.
template <class T, int Count>
struct alignas(sizeof(T) * Count) Vector {
  T at[Count];
};
template <int Count>
using Words = Vector<uint32_t, Count>;
template <int Count>
using Floats = Vector<float, Count>;

/// The address is aligned for a T. Kernels reach the device's memory in no other way.
template <class T>
SAMEBIT_FN T load(Address address);
/// For memory that the kernel never writes, so that two such loads may become one.
template <class T>
SAMEBIT_FN T load_constant(Address address);
template <class T>
SAMEBIT_FN void store(Address address, T value);

/// A hint that the address will soon be read. It may do nothing.
SAMEBIT_FN void prefetch(Address address);

/// `a * b + c`, rounded once.
SAMEBIT_FN float fused(float a, float b, float c);
/// Rounded to nearest even.
SAMEBIT_FN float square_root(float value);
SAMEBIT_FN uint32_t bits_of(float value);
SAMEBIT_FN float float_of(uint32_t bits);

/// The f16 in the low 16 bits.
SAMEBIT_FN float widen_f16(uint32_t bits);
/// Rounds to nearest even. The value is not a NaN.
SAMEBIT_FN uint32_t narrow_f16(float value);

/// `sum` plus the products of four pairs of signed bytes.
SAMEBIT_FN int dot4(uint32_t a, uint32_t b, int sum);

/// Which of the sixteen `Values` the low nibble of each byte stands for, and then the high one.
template <int... Values>
SAMEBIT_FN Words<2> look_up(uint32_t nibbles);

/// The `value` of another lane. The whole warp must call it.
SAMEBIT_FN uint32_t shuffle(uint32_t value, int lane);

/// The shuffle shows the compiler that all lanes have the same number, which saves registers and
/// makes branches on it cheap.
SAMEBIT_FN int warp_of(int worker) {
  return static_cast<int>(shuffle(static_cast<uint32_t>(worker / kWarp), 0) % kWarps);
}

/// The floats from `first` on, which is aligned for them.
template <int Count>
SAMEBIT_FN SAMEBIT_GROUP Floats<Count>& floats_at(SAMEBIT_GROUP float* first) {
  return *reinterpret_cast<SAMEBIT_GROUP Floats<Count>*>(first);
}

/// The lesser of a count that may be huge and one that is not.
SAMEBIT_FN int at_most(Index count, int most) {
  return count < most ? static_cast<int>(count) : most;
}

/// The operations that ops/matmul/epilogue.hpp and core/rounding.hpp are written in.
struct DeviceScalar {
  using F = float;
  SAMEBIT_FN static F splat(float value) { return value; }
  SAMEBIT_FN static F fma(F a, F b, F c) { return fused(a, b, c); }
  SAMEBIT_FN static uint32_t bits(F value) { return bits_of(value); }
  SAMEBIT_FN static F from_bits(uint32_t value) { return float_of(value); }
};

}  // namespace samebit::gpu::kernels
