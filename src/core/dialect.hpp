// The dialect of code that is written once for the CPU, CUDA and Metal.
//
// It is the C++17 that Metal's shading language takes: no standard library, double, recursion or
// base class, and an address space on every pointer and reference. Metal reserves the words
// `thread`, `device`, `constant`, `kernel` and `half`.
//
//   SAMEBIT_FN        starts every function
//   SAMEBIT_CONSTANT  starts a constant outside a function
//   SAMEBIT_TABLE     starts a constant array that kernels index
//   SAMEBIT_THREAD    qualifies what a pointer or reference leads to: a thread's own variable,
//   SAMEBIT_GROUP     its group's shared memory,
//   SAMEBIT_ARGUMENT  or the kernel's arguments, or a table
//   SAMEBIT_HOST      is defined unless a GPU's compiler is reading
#pragma once

#ifdef __METAL_VERSION__

#define SAMEBIT_FN inline __attribute__((always_inline))
#define SAMEBIT_CONSTANT constant constexpr
#define SAMEBIT_TABLE constant constexpr
#define SAMEBIT_THREAD thread
#define SAMEBIT_GROUP threadgroup
#define SAMEBIT_ARGUMENT constant
#define SAMEBIT_NAN as_type<float>(0x7FC00000U)

// In place of core/matrix.hpp. The shader source starts with the enums of samebit/types.hpp.
namespace samebit {
using Index = int64_t;
SAMEBIT_CONSTANT int kChunk = 256;
SAMEBIT_CONSTANT int kBlock = 32;
}  // namespace samebit

#else

#include <cstdint>

#include "core/matrix.hpp"

#ifdef __CUDACC__
#define SAMEBIT_FN __device__ __forceinline__
#define SAMEBIT_TABLE __device__ constexpr
#else
#define SAMEBIT_FN [[gnu::always_inline]] inline
#define SAMEBIT_TABLE inline constexpr
#define SAMEBIT_HOST
#endif
#define SAMEBIT_CONSTANT inline constexpr
#define SAMEBIT_THREAD
#define SAMEBIT_GROUP
#define SAMEBIT_ARGUMENT
#define SAMEBIT_NAN __builtin_nanf("")

#endif
