// Devices, contexts and errors.
#include "cuda/doubles/machine.hpp"

#include <cuda.h>

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace samebit::test::cuda {
namespace {

/// Plain data, which still works after the thread's destructors have run.
struct Thread {
  std::array<int, 16> contexts;
  std::size_t depth;
  cudaError_t last_error;
  CUstreamCaptureMode capture_mode;
};
thread_local Thread thread = {};

/// A context's handle is the address of one of these.
char contexts[2];

bool exists(int device) { return device >= 0 && device < std::ssize(machine().settings.gpus); }

cudaError_t start(int device) {
  if (!exists(device)) return refusal(cudaErrorInvalidDevice, "there is no such device");
  if (const cudaError_t error = machine().settings.gpus[device].start_error) return error;
  machine().counts.started[device] = true;
  return cudaSuccess;
}

/// The driver's calls leave the runtime's last error alone.
CUresult driver_call(const std::function<cudaError_t()>& body) {
  const cudaError_t last = thread.last_error;
  const cudaError_t status = call(body);
  thread.last_error = last;
  return static_cast<CUresult>(status);
}

CUresult get_device(CUdevice* device, int index) {
  *device = index;
  return driver_call([&] { return exists(index) ? cudaSuccess : cudaErrorInvalidDevice; });
}

CUresult retain(CUcontext* context, CUdevice device) {
  *context = reinterpret_cast<CUcontext>(contexts + device);
  return driver_call([&] { return start(device); });
}

CUresult push(CUcontext context) {
  return driver_call([&] {
    const auto* handle = reinterpret_cast<const char*>(context);
    if (handle != contexts && handle != contexts + 1) misuse("cuCtxPushCurrent has no context");
    thread.contexts.at(thread.depth++) = static_cast<int>(handle - contexts);
    return cudaSuccess;
  });
}

CUresult pop(CUcontext* context) {
  if (thread.depth == 0) misuse("cuCtxPopCurrent has nothing to pop");
  *context = reinterpret_cast<CUcontext>(contexts + thread.contexts[--thread.depth]);
  return CUDA_SUCCESS;
}

CUresult swap_capture_mode(CUstreamCaptureMode* mode) {
  std::swap(*mode, thread.capture_mode);
  return CUDA_SUCCESS;
}

/// It reports large allocations in pieces, as if they had been mapped so.
CUresult address_range(CUdeviceptr* base, std::size_t* size, CUdeviceptr address) {
  constexpr std::size_t kPiece = 1 << 16;
  return driver_call([&] {
    ++machine().counts.pointer_queries;
    const auto* found = allocation_at(std::bit_cast<const void*>(address));
    if (!found || thread.depth == 0) return cudaErrorSymbolNotFound;  // CUDA_ERROR_NOT_FOUND
    const auto first = std::bit_cast<CUdeviceptr>(found->first);
    const std::size_t skipped = (address - first) / kPiece * kPiece;
    *base = first + skipped;
    *size = std::min(kPiece, found->second.size - skipped);
    return cudaSuccess;
  });
}

/// It runs after the destructors of all statics.
[[gnu::destructor]] void report_leaks() {
  const std::int64_t live = machine().counts.live;
  if (live > 0 && !machine().settings.unloading)
    misuse(std::to_string(live) + " allocations, events or streams were never released");
}

}  // namespace

Machine& machine() {
  static Machine& only = *new Machine;
  return only;
}

void misuse(const std::string& what) {
  std::fprintf(stderr, "Misuse of CUDA: %s\n", what.c_str());
  std::abort();
}

cudaError_t call(const std::function<cudaError_t()>& body) {
  const std::lock_guard lock(machine().mutex);
  const Settings& now = machine().settings;
  const cudaError_t status = now.unloading                ? cudaErrorCudartUnloading
                             : now.driver_version < 13000 ? cudaErrorInsufficientDriver
                             : now.gpus.empty()           ? cudaErrorNoDevice
                                                          : body();
  if (status != cudaSuccess && status != cudaErrorNotReady) thread.last_error = status;
  return status;
}

cudaError_t call_on_device(const std::function<cudaError_t(int)>& body, bool releases) {
  return call([&] {
    if (thread.depth == 0) {
      if (const cudaError_t error = cudaSetDevice(0)) return error;
    }
    const int device = current_context();
    const cudaError_t& fault = machine().faults[device];
    const cudaError_t status = fault && !releases ? fault : body(device);
    return fault ? fault : status;
  });
}

cudaError_t unsafe_in_a_capture() {
  if (!any_capture() || thread.capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return cudaSuccess;
  return spoil(*any_capture(), cudaErrorStreamCaptureUnsupported, "the call has spoilt a capture");
}

bool out_of_memory() {
  Settings& now = machine().settings;
  if (now.allocations_left > 0) {
    --now.allocations_left;
    return false;
  }
  if (now.failures == 0) return false;
  --now.failures;
  ++machine().counts.failed_allocations;
  return true;
}

void* driver_function(const std::string& name) {
  const std::map<std::string, void*> functions = {
      {"cuDeviceGet", reinterpret_cast<void*>(get_device)},
      {"cuDevicePrimaryCtxRetain", reinterpret_cast<void*>(retain)},
      {"cuCtxPushCurrent_v2", reinterpret_cast<void*>(push)},
      {"cuCtxPopCurrent_v2", reinterpret_cast<void*>(pop)},
      {"cuThreadExchangeStreamCaptureMode", reinterpret_cast<void*>(swap_capture_mode)},
      {"cuMemGetAddressRange_v2", reinterpret_cast<void*>(address_range)}};
  return functions.contains(name) ? functions.at(name) : nullptr;
}

Settings& settings() { return machine().settings; }

Counts counts() {
  const std::lock_guard lock(machine().mutex);
  return machine().counts;
}

void forget_products_since(const Counts& before) {
  const std::lock_guard lock(machine().mutex);
  machine().counts.matmuls = before.matmuls;
  machine().counts.heuristics = before.heuristics;
}

int current_context() { return thread.depth > 0 ? thread.contexts[thread.depth - 1] : -1; }

void reset() {
  Machine& all = machine();
  const std::lock_guard lock(all.mutex);
  const Counts before = std::exchange(all.counts, {});
  all.counts.live = before.live;
  all.counts.device_bytes = before.device_bytes;
  all.counts.pending = before.pending;
  all.settings = {};
  all.faults = {};
  all.loaded_kernels.clear();
  thread = {};
}

}  // namespace samebit::test::cuda

using namespace samebit::test::cuda;

cudaError_t cudaGetLastError() { return std::exchange(thread.last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return thread.last_error; }

const char* cudaGetErrorName(cudaError_t error) {
  switch (error) {
#define NAME(value) \
  case value:       \
    return #value;
    NAME(cudaSuccess)
    NAME(cudaErrorInvalidValue)
    NAME(cudaErrorMemoryAllocation)
    NAME(cudaErrorCudartUnloading)
    NAME(cudaErrorInvalidConfiguration)
    NAME(cudaErrorDevicesUnavailable)
    NAME(cudaErrorNoKernelImageForDevice)
    NAME(cudaErrorInvalidResourceHandle)
    NAME(cudaErrorIllegalAddress)
    NAME(cudaErrorMisalignedAddress)
#undef NAME
    default:
      return "cudaErrorUnknown";
  }
}

const char* cudaGetErrorString(cudaError_t error) { return error ? "emulated error" : "no error"; }

cudaError_t cudaDriverGetVersion(int* driverVersion) {
  *driverVersion = machine().settings.driver_version;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return call([&] {
    *count = static_cast<int>(machine().settings.gpus.size());
    return cudaSuccess;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  return call([&] {
    if (!exists(device)) return refusal(cudaErrorInvalidDevice, "there is no such device");
    const Gpu& gpu = machine().settings.gpus[device];
    *prop = {};
    gpu.name.copy(prop->name, sizeof prop->name - 1);
    prop->major = gpu.architecture / 10;
    prop->minor = gpu.architecture % 10;
    prop->multiProcessorCount = 2;  // So that small problems fill the device.
    return cudaSuccess;
  });
}

cudaError_t cudaGetDevice(int* device) {
  return call([&] {
    *device = std::max(current_context(), 0);
    return cudaSuccess;
  });
}

cudaError_t cudaSetDevice(int device) {
  return call([&] {
    if (const cudaError_t error = start(device)) return error;
    thread.depth = std::max<std::size_t>(thread.depth, 1);
    thread.contexts[thread.depth - 1] = device;
    return cudaSuccess;
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  const auto wanted = static_cast<CUstreamCaptureMode>(*mode);
  *mode = static_cast<cudaStreamCaptureMode>(std::exchange(thread.capture_mode, wanted));
  return cudaSuccess;
}
