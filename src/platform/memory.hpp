#pragma once

#include <cstddef>
#include <memory>
#include <new>

#include "core/fail.hpp"

namespace samebit {

struct AlignedDelete {
  std::align_val_t alignment;
  void operator()(std::byte* memory) const { ::operator delete(memory, alignment); }
};

using Memory = std::unique_ptr<std::byte, AlignedDelete>;

/// Uninitialized memory, aligned to a cache line, or null if there is none.
Memory try_allocate(std::size_t size);
/// The same, but if there is none the error names `what`.
Memory allocate(std::size_t size, const char* what);

/// While this lasts, the pages of new memory come by turns from the nodes of this thread's CPUs,
/// since any worker may read any of them. A policy that the process was given, as by numactl,
/// stands.
class NodeSpread {
 public:
  NodeSpread(std::byte* memory, std::size_t size);
  NodeSpread(const NodeSpread&) = delete;
  NodeSpread& operator=(const NodeSpread&) = delete;
  ~NodeSpread();

 private:
  [[maybe_unused]] std::byte* memory_;
  [[maybe_unused]] std::size_t spread_bytes_ = 0;
};

/// Runs `body`, and turns its std::bad_alloc into an error that names `what`.
template <class Body>
auto needing_memory(const char* what, const Body& body) try {
  return body();
} catch (const std::bad_alloc&) {
  fail(ErrorCode::out_of_memory, "out of memory for ", what);
}

}  // namespace samebit
