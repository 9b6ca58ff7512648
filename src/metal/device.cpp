// The back end's device and queue.
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "gpu/plan.hpp"
#include "metal/backend.hpp"
#include "metal/encoder.hpp"
#include "metal/memory.hpp"
#include "metal/objects.hpp"
#include "metal/pipelines.hpp"
#include "metal/timeline.hpp"

namespace samebit::metal {

namespace {

/// Metal does not tell how many cores a GPU has. Only the choice of tiles depends on it.
int guess_cores(std::string_view name) {
  if (name.ends_with("Ultra")) return 64;
  if (name.ends_with("Max")) return 32;
  return name.ends_with("Pro") ? 16 : 8;
}

/// What a device's queues share.
struct Gpu {
  explicit Gpu(MTL::Device* listed)
      : device(retain(listed)),
        memory(listed),
        pipelines(listed),
        cores(guess_cores(text_of(listed->name()))) {}

  [[nodiscard]] gpu::Profile profile(int lane) const {
    return {lane == kTensorOpsLane ? gpu::Tiles::metal_tensorops : gpu::Tiles::metal_simdgroup,
            cores};
  }

  Owned<MTL::Device> device;
  Memory memory;
  Pipelines pipelines;
  int cores;
};

class Queue final : public gpu::Queue {
 public:
  Queue(Gpu& gpu, Owned<MTL4::CommandQueue> queue)
      : gpu_(gpu),
        queue_(std::move(queue)),
        timeline_(gpu.device.get()),
        encoder_(gpu.device.get(), gpu.memory, gpu.pipelines, timeline_) {}

  void copy(const gpu::Buffer& to, std::size_t to_offset, const gpu::Buffer& from,
            std::size_t from_offset, std::size_t size) override {
    const Pool pool;
    encoder_.copy(to, to_offset, from, from_offset, size);
  }

  int multiply(gpu::Method method, std::span<const Problem> problems,
               std::span<std::byte> scratch) override {
    const Pool pool;
    encoder_.dispatch(gpu::plan_products(gpu_.profile(method.lane), method, problems, scratch));
    return 0;
  }

  void launch(std::span<const gpu::Launch> launches) override {
    const Pool pool;
    encoder_.dispatch(launches);
  }

  std::shared_ptr<gpu::Fence> commit(std::uint64_t value) override {
    const Pool pool;
    const Timeline::Point point = timeline_.add(value, encoder_.has_work());
    if (point.options) {
      const MTL4::CommandBuffer* commands = encoder_.finish(value);
      queue_->commit(&commands, 1, point.options.get());
    }
    queue_->signalEvent(timeline_.event(), value);
    last_value_ = value;

    if (!awaited_.empty()) {
      const std::uint64_t passed = timeline_.event()->signaledValue();
      std::erase_if(awaited_, [&](const Awaited& entry) { return entry.before <= passed; });
    }
    return point.fence;
  }

  void wait_for(const Event& event) override {
    const Pool pool;
    auto* theirs = as<MTL::SharedEvent, "signaledValue">(
        event.handle, "the event's handle is not an MTLSharedEvent");
    awaited_.push_back({retain(theirs), last_value_ + 1});
    queue_->wait(theirs, event.value);
  }

  void* event() override { return timeline_.event(); }
  void* handle() override { return queue_.get(); }

 private:
  /// Metal 4 does not promise to keep an event alive for a queue that waits on it.
  struct Awaited {
    Owned<MTL::SharedEvent> event;
    std::uint64_t before;  ///< Our first value after the wait.
  };

  Gpu& gpu_;
  std::vector<Awaited> awaited_;
  Owned<MTL4::CommandQueue> queue_;
  Timeline timeline_;
  Encoder encoder_;
  std::uint64_t last_value_ = 0;
};

class Device final : public gpu::Device {
 public:
  explicit Device(MTL::Device* device) : gpu_(device) {}

  /// Metal 4 runs only on Apple's own GPUs.
  [[nodiscard]] bool unified() const override { return true; }

  std::string why_unavailable(int lane) override {
    // The TensorOps library has only tile kernels, and takes the rest from the other.
    const std::string& reason = gpu_.pipelines.why_refused(Library::simdgroup);
    if (lane != kTensorOpsLane || !reason.empty()) return reason;
    return gpu_.pipelines.why_refused(Library::tensorops);
  }

  /// Before the M5 there are no neural accelerators, and TensorOps run on the ordinary units.
  bool gains_nothing(int lane) override {
    return lane == kTensorOpsLane && !gpu_.device->supportsFamily(MTL::GPUFamilyApple10);
  }

  std::unique_ptr<gpu::Buffer> allocate(std::size_t size, gpu::Placement /*placement*/) override {
    return gpu_.memory.allocate(size);
  }

  std::unique_ptr<gpu::Buffer> wrap(void* handle, std::size_t size) override {
    return gpu_.memory.wrap(handle, size);
  }

  /// The GPU has an address space of its own, so any number may be valid in both.
  bool is_device_address(const void* /*address*/) override { return false; }

  Index scratch_size(gpu::Method /*method*/, std::span<const Problem> problems) override {
    return gpu::scratch_size(problems);
  }

  std::unique_ptr<gpu::Queue> open_queue(void* stream) override {
    const Pool pool;
    if (!stream) {
      return std::make_unique<Queue>(gpu_, take(gpu_.device->newMTL4CommandQueue(), "a queue"));
    }
    auto* queue = as<MTL4::CommandQueue, "commit_count_options_">(
        stream, "the stream is not an MTL4CommandQueue; Metal 3's MTLCommandQueue will not do");
    check_device("the MTL4CommandQueue", queue->device(), gpu_.device.get());
    return std::make_unique<Queue>(gpu_, retain(queue));
  }

 private:
  Gpu gpu_;
};

/// Never empty. The caller has a Pool.
std::vector<Owned<MTL::Device>> metal4_devices() {
  // The system's version is no guide: to a program linked with an older SDK, macOS 26 is 16.
  if (!objc_lookUpClass("MTL4CommandQueueDescriptor")) {
    fail(ErrorCode::unavailable, "Metal 4 needs macOS 26 or later");
  }
  std::vector<Owned<MTL::Device>> devices;
  std::string others;
  const Owned<NS::Array> all(MTLCopyAllDevices());
  for (NS::UInteger i = 0; all && i < all->count(); ++i) {
    auto* device = all->object<MTL::Device>(i);
    if (device->supportsFamily(MTL::GPUFamilyMetal4)) {
      devices.push_back(retain(device));
    } else {
      others.append(others.empty() ? "" : ", ").append(text_of(device->name()));
    }
  }
  if (!devices.empty()) return devices;
  if (others.empty()) fail(ErrorCode::unavailable, "Metal finds no GPU");
  fail(ErrorCode::unavailable, "no GPU here supports Metal 4; found ", others);
}

}  // namespace

std::vector<std::string> list_devices() {
  const Pool pool;
  std::vector<std::string> names;
  for (const auto& device : metal4_devices()) names.emplace_back(text_of(device->name()));
  return names;
}

std::unique_ptr<gpu::Device> open_device(int index) {
  const Pool pool;
  const auto devices = metal4_devices();
  if (index < 0 || index >= std::ssize(devices)) {
    fail(ErrorCode::unavailable, "there is no metal device ", index);
  }
  return std::make_unique<Device>(devices[index].get());
}

}  // namespace samebit::metal
