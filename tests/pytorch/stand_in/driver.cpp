// The calls of CUDA that the stand-in for PyTorch makes, exported from the module for ctypes.
#include <cuda_runtime_api.h>

#include <string_view>
#include <utility>

#include "cuda/doubles.hpp"

namespace {

/// Neither the package's implicit runtimes nor PyTorch's memory and streams are ever released.
const struct AllowLeaks {
  ~AllowLeaks() { samebit::test::cuda::settings().unloading = true; }
} allow_leaks;

}  // namespace

extern "C" [[gnu::visibility("default")]] void* cuda_function(const char* name) {
#define ENTRY(function) \
  { #function, reinterpret_cast < void*>(&function) }
  const std::pair<std::string_view, void*> functions[] = {
      ENTRY(cudaDeviceSynchronize),     ENTRY(cudaEventCreateWithFlags),
      ENTRY(cudaEventRecord),           ENTRY(cudaMalloc),
      ENTRY(cudaMemcpyAsync),           ENTRY(cudaSetDevice),
      ENTRY(cudaStreamCreateWithFlags), ENTRY(cudaStreamSynchronize),
      ENTRY(cudaStreamWaitEvent),       ENTRY(cudaStreamBeginCapture),
      ENTRY(cudaStreamEndCapture),      ENTRY(cudaGraphInstantiate),
      ENTRY(cudaGraphLaunch),           ENTRY(cudaThreadExchangeStreamCaptureMode)};
  for (const auto& [known, function] : functions) {
    if (known == name) return function;
  }
  return nullptr;
}
