#include "pages.hpp"

#ifdef _WIN32

#include <windows.h>

std::span<std::byte> samebit::ggml::map_pages(std::size_t size) {
  void* memory = VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  return {static_cast<std::byte*>(memory), memory ? size : 0};
}

void samebit::ggml::unmap_pages(std::span<std::byte> bytes) {
  VirtualFree(bytes.data(), 0, MEM_RELEASE);
}

#else

#include <sys/mman.h>

std::span<std::byte> samebit::ggml::map_pages(std::size_t size) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return {static_cast<std::byte*>(memory), memory == MAP_FAILED ? 0 : size};
}

void samebit::ggml::unmap_pages(std::span<std::byte> bytes) { munmap(bytes.data(), bytes.size()); }

#endif

#ifdef __linux__

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <vector>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23  // Kernels before 5.14 refuse it, which does no harm.
#endif

namespace samebit::ggml {

void advise_huge_pages(std::span<std::byte> bytes) {
  madvise(bytes.data(), bytes.size(), MADV_HUGEPAGE);
}

void populate(std::span<std::byte> memory, std::span<std::byte> part, Executor& executor) {
  constexpr std::ptrdiff_t kHugePage = 2 << 20;
  // Places count from the start of the huge page that `memory` starts in.
  const std::ptrdiff_t lead = reinterpret_cast<std::uintptr_t>(memory.data()) % kHugePage;
  const std::ptrdiff_t window = std::min(executor.max_workers(), 8) * kHugePage;
  const std::ptrdiff_t start = part.data() - memory.data() + lead;
  const std::ptrdiff_t first = start / window * window;
  const std::ptrdiff_t end = (start + std::ssize(part) + window - 1) / window * window;
  auto fetch = [&](std::int64_t page) {
    const std::ptrdiff_t at = std::max<std::ptrdiff_t>(first + page * kHugePage - lead, 0);
    if (at < std::ssize(memory)) madvise(&memory[at], 1, MADV_POPULATE_WRITE);
  };
  const auto task = [](void* context, std::int64_t page, int /*worker*/) {
    (*static_cast<decltype(fetch)*>(context))(page);
  };
  executor.run((end - first) / kHugePage, {task, &fetch});
}

void release_if_mapped(std::span<const std::byte> bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(bytes.data()) % page;
  if (bytes.size() < skipped + page) return;
  const std::byte* first = bytes.data() + skipped;

  // Releasing any other page would lose its contents, so the kernel is asked about each.
  constexpr std::uint64_t kFileOrShared = std::uint64_t{1} << 61;
  std::vector<std::uint64_t> entries((bytes.size() - skipped) / page);
  const auto wanted = static_cast<ssize_t>(entries.size() * 8);
  const int file = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  const auto place = static_cast<off_t>(reinterpret_cast<std::uintptr_t>(first) / page * 8);
  const bool known = pread(file, entries.data(), wanted, place) == wanted;
  close(file);
  if (known && std::ranges::all_of(entries, [](auto entry) { return entry & kFileOrShared; })) {
    munlock(first, entries.size() * page);
    madvise(const_cast<std::byte*>(first), entries.size() * page, MADV_DONTNEED);
  }
}

bool is_locked(const void* address) {
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  const std::byte* first =
      static_cast<const std::byte*>(address) - reinterpret_cast<std::uintptr_t>(address) % page;
  // Linux does nothing for these flags, except to refuse them for a locked page.
  return msync(const_cast<std::byte*>(first), page, MS_ASYNC | MS_INVALIDATE) != 0 &&
         errno == EBUSY;
}

bool lock_pages(std::span<std::byte> bytes) { return mlock(bytes.data(), bytes.size()) == 0; }

}  // namespace samebit::ggml

#else

void samebit::ggml::advise_huge_pages(std::span<std::byte> /*bytes*/) {}
void samebit::ggml::populate(std::span<std::byte> /*memory*/, std::span<std::byte> /*part*/,
                             Executor& /*executor*/) {}
void samebit::ggml::release_if_mapped(std::span<const std::byte> /*bytes*/) {}
bool samebit::ggml::is_locked(const void* /*address*/) { return false; }
bool samebit::ggml::lock_pages(std::span<std::byte> /*bytes*/) { return false; }

#endif
