// What a test can do to the machine that samebit_cuda_emulated runs on, and learn from it.
//
// The doubles stand in for the CUDA runtime, for a few calls of the driver, and for the part of
// cuBLASLt that needs a GPU. Tests call them through NVIDIA's headers.
// - Work runs only when something waits for it, or has asked after it kPatience times.
// - Device memory faults when the host, or the other device, touches it. Under ASan, so do the
//   bytes around an allocation, and freed ones. Freeing waits for nothing.
// - A call that the real API's documents refuse returns its error. One that they leave undefined
//   aborts, with a message. Whatever is still allocated at exit fails the program.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <string>
#include <vector>

namespace samebit::test::cuda {

inline constexpr int kPatience = 100;

struct Gpu {
  std::string name;
  int architecture = 90;  ///< For sm_90.
  /// What the code that it runs was written for. With 0, the build has none for it.
  int code = architecture;
  cudaError_t start_error = cudaSuccess;
  bool rounds_otherwise = false;  ///< Its kernels take each alpha to be one step larger.
  /// What its next kernel or cuBLASLt product ends in, when it runs.
  cudaError_t next_fault = cudaSuccess;
};

/// Change these only while no other thread is in a call.
struct Settings {
  int driver_version = CUDART_VERSION;              ///< 0 for no driver.
  std::vector<Gpu> gpus = {{"Emulated sm_90", 90},  // At most two.
                           {"Emulated sm_75", 75}};
  /// The runtime's own destructors have run, as they do when the process exits.
  bool unloading = false;

  /// After this many more allocations, the next `failures` fail. Memory, events, streams and the
  /// loading of a kernel all count.
  std::int64_t allocations_left = INT64_MAX;
  std::int64_t failures = INT64_MAX;
  /// The same for launches, which fail for want of memory.
  std::int64_t launches_left = INT64_MAX;

  bool has_cublaslt = true;
  bool has_algorithms = true;
  /// cublasLtMatmul turns down the algorithm that the heuristics gave, as it is known to.
  bool declines_algorithms = false;
};

struct Counts {
  std::int64_t live = 0;  ///< Allocations, events and streams.
  std::int64_t device_bytes = 0;
  std::int64_t failed_allocations = 0;
  std::int64_t pending = 0;  ///< Work that has not run yet.
  std::int64_t kernels = 0;  ///< Launched.
  std::int64_t events = 0;   ///< Created.
  std::int64_t pointer_queries = 0;
  std::int64_t heuristics = 0;
  std::int64_t matmuls = 0;  ///< Taken by cublasLtMatmul.
  const void* last_workspace = nullptr;
  std::vector<bool> started = {false, false};  ///< For each device, whether it has a context.
  /// Why each call was refused for its arguments.
  std::vector<std::string> refusals;
};

Settings& settings();
Counts counts();
/// Takes the counts of matmuls and heuristics back to what they were.
void forget_products_since(const Counts& before);

/// The device whose context is current on this thread, or -1. cudaGetDevice says 0 for both.
int current_context();

/// Back to the default settings, with no fault, no kernel loaded, no context on this thread, and
/// no count but of what is live.
void reset();

}  // namespace samebit::test::cuda
