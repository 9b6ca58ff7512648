#pragma once

#include <cstddef>
#include <span>

#include "samebit/executor.hpp"

namespace samebit::ggml {

/// Fresh memory from the system, or none.
std::span<std::byte> map_pages(std::size_t size);
void unmap_pages(std::span<std::byte> bytes);

/// Asks for huge pages, which are quicker both to fill and to stream from.
void advise_huge_pages(std::span<std::byte> bytes);

/// Has the executor's workers fetch the huge pages of `memory` around `part`, one each. Left to
/// fault, they would all wait for the same page.
void populate(std::span<std::byte> memory, std::span<std::byte> part, Executor& executor);

/// If `bytes` are pages of a mapped file, takes them out of this process's memory, even if they are
/// locked. They can still be read, and come back from the file. Any other memory is left alone.
void release_if_mapped(std::span<const std::byte> bytes);

/// Whether the page that holds `address` is locked in memory.
bool is_locked(const void* address);
/// Sets errno if it fails.
bool lock_pages(std::span<std::byte> bytes);

}  // namespace samebit::ggml
