#include "platform/memory.hpp"

#include <sys/mman.h>

#include "core/fail.hpp"

namespace samebit {

Memory try_allocate(std::size_t size) {
  constexpr std::size_t kHugePage = 2 << 20;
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

}  // namespace samebit
