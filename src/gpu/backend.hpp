// What a GPU back end provides. The rules that all GPUs share are in gpu/device_stream.hpp.
//
// A call that fails throws Error: `out_of_memory` if nothing is wrong but that, and `device` for a
// fault. Calls on one device and its queues come one at a time, from any thread, unless noted.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ops/matmul/problem.hpp"
#include "samebit/device.hpp"

namespace samebit::gpu {

/// Memory that kernels can reach. It is destroyed only once no work uses it, and before its device,
/// but on any thread at any time.
struct Buffer {
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer() = default;

  std::byte* address = nullptr;  ///< As kernels see it. If we allocated it, aligned to 256.
  std::byte* mapped = nullptr;   ///< As the host sees it, if it does.
  std::size_t size = 0;
  void* handle = nullptr;  ///< As DeviceMemory has it.
  bool lent = false;       ///< Another library's work may still be using it when it is destroyed.
};

enum class Placement {
  device,
  staging,  ///< Always mapped, and quick to copy to and from.
};

/// The end of one submission. It is destroyed before its queue. Any thread may call it at any time.
class Fence {
 public:
  Fence() = default;
  Fence(const Fence&) = delete;
  Fence& operator=(const Fence&) = delete;
  virtual ~Fence() = default;

  /// These two throw if the submission has faulted.
  virtual bool done() = 0;
  virtual void wait() = 0;
  /// The device's time on the submission, once it is done.
  virtual double seconds() = 0;
};

enum { kBestKernel = -2, kNoTile = -1 };

/// How a call is computed.
struct Method {
  int lane;  ///< An index of Backend::lanes.
  Math math;
  /// From 0 up, the number of a tile kernel to use however small the problem is, so that a test
  /// can reach it. The numbers wrap around.
  int tile = kBestKernel;
};

/// CUDA's limit on a kernel's parameters.
inline constexpr std::size_t kMostArgumentBytes = 4096;

struct Launch {
  /// The entry point's name, a literal.
  const char* kernel;
  std::array<std::uint32_t, 3> groups;
  std::uint32_t threads;  ///< In each group, along one axis. Its shared memory is all static.
  /// It must wait for the launches before it in the plan. Otherwise it may run beside the last.
  bool waits;
  /// The kernel's only parameter: a struct, in which addresses are 64-bit integers or pointers.
  std::vector<std::byte> arguments;
};

/// Each call's work starts after that of the calls before it has ended, and may wait for a commit.
/// It is destroyed when all its work is done, or has faulted.
///
/// If a call throws anything but a fault, it has added no work.
class Queue {
 public:
  Queue() = default;
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  virtual ~Queue() = default;

  /// Offsets and the size are in bytes, and may be any number. The size is not 0.
  virtual void copy(const Buffer& to, std::size_t to_offset, const Buffer& from,
                    std::size_t from_offset, std::size_t size) = 0;

  /// Runs what gpu/plan.hpp has laid out.
  virtual void launch(std::span<const Launch> launches) = 0;

  /// Products are planned here, since a vendor's library may take some. They are independent, and
  /// as gpu/plan.hpp takes them. `scratch` is aligned to 256, and has Device::scratch_size bytes or
  /// more. It returns how many the vendor's library took.
  virtual int multiply(Method method, std::span<const Problem> problems,
                       std::span<std::byte> scratch) = 0;

  /// Submits the work so far, if any, and then signals `value`, which rises by one from 1.
  virtual std::shared_ptr<Fence> commit(std::uint64_t value) = 0;

  /// Later work waits for another queue's event. Everything so far has been committed.
  virtual void wait_for(const Event& event) = 0;

  // The caller may be capturing the queue's work in a graph, to replay it later. `capture` is asked
  // before any of the calls above, and if it gives a number, none of them is `commit`.

  /// The number of that capture, which no other has, or 0.
  virtual std::uint64_t capture() { return 0; }
  /// Makes the graph, and each copy of it, hold `token`.
  virtual void give_to_graph(const std::shared_ptr<const void>& /*token*/) {}
  /// The handle of an event after the captured work so far. To wait for it joins the capture.
  virtual void* mark() { return nullptr; }

  /// Event::handle for the last commit, or for none yet. It never changes.
  virtual void* event() = 0;
  /// As RuntimeOptions::stream has it.
  virtual void* handle() = 0;
};

/// One GPU.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// Whether Placement::device is mapped too, so that kernels read staged operands where they lie.
  [[nodiscard]] virtual bool unified() const = 0;

  /// Why the lane cannot run on this device, or "". It may load or compile what the lane needs.
  virtual std::string why_unavailable(int lane) = 0;

  /// Whether the lane, though it runs, is no faster here than the one before it. Any thread may
  /// ask.
  virtual bool gains_nothing(int /*lane*/) { return false; }

  /// `size` is not 0. This and the next two may be called on any thread at any time.
  virtual std::unique_ptr<Buffer> allocate(std::size_t size, Placement placement) = 0;

  /// The caller's whole buffer, whose handle is not null. It refuses one that is not this device's.
  /// The result's size is `size`, or less if the buffer is known to be shorter.
  virtual std::unique_ptr<Buffer> wrap(void* handle, std::size_t size) = 0;

  /// Whether an address that a caller gave as the host's is known to be a GPU's.
  virtual bool is_device_address(const void* address) = 0;

  /// It depends on sizes and formats alone, and never on strides or addresses.
  virtual Index scratch_size(Method method, std::span<const Problem> problems) = 0;

  /// A queue on the caller's stream, or on a new one if that is null.
  virtual std::unique_ptr<Queue> open_queue(void* stream) = 0;
};

struct LaneKind {
  const char* name;
  bool exact;  ///< Whether it is meant to give exact math, which the self-test then checks.
};

/// One vendor's interface.
struct Backend {
  DeviceKind kind;
  const char* name;
  /// From the plainest to the fastest.
  std::span<const LaneKind> lanes;
  /// The hardware's own name for each device, without starting any. If there is none, it throws
  /// `unavailable` with the reason.
  std::vector<std::string> (*list)();
  /// Opens a listed device, or throws `unavailable` with the reason.
  std::unique_ptr<Device> (*open)(int index);
};

}  // namespace samebit::gpu
