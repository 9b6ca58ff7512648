// What a runtime shares with other users of its device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace samebit {

/// Which interface a handle belongs to. The values are fixed.
enum class DeviceKind { cpu = 0, cuda = 1, metal = 2 };

/// A buffer in the device's own terms, and a place in it.
struct DeviceMemory {
  DeviceKind kind = DeviceKind::cpu;
  /// The buffer's first byte on the CPU or CUDA, and an `id<MTLBuffer>` on Metal.
  void* handle = nullptr;
  std::size_t size = 0;    ///< The buffer's bytes.
  std::size_t offset = 0;  ///< The bytes before the first element.
  /// Keeps the buffer alive. A runtime holds it until no tensor and no work uses the buffer.
  std::shared_ptr<const void> owner = {};
};

/// A point on some queue's timeline.
struct Event {
  DeviceKind kind = DeviceKind::cpu;
  /// On the CPU, a `std::atomic<std::uint64_t>`, and on Metal an `id<MTLSharedEvent>`: the point is
  /// reached when it holds `value` or more. On CUDA, a `cudaEvent_t` that has been recorded.
  void* handle = nullptr;
  std::uint64_t value = 0;
};

/// What a runtime has done since it was opened.
struct Counters {
  std::uint64_t calls = 0;  ///< Of every operation, unless refused.
  std::uint64_t bytes_to_device = 0;
  std::uint64_t bytes_from_device = 0;
  /// From the start to the end of each submission that has finished. The CPU is not timed.
  double device_seconds = 0;
  std::uint64_t vendor_products = 0;  ///< Those that cuBLASLt took, which only fast math allows.
};

}  // namespace samebit
