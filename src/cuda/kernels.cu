// The entry points. Their names are the planner's.
#include "cuda/kernels.hpp"
#include "cuda/kernels/primitives.hpp"
// That comes first, since it declares the instructions.
#include "cuda/kernels/float_tile.hpp"
#include "cuda/kernels/half_strip.hpp"
#include "cuda/kernels/quantized_strip.hpp"
#include "cuda/kernels/quantized_tile.hpp"
#include "gpu/kernels/shared.hpp"

namespace samebit::cuda {
namespace {

namespace kernels = gpu::kernels;
using kernels::kQuantizedTileThreads;
using kernels::kThreads;

/// Tells the compiler that it is not negative, and so can be divided with a shift.
SAMEBIT_FN int worker() { return static_cast<int>(threadIdx.x % kThreads); }

}  // namespace

// `groups` of them must fit on a multiprocessor, which limits their registers. A grid constant can
// be indexed where it lies, without a copy for each thread.
#define SAMEBIT_KERNEL(name, Type, threads, groups)  \
  __global__ void __launch_bounds__(threads, groups) \
      name(const __grid_constant__ kernels::Type arguments)

namespace entry {

#define SAMEBIT_PLAIN(name, Type, groups) \
  SAMEBIT_KERNEL(name, Type, kThreads, groups) { kernels::name(arguments, blockIdx.x, worker()); }
#define SAMEBIT_SHARING(name, Type, groups, Shared)         \
  SAMEBIT_KERNEL(name, Type, kThreads, groups) {            \
    SAMEBIT_SHARED(kernels::Shared, shared);                \
    kernels::name(arguments, shared, blockIdx.x, worker()); \
  }
SAMEBIT_SHARED_KERNELS(SAMEBIT_PLAIN, SAMEBIT_SHARING)

template <class Tile>
SAMEBIT_FN void run_tile(const kernels::Arguments& arguments) {
  SAMEBIT_SHARED(typename Tile::Shared, shared);
  Tile::run(arguments, shared, blockIdx.x, worker());
}

SAMEBIT_KERNEL(float_tile_large, Arguments, kThreads, 1) {
  run_tile<kernels::FloatTile<kernels::kLargeFloatTile>>(arguments);
}

SAMEBIT_KERNEL(float_tile_small, Arguments, kThreads, 2) {
  run_tile<kernels::FloatTile<kernels::kSmallFloatTile>>(arguments);
}

// Code for any one architecture has only the tiles that are planned for it.

SAMEBIT_KERNEL(quantized_tile_mma, Arguments, kQuantizedTileThreads, 2) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
  __trap();
#else
  run_tile<kernels::QuantizedTile<kernels::MmaDots>>(arguments);
#endif
}

SAMEBIT_KERNEL(quantized_strip_mma, Arguments, kThreads, 2) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
  __trap();
#else
  run_tile<kernels::QuantizedStrip>(arguments);
#endif
}

SAMEBIT_KERNEL(half_strip_mma, Arguments, kThreads, 2) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
  __trap();
#else
  run_tile<kernels::HalfStrip>(arguments);
#endif
}

SAMEBIT_KERNEL(quantized_tile_dp4a, Arguments, kQuantizedTileThreads, 2) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  __trap();
#else
  run_tile<kernels::QuantizedTile<kernels::Dp4aDots>>(arguments);
#endif
}

}  // namespace entry

/// ENTRY(name, arguments, ...) for each.
#define SAMEBIT_CUDA_KERNELS(ENTRY)       \
  SAMEBIT_SHARED_KERNELS(ENTRY, ENTRY)    \
  ENTRY(float_tile_large, Arguments, )    \
  ENTRY(float_tile_small, Arguments, )    \
  ENTRY(half_strip_mma, Arguments, )      \
  ENTRY(quantized_tile_mma, Arguments, )  \
  ENTRY(quantized_strip_mma, Arguments, ) \
  ENTRY(quantized_tile_dp4a, Arguments, )

const void* find_kernel(std::string_view name) {
#define SAMEBIT_FIND(kernel, ...) \
  if (name == #kernel) return reinterpret_cast<const void*>(entry::kernel);
  SAMEBIT_CUDA_KERNELS(SAMEBIT_FIND)
  return nullptr;
}

}  // namespace samebit::cuda
