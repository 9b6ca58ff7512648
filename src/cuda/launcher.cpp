#include "cuda/launcher.hpp"

#include "core/fail.hpp"
#include "cuda/kernels.hpp"

namespace samebit::cuda {
namespace {

/// The kernel that copies one float. All are compiled for the same GPUs, so it speaks for them.
const void* any_kernel() {
  return find_kernel(gpu::plan(Cast{1, 1, kNoBatch, {}, {}, ""}).front().kernel);
}

}  // namespace

Launcher::Launcher(const Context& context, const cudaDeviceProp& properties) : context_(context) {
  const Context::Current current(context);
  cudaFuncAttributes code = {};
  const cudaError_t status = cudaFuncGetAttributes(&code, any_kernel());
  if (status == cudaErrorMemoryAllocation) context.check(status, "its kernels");
  if (status != cudaSuccess) {
    fail(ErrorCode::unavailable, context.name, " is an sm_", properties.major, properties.minor,
         ", and cannot load the kernels of this build: ", take_error(status));
  }
  // A newer GPU that runs code written for sm_75 has no more instructions than that one.
  profile_ = {code.ptxVersion >= 80 ? gpu::Tiles::cuda_mma : gpu::Tiles::cuda_dp4a,
              properties.multiProcessorCount};
}

void Launcher::load(std::span<const gpu::Launch> launches) {
  for (const gpu::Launch& launch : launches) {
    if (loaded_.contains(launch.kernel)) continue;
    const void* kernel = find_kernel(launch.kernel);
    cudaFuncAttributes code = {};
    context_.check(cudaFuncGetAttributes(&code, kernel), "cudaFuncGetAttributes");
    loaded_.emplace(launch.kernel, kernel);
  }
}

void Launcher::launch(const gpu::Launch& launch, cudaStream_t stream) const {
  void* arguments = const_cast<std::byte*>(launch.arguments.data());
  const dim3 groups(launch.groups[0], launch.groups[1], launch.groups[2]);
  context_.check(cudaLaunchKernel(loaded_.at(launch.kernel), groups, dim3(launch.threads),
                                  &arguments, 0, stream),
                 "cudaLaunchKernel");
}

}  // namespace samebit::cuda
