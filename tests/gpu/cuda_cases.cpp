#include "cuda/kernels.hpp"
#include "emulator/cuda_kernels.hpp"
#include "gpu/cases.hpp"

namespace samebit::test {

using gpu::Tiles;

const std::vector<Case> kFloatCases = {{"few_floats", {Tiles::cuda_mma, 100}, gpu::kNoTile, 11, 70},
                                       {"few_floats", {Tiles::cuda_mma, 1}, gpu::kNoTile, 3, 600},
                                       {"float_tile_large", {Tiles::cuda_mma, 1}, 0, 140, 140},
                                       {"float_tile_small", {Tiles::cuda_mma, 1}, 1, 70, 70}};
const std::vector<Case> kQuantizedCases = {
    {"one_quantized", {Tiles::cuda_mma, 100}, gpu::kNoTile, 1, 40},
    {"few_quantized", {Tiles::cuda_mma, 100}, gpu::kNoTile, 11, 40},
    {"few_quantized", {Tiles::cuda_mma, 1}, gpu::kNoTile, 4, 600},
    {"quantized_tile_mma", {Tiles::cuda_mma, 1}, 0, 45, 70},
    {"quantized_strip_mma", {Tiles::cuda_mma, 1}, 1, 45, 20},
    {"quantized_tile_dp4a", {Tiles::cuda_dp4a, 1}, 0, 45, 70}};

void emulate(const gpu::Launch& launch, std::uint32_t groups, const void* arguments) {
  emulator::cuda::launch(cuda::find_kernel(launch.kernel), {groups, 1, 1}, launch.threads,
                         arguments);
}

}  // namespace samebit::test
