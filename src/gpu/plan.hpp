// From operations to kernel launches, for CUDA and Metal alike. No device is involved.
//
// No operation is empty, and weights are packed. Every address in an operand is the device's, those
// of pointer arrays and row lists too.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "gpu/backend.hpp"
#include "ops/attention/attention.hpp"
#include "ops/cast/cast.hpp"
#include "ops/dequantize/dequantize.hpp"
#include "ops/quantize/quantize.hpp"
#include "ops/rows/rows.hpp"

namespace samebit::gpu {

/// The family of tile kernels, which take many rows. All other kernels are the same everywhere.
enum class Tiles {
  cuda_dp4a,  ///< sm_75, which has no int8 `mma` of depth 32.
  cuda_mma,
  metal_simdgroup,
  metal_tensorops,
};

/// What planning knows of a device.
struct Profile {
  Tiles tiles;
  int cores;  ///< Multiprocessors, or a guess.
};

/// Work that would need more scratch than this goes in slabs.
inline constexpr Index kScratchBudget = Index{32} << 20;

/// These two take the arguments of gpu::Device and gpu::Queue, and make the same promises.
Index scratch_size(std::span<const Problem> problems);
std::vector<Launch> plan_products(const Profile& profile, Method method,
                                  std::span<const Problem> problems, std::span<std::byte> scratch);

std::vector<Launch> plan(const Cast& cast);
std::vector<Launch> plan(const Dequantize& dequantize);
std::vector<Launch> plan(const RowOperation& op);
std::vector<Launch> plan(const Quantize& op);

/// This one may be empty.
Index scratch_size(const Attention& op);
std::vector<Launch> plan(const Attention& op, std::span<std::byte> scratch);

}  // namespace samebit::gpu
