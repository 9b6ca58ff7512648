#include "cuda/context.hpp"

#include "core/fail.hpp"
#include "platform/shared_library.hpp"

namespace samebit::cuda {

/// What the runtime has no call for.
struct Driver {
  const SharedLibrary file{"libcuda.so.1"};
  SAMEBIT_IMPORT(get_device, cuDeviceGet);
  SAMEBIT_IMPORT(retain, cuDevicePrimaryCtxRetain);
  SAMEBIT_IMPORT(push, cuCtxPushCurrent_v2);
  SAMEBIT_IMPORT(pop, cuCtxPopCurrent_v2);
  SAMEBIT_IMPORT(swap_capture_mode, cuThreadExchangeStreamCaptureMode);
  SAMEBIT_IMPORT(address_range, cuMemGetAddressRange_v2);
};

namespace {

/// The two interfaces number their errors alike.
cudaError_t as_error(CUresult result) { return static_cast<cudaError_t>(result); }

}  // namespace

std::string take_error(cudaError_t status) {
  cudaGetLastError();
  return std::string(cudaGetErrorString(status)) + " (" + cudaGetErrorName(status) + ')';
}

Context::Context(int device)
    : index(device), name("cuda:" + std::to_string(device)), driver_(std::make_unique<Driver>()) {
  CUdevice handle = 0;
  cudaError_t status = as_error(driver_->get_device(&handle, device));
  if (status == cudaSuccess) status = as_error(driver_->retain(&context_, handle));
  if (status == cudaSuccess) return;
  fail(status == cudaErrorMemoryAllocation ? ErrorCode::out_of_memory : ErrorCode::unavailable,
       name, " cannot be started: ", take_error(status));
}

Context::~Context() = default;

Context::Current::Current(const Context& context) : Current(context, std::nothrow) {
  context.check(status, "cuCtxPushCurrent");
}

Context::Current::Current(const Context& context, std::nothrow_t /*tag*/) noexcept
    : status(as_error(context.driver_->push(context.context_))), driver_(*context.driver_) {
  if (status == cudaSuccess) driver_.swap_capture_mode(&mode_);
}

Context::Current::~Current() {
  if (status != cudaSuccess) return;
  driver_.swap_capture_mode(&mode_);
  CUcontext popped = nullptr;
  driver_.pop(&popped);
}

void Context::check(cudaError_t status, const char* call) const {
  if (status == cudaSuccess) return;
  const std::string error = take_error(status);
  if (status == cudaErrorMemoryAllocation)
    fail(ErrorCode::out_of_memory, name, " has no memory left for ", call);
  fail(ErrorCode::device, name, " has faulted, as ", call, " reports: ", error);
}

std::size_t Context::mapped_bytes(const void* address, std::size_t size) const {
  const auto first = reinterpret_cast<CUdeviceptr>(address);
  std::size_t known = 0;
  // A buffer may span many ranges, as those of PyTorch's expandable segments do.
  while (known < size) {
    CUdeviceptr base = 0;
    std::size_t length = 0;
    if (driver_->address_range(&base, &length, first + known) != CUDA_SUCCESS ||
        base + length <= first + known) {
      return known > 0 ? known : size;
    }
    known = base + length - first;
  }
  return size;
}

}  // namespace samebit::cuda
