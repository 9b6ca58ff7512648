#include "gpu/cases.hpp"
#include "metal/shader_runner.hpp"

namespace samebit::test {

using gpu::Tiles;

const std::vector<Case> kFloatCases = {
    {"few_floats", {Tiles::metal_simdgroup, 100}, gpu::kNoTile, 11, 70},
    {"simdgroup_floats_large", {Tiles::metal_simdgroup, 1}, 0, 100, 100},
    {"simdgroup_floats_small", {Tiles::metal_simdgroup, 1}, 1, 50, 50}};
const std::vector<Case> kQuantizedCases = {
    {"one_quantized", {Tiles::metal_simdgroup, 100}, gpu::kNoTile, 1, 40},
    {"few_quantized", {Tiles::metal_simdgroup, 100}, gpu::kNoTile, 11, 40},
    {"few_quantized", {Tiles::metal_simdgroup, 1}, gpu::kNoTile, 2, 260},
    {"simdgroup_quantized", {Tiles::metal_simdgroup, 1}, 0, 80, 50}};

void emulate(const gpu::Launch& launch, std::uint32_t groups, const void* arguments) {
  metal::run_kernel(launch.kernel, {groups, 1, 1}, launch.threads,
                    static_cast<const std::byte*>(arguments));
}

}  // namespace samebit::test
