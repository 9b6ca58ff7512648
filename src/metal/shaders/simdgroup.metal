// The entry points of the simdgroup library. Their names are the planner's.
#include "metal/shaders/primitives.hpp"
// That comes first, since it turns contraction off for all that follows.
#include "gpu/kernels/shared.hpp"
#include "metal/shaders/float_tile.hpp"
#include "metal/shaders/quantized_tile.hpp"

namespace kernels = samebit::gpu::kernels;

#define SAMEBIT_PLAIN(name, Type, groups) \
  SAMEBIT_KERNEL(name, Type) { kernels::name(arguments, group, kernels::worker_of(warp, lane)); }
#define SAMEBIT_SHARING(name, Type, groups, Shared)                          \
  SAMEBIT_KERNEL(name, Type) {                                               \
    SAMEBIT_SHARED(kernels::Shared, shared);                                 \
    kernels::name(arguments, shared, group, kernels::worker_of(warp, lane)); \
  }
SAMEBIT_SHARED_KERNELS(SAMEBIT_PLAIN, SAMEBIT_SHARING)

SAMEBIT_KERNEL(simdgroup_floats_large, Arguments) {
  SAMEBIT_SHARED(kernels::FloatTileShared<kernels::kLargeSimdgroupTile>, shared);
  kernels::float_tile(arguments, shared, group, kernels::worker_of(warp, lane));
}

SAMEBIT_KERNEL(simdgroup_floats_small, Arguments) {
  SAMEBIT_SHARED(kernels::FloatTileShared<kernels::kSmallSimdgroupTile>, shared);
  kernels::float_tile(arguments, shared, group, kernels::worker_of(warp, lane));
}

SAMEBIT_KERNEL(simdgroup_quantized, Arguments) {
  SAMEBIT_SHARED(kernels::QuantizedTileShared, shared);
  kernels::quantized_tile(arguments, shared, group, kernels::worker_of(warp, lane));
}
