#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string_view>

#include "core/operand.hpp"
#include "samebit/device.hpp"

namespace samebit::detail {

/// The memory of a tensor, or of weights on a GPU, where it is the base of a gpu::Allocation.
struct Storage : std::enable_shared_from_this<Storage> {
  /// Whether it has the bytes from `at + low` up to `at + high`.
  [[nodiscard]] bool holds(const std::byte* at, Index low, Index high) const {
    const auto offset =
        reinterpret_cast<std::uintptr_t>(at) - reinterpret_cast<std::uintptr_t>(data);
    if (offset > static_cast<std::uintptr_t>(size)) return false;
    return static_cast<Index>(offset) + low >= 0 && static_cast<Index>(offset) + high <= size;
  }

  std::byte* data = nullptr;  ///< On the device.
  Index size = 0;
  std::string_view device = "cpu";
  DeviceMemory memory;
  bool external = false;
  /// Another library may have work on it that we cannot see, so it must not be used again once
  /// freed.
  std::atomic<bool> lent = false;
};

/// Whether the host cannot follow an address in `storage`, which may be null.
inline bool on_gpu(const Storage* storage) {
  return storage && storage->memory.kind != DeviceKind::cpu;
}

}  // namespace samebit::detail

namespace samebit {

/// Whether the operand is a pointer array that the host cannot read.
inline bool has_remote_array(const Matrices& operand) {
  return operand.indirect && on_gpu(operand.storage) &&
         operand.storage->holds(operand.first.data, 0, 1);
}

}  // namespace samebit
