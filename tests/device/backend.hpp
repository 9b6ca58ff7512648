// All that the suite needs to know of a back end. Each program links one file that defines it.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "samebit/device.hpp"

namespace samebit::test {

/// What a lane must give.
enum class Promise {
  exact,
  exact_if_it_says,  ///< Real hardware may round in its own way.
  fast,
};

struct Target {
  std::string device;
  std::string lane;  ///< Empty for the fastest.
  Promise promise;
};

/// Another library on the first target's device, with a queue of its own.
class Neighbour {
 public:
  Neighbour() = default;
  Neighbour(const Neighbour&) = delete;
  Neighbour& operator=(const Neighbour&) = delete;
  virtual ~Neighbour() = default;

  /// A buffer that its owner frees.
  virtual DeviceMemory allocate(std::size_t size) = 0;
  /// The same on another device of this kind, if there is one.
  virtual std::optional<DeviceMemory> allocate_elsewhere(std::size_t size) = 0;

  /// The queue, as RuntimeOptions::stream has it.
  virtual void* stream() = 0;

  /// Fills the buffer from its start, late enough that work which does not wait would miss it.
  /// `bytes` must stay until the event that this returns. Call it once.
  virtual Event write_late(const DeviceMemory& memory, std::span<const std::byte> bytes) = 0;

  /// The whole buffer, after the queue's work and the event, if any. It waits for nothing else.
  virtual std::vector<std::byte> read(const DeviceMemory& memory, std::optional<Event> after) = 0;
};

struct Backend {
  DeviceKind kind;
  /// The first is exact. What does not depend on the kernels is tested on it alone.
  std::vector<Target> targets;
  /// A word in the refusal of memory from Neighbour::allocate_elsewhere.
  std::string word_for_elsewhere;
  std::unique_ptr<Neighbour> (*neighbour)();
};

Backend backend();

/// Whether the devices are emulated, and so are slow and can never be missing.
bool emulated();

}  // namespace samebit::test
