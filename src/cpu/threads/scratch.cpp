#include "cpu/threads/scratch.hpp"

#include <initializer_list>
#include <utility>

#include "core/fail.hpp"

namespace samebit::cpu {

ScratchStore::~ScratchStore() {
  for (Buffer* buffer = first_; buffer;) delete std::exchange(buffer, buffer->next);
}

ScratchStore::Buffer* ScratchStore::take(std::size_t size) {
  for (const std::size_t least : {size, std::size_t{0}}) {
    for (Buffer* buffer = first_; buffer; buffer = buffer->next) {
      if (buffer->size >= least && !buffer->taken.exchange(true, std::memory_order_acquire)) {
        return buffer;
      }
    }
  }
  auto* buffer = new (std::nothrow) Buffer;
  if (!buffer) fail(ErrorCode::out_of_memory, "out of memory for scratch");
  while (!first_.compare_exchange_weak(buffer->next, buffer)) {
  }
  return buffer;
}

ScratchStore::Lease ScratchStore::try_lease(std::size_t size) {
  Lease buffer(take(size));
  if (buffer->size < size) {
    Memory larger = try_allocate(size);
    if (!larger) return nullptr;
    buffer->memory = std::move(larger);
    buffer->size = size;
  }
  return buffer;
}

ScratchStore::Lease ScratchStore::lease(std::size_t size) {
  Lease buffer(take(size));
  if (buffer->size < size) {
    buffer->memory.reset();
    buffer->size = 0;
    buffer->memory = allocate(size, "scratch");
    buffer->size = size;
  }
  return buffer;
}

}  // namespace samebit::cpu
