#include "platform/memory.hpp"

#include <vector>

#ifdef __linux__
#include <linux/mempolicy.h>
#include <sys/mman.h>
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

#ifdef __linux__
NodeSpread::NodeSpread(std::byte* memory, std::size_t size) : memory_(memory) {
  if (size < kHugePage) return;  // Only larger memory starts on a page.
  const std::vector<int> nodes = platform::memory_nodes(platform::Affinity().list());
  int policy = MPOL_DEFAULT;
  if (nodes.size() < 2 || syscall(SYS_get_mempolicy, &policy, nullptr, 0UL, nullptr, 0UL) != 0 ||
      policy != MPOL_DEFAULT) {
    return;
  }
  std::vector<unsigned long> mask(nodes.back() / 64 + 1);
  for (const int node : nodes) mask[node / 64] |= 1UL << node % 64;
  spread_bytes_ = size / kHugePage * kHugePage;
  // It is only advice, and a container may refuse it.
  syscall(SYS_mbind, memory, spread_bytes_, long{MPOL_INTERLEAVE}, mask.data(),
          64 * mask.size() + 1, 0UL);
}

// The pages stay where they are, and whatever later takes this part of the heap is not affected.
NodeSpread::~NodeSpread() {
  if (spread_bytes_ > 0)
    syscall(SYS_mbind, memory_, spread_bytes_, long{MPOL_DEFAULT}, nullptr, 0UL, 0UL);
}
#else
NodeSpread::NodeSpread(std::byte* memory, std::size_t /*size*/) : memory_(memory) {}
NodeSpread::~NodeSpread() = default;
#endif

}  // namespace samebit
