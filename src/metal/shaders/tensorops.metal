// The entry points of the TensorOps library.
#include "metal/shaders/primitives.hpp"
// That comes first, since it turns contraction off for all that follows.
#include "metal/shaders/tensor_tile.hpp"

namespace kernels = samebit::gpu::kernels;

/// Metal's type for each DType.
namespace elements {
using f32 = float;
using f16 = half;
using bf16 = bfloat;
}  // namespace elements

#define SAMEBIT_TENSOR_KERNEL(name, a, b, math, b_run)                                            \
  SAMEBIT_KERNEL(tensor_##name##_##b_run, Arguments) {                                            \
    SAMEBIT_SHARED(kernels::TensorTileShared, shared);                                            \
    kernels::TensorTile<elements::a, elements::b, kernels::Run::b_run, samebit::Math::math>::run( \
        arguments, shared, group, kernels::worker_of(warp, lane));                                \
  }

#define SAMEBIT_TENSOR_KERNELS(name, a, b, math)   \
  SAMEBIT_TENSOR_KERNEL(name, a, b, math, along_k) \
  SAMEBIT_TENSOR_KERNEL(name, a, b, math, along_n) \
  SAMEBIT_TENSOR_KERNEL(name, a, b, math, packed)

SAMEBIT_TENSOR_PRODUCTS(SAMEBIT_TENSOR_KERNELS)
