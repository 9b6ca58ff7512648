#include "emulator/cuda_kernels.hpp"

#include <atomic>
#include <iterator>

#include "emulator/cuda_intrinsics.hpp"
// The intrinsics must come first.
#include "cuda/kernels.cu"  // NOLINT(bugprone-suspicious-include)

namespace emulator::cuda {
namespace {

namespace kernels = samebit::gpu::kernels;

struct Entry {
  std::string_view name;
  std::size_t argument_bytes;
  void (*run)(const void* arguments);
};

#define ENTRY(name, Type, ...)                                              \
  {#name, sizeof(kernels::Type), [](const void* bytes) {                    \
     samebit::cuda::entry::name(*static_cast<const kernels::Type*>(bytes)); \
   }},
const Entry kEntries[] = {SAMEBIT_CUDA_KERNELS(ENTRY)};
#undef ENTRY

std::atomic<int> counts[std::size(kEntries)];

std::size_t number_of(const void* kernel) {
  for (std::size_t i = 0; i < std::size(kEntries); ++i) {
    if (samebit::cuda::find_kernel(kEntries[i].name) == kernel) return i;
  }
  throw Fault("that is not a kernel");
}

}  // namespace

KernelInfo describe(const void* kernel) {
  const Entry& entry = kEntries[number_of(kernel)];
  const std::string_view name = entry.name;
  const int threads =
      name.starts_with("quantized_tile") ? kernels::kQuantizedTileThreads : kernels::kThreads;
  return {name.data(), entry.argument_bytes, static_cast<std::uint32_t>(threads),
          name.ends_with("mma")};
}

void launch(const void* kernel, const Extent& groups, std::uint32_t threads,
            const void* arguments) {
  const std::size_t number = number_of(kernel);
  ++counts[number];
  run(groups, threads, [&] { kEntries[number].run(arguments); });
}

std::map<std::string, int> launch_counts() {
  std::map<std::string, int> all;
  for (std::size_t i = 0; i < std::size(kEntries); ++i) all.emplace(kEntries[i].name, counts[i]);
  return all;
}

}  // namespace emulator::cuda
