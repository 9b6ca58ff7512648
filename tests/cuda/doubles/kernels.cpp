#include <climits>
#include <cmath>
#include <cstring>

#include "cuda/doubles/machine.hpp"
#include "emulator/cuda_kernels.hpp"
#include "gpu/kernels/arguments.hpp"

using namespace samebit::test::cuda;

namespace {

/// A kernel is loaded when it is first named, which takes memory.
cudaError_t load(const void* kernel, int device) {
  if (machine().settings.gpus[device].code == 0) return cudaErrorNoKernelImageForDevice;
  if (machine().loaded_kernels.contains({device, kernel})) return cudaSuccess;
  if (out_of_memory()) return cudaErrorMemoryAllocation;
  machine().loaded_kernels.insert({device, kernel});
  return cudaSuccess;
}

}  // namespace

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attr, const void* func) {
  return call_on_device([&](int device) {
    *attr = {};
    attr->maxThreadsPerBlock = static_cast<int>(emulator::cuda::describe(func).most_threads);
    attr->ptxVersion = machine().settings.gpus[device].code;
    return load(func, device);
  });
}

cudaError_t cudaLaunchKernel(const void* func, dim3 gridDim, dim3 blockDim, void** args,
                             std::size_t sharedMem, cudaStream_t stream) {
  return call_on_device([&](int device) {
    const emulator::cuda::KernelInfo kernel = emulator::cuda::describe(func);
    const std::shared_ptr<Stream> found = find_stream(stream, device);
    if (!found || found->device != device)
      return refusal(cudaErrorInvalidResourceHandle, "a launch has another device's stream");
    if (gridDim.x - 1 >= INT_MAX || gridDim.y - 1 >= 65535 || gridDim.z - 1 >= 65535 ||
        blockDim.x - 1 >= kernel.most_threads) {
      return refusal(cudaErrorInvalidConfiguration, "a launch is empty or too large");
    }
    if (blockDim.y != 1 || blockDim.z != 1 || sharedMem != 0)
      misuse("the emulator has only groups along one axis, with static shared memory");
    Settings& now = machine().settings;
    if (kernel.needs_sm_80 && now.gpus[device].code < 80)
      misuse(std::string(kernel.name) + " needs sm_80");
    if (const cudaError_t error = load(func, device)) return error;
    if (now.launches_left == 0) return cudaErrorMemoryAllocation;
    --now.launches_left;
    ++machine().counts.kernels;

    samebit::gpu::kernels::Arguments arguments = {};  // No kernel's are larger.
    if (kernel.argument_bytes > sizeof arguments) misuse("a kernel has a larger parameter");
    std::memcpy(&arguments, args[0], kernel.argument_bytes);
    if (now.gpus[device].rounds_otherwise && kernel.argument_bytes == sizeof arguments) {
      for (auto& member : arguments.members) member.alpha = std::nextafter(member.alpha, INFINITY);
    }
    enqueue_kernel(found, [=] {
      emulator::cuda::launch(func, {gridDim.x, gridDim.y, gridDim.z}, blockDim.x, &arguments);
    });
    return cudaSuccess;
  });
}
