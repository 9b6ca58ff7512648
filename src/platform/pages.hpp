// Memory straight from the system, for benchmarks and tests.
#pragma once

#include <cstddef>
#include <memory>

#ifdef _WIN32
#include "platform/windows/api.hpp"
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace samebit::platform {

#ifdef _WIN32

inline std::size_t page_size() { return 4096; }

inline std::shared_ptr<std::byte> reserve_pages(std::size_t size) {
  void* pages = VirtualAlloc(nullptr, size, MEM_RESERVE, PAGE_NOACCESS);
  if (!pages) return nullptr;
  return {static_cast<std::byte*>(pages), [](void* first) { VirtualFree(first, 0, MEM_RELEASE); }};
}

inline bool open_pages(void* first, std::size_t size) {
  return VirtualAlloc(first, size, MEM_COMMIT, PAGE_READWRITE) != nullptr;
}

#else

inline std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

/// Addresses that fault when they are used, or null.
inline std::shared_ptr<std::byte> reserve_pages(std::size_t size) {
  void* pages = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  return {static_cast<std::byte*>(pages), [size](void* first) { munmap(first, size); }};
}

/// Makes some of them usable, as zeros, and says whether there was the memory.
inline bool open_pages(void* first, std::size_t size) {
  return mprotect(first, size, PROT_READ | PROT_WRITE) == 0;
}

#endif

}  // namespace samebit::platform
