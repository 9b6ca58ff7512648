#pragma once

#include <stdexcept>
#include <string>

#include "platform/memory_limit.hpp"
#include "text.hpp"

namespace samebit::cli {

/// Throws if `what` cannot fit in memory. A system that overcommits might grant it, and then kill
/// the process. `bytes` is a double so that callers' products cannot overflow.
inline void require_memory(const std::string& what, double bytes) {
  static const platform::MemoryLimit limit = platform::memory_limit();
  if (bytes <= limit.bytes) return;
  throw std::runtime_error(
      what + " needs " + bytes_text(bytes) + ", and " +
      (limit.from_cgroup ? "this process's cgroup allows " : "this machine has ") +
      bytes_text(limit.bytes) + " of memory");
}

}  // namespace samebit::cli
