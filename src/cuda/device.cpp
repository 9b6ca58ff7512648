#include "core/fail.hpp"
#include "cuda/backend.hpp"
#include "cuda/context.hpp"
#include "cuda/known_pointers.hpp"
#include "cuda/lanes.hpp"
#include "cuda/queue.hpp"

namespace samebit::cuda {
namespace {

constexpr int kOldestGpu = 75;

struct Buffer final : gpu::Buffer {
  explicit Buffer(const Context& its_context) : context(its_context) {}
  ~Buffer() override {
    if (!release) return;
    if (lent) context.quietly(cudaDeviceSynchronize);  // cudaFree does not promise to wait.
    context.quietly([&] { return release(handle); });
  }

  void set(void* first, std::size_t bytes) {
    handle = first;
    address = static_cast<std::byte*>(first);
    size = bytes;
  }

  const Context& context;
  cudaError_t (*release)(void*) = nullptr;  ///< Null for the caller's memory.
};

class Device final : public gpu::Device {
 public:
  Device(int index, const cudaDeviceProp& properties)
      : context_(index), lanes_(context_, properties) {}

  [[nodiscard]] bool unified() const override { return false; }

  std::string why_unavailable(int lane) override { return lanes_.why_unavailable(lane); }

  std::unique_ptr<gpu::Buffer> allocate(std::size_t size, gpu::Placement placement) override {
    const bool pinned = placement == gpu::Placement::staging;
    auto buffer = std::make_unique<Buffer>(context_);
    const Context::Current current(context_);
    void* first = nullptr;
    const cudaError_t status =
        pinned ? cudaHostAlloc(&first, size, cudaHostAllocMapped) : cudaMalloc(&first, size);
    // The last two mean a size beyond what the system would ever grant.
    if (status == cudaErrorMemoryAllocation || status == cudaErrorInvalidValue ||
        status == cudaErrorOperatingSystem) {
      fail(ErrorCode::out_of_memory, context_.name, " cannot allocate ", size, " bytes",
           pinned ? " of pinned host memory: " : ": ", take_error(status));
    }
    context_.check(status, pinned ? "cudaHostAlloc" : "cudaMalloc");
    buffer->set(first, size);
    buffer->release = pinned ? cudaFreeHost : cudaFree;
    // With unified addressing, which every 64-bit process has, both sides use the same address.
    if (pinned) buffer->mapped = buffer->address;
    return buffer;
  }

  std::unique_ptr<gpu::Buffer> wrap(void* handle, std::size_t size) override {
    auto buffer = std::make_unique<Buffer>(context_);
    buffer->set(handle, size);
    if (known_.on_device(handle, size)) return buffer;
    const Context::Current current(context_);
    const cudaPointerAttributes found = attributes(handle);
    if (found.type == cudaMemoryTypeDevice && found.device != context_.index)
      refuse("the memory is on cuda:", found.device, ", but the runtime is on ", context_.name);
    if (found.type != cudaMemoryTypeDevice && found.type != cudaMemoryTypeManaged)
      refuse("the memory is on the cpu, but the runtime is on ", context_.name);
    buffer->size = context_.mapped_bytes(handle, size);
    known_.add_device(handle, buffer->size);
    return buffer;
  }

  bool is_device_address(const void* address) override {
    if (known_.on_host(address)) return false;
    const Context::Current current(context_);
    if (attributes(address).type == cudaMemoryTypeDevice) return true;
    known_.add_host(address);
    return false;
  }

  Index scratch_size(gpu::Method method, std::span<const Problem> problems) override {
    return lanes_.scratch_size(method, problems);
  }

  std::unique_ptr<gpu::Queue> open_queue(void* stream) override {
    return cuda::open_queue(context_, lanes_, static_cast<cudaStream_t>(stream));
  }

 private:
  cudaPointerAttributes attributes(const void* address) const {
    cudaPointerAttributes found = {};
    const cudaError_t status = cudaPointerGetAttributes(&found, address);
    if (status == cudaErrorInvalidValue) {
      cudaGetLastError();
      return {};  // cudaMemoryTypeUnregistered
    }
    context_.check(status, "cudaPointerGetAttributes");
    return found;
  }

  const Context context_;
  Lanes lanes_;
  KnownPointers known_;
};

int count_devices() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  const std::string error = take_error(status);
  if (status == cudaSuccess || status == cudaErrorNoDevice)
    fail(ErrorCode::unavailable, "the NVIDIA driver finds no GPU");
  if (status != cudaErrorInsufficientDriver)
    fail(ErrorCode::unavailable, "CUDA cannot start: ", error);
  // A missing driver gets the same error as an old one.
  int version = 0;
  if (cudaDriverGetVersion(&version) != cudaSuccess || version == 0)
    fail(ErrorCode::unavailable, "no NVIDIA driver is installed");
  fail(ErrorCode::unavailable, "the NVIDIA driver is for CUDA ", version / 1000, '.',
       version % 1000 / 10, ", but this build needs one for CUDA ", CUDART_VERSION / 1000, ".0");
}

cudaDeviceProp properties_of(int index) {
  cudaDeviceProp properties = {};
  const cudaError_t status = cudaGetDeviceProperties(&properties, index);
  if (status != cudaSuccess)
    fail(ErrorCode::unavailable, "cuda:", index, " does not answer: ", take_error(status));
  return properties;
}

}  // namespace

std::vector<std::string> list_devices() {
  std::vector<std::string> names(count_devices());
  for (int index = 0; std::string & name : names) name = properties_of(index++).name;
  return names;
}

std::unique_ptr<gpu::Device> open_device(int index) {
  const cudaDeviceProp properties = properties_of(index);
  if (properties.major * 10 + properties.minor < kOldestGpu) {
    fail(ErrorCode::unavailable, "cuda:", index, " (", properties.name, ") is an sm_",
         properties.major, properties.minor, ", but the kernels need sm_", kOldestGpu, " or later");
  }
  return std::make_unique<Device>(index, properties);
}

}  // namespace samebit::cuda
