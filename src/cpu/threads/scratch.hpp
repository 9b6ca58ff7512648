#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

#include "core/matrix.hpp"
#include "platform/memory.hpp"

namespace samebit::cpu {

/// The promise is under 8 MB for each worker.
inline constexpr Index kWorkerBudget = 7'900'000;

/// Working memory that calls borrow: one buffer for each call in progress, kept for the next.
/// It takes no lock, so a fork at any moment leaves it usable.
class ScratchStore {
  struct Buffer {
    std::atomic<bool> taken = true;
    Buffer* next = nullptr;
    Memory memory;
    std::atomic<std::size_t> size = 0;
  };

  struct GiveBack {
    void operator()(Buffer* buffer) const { buffer->taken.store(false, std::memory_order_release); }
  };

 public:
  /// Has `memory` until it is destroyed.
  using Lease = std::unique_ptr<Buffer, GiveBack>;

  ScratchStore() = default;
  ScratchStore(const ScratchStore&) = delete;
  ScratchStore& operator=(const ScratchStore&) = delete;
  ~ScratchStore();

  Lease lease(std::size_t size);
  /// Null if there is no memory. The buffer that was too small is then kept, for a lesser size.
  Lease try_lease(std::size_t size);

 private:
  /// A free buffer: if there is one, of `size` bytes or more.
  Buffer* take(std::size_t size);

  std::atomic<Buffer*> first_ = nullptr;
};

}  // namespace samebit::cpu
