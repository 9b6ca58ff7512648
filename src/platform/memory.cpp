#include "platform/memory.hpp"

#include <sys/mman.h>

#include <array>

#ifdef __linux__
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include "core/fail.hpp"
#include "platform/cpu_count.hpp"
#include "platform/topology.hpp"

namespace samebit {

constexpr std::size_t kHugePage = 2 << 20;

Memory try_allocate(std::size_t size) {
  const std::align_val_t alignment{size >= kHugePage ? kHugePage : 64};
  void* memory = ::operator new(size, alignment, std::nothrow);
#ifdef MADV_HUGEPAGE
  // Whole huge pages only, so that no more is resident than was asked for. It is only advice.
  if (memory && size >= kHugePage) madvise(memory, size / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
  return {static_cast<std::byte*>(memory), {alignment}};
}

Memory allocate(std::size_t size, const char* what) {
  Memory memory = try_allocate(size);
  if (!memory) fail(ErrorCode::out_of_memory, "out of memory: ", size, " bytes for ", what);
  return memory;
}

void spread_over_nodes([[maybe_unused]] std::byte* memory, [[maybe_unused]] std::size_t size) {
#ifdef __linux__
  if (size < kHugePage) return;  // Only larger memory starts on a page.
  // It is empty unless there are several.
  static const auto nodes = [] {
    std::array<unsigned long, 16> mask = {};
    const std::vector<int> list = platform::memory_nodes(platform::Affinity().list());
    for (const int node : list) {
      if (list.size() > 1 && node < 1024) mask[node / 64] |= 1UL << node % 64;
    }
    return mask;
  }();
  int policy = MPOL_DEFAULT;
  if (nodes == decltype(nodes){} ||
      syscall(SYS_get_mempolicy, &policy, nullptr, 0, nullptr, 0) != 0 || policy != MPOL_DEFAULT) {
    return;
  }
  // It is only advice, and a container may refuse it.
  syscall(SYS_mbind, memory, size / kHugePage * kHugePage, MPOL_INTERLEAVE, nodes.data(), 1025, 0);
#endif
}

}  // namespace samebit
