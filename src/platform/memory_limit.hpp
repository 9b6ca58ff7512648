#pragma once

#include <unistd.h>

#include <cstdint>
#include <string>

#include "platform/cgroup.hpp"

namespace samebit::platform {

/// The most memory that this process can fill without swapping or being killed.
struct MemoryLimit {
  std::int64_t bytes;
  bool from_cgroup;  ///< Or else it is all that the machine has.
};

/// `root` is as for cgroup_memory.
inline MemoryLimit memory_limit(const std::string& root = "") {
  const std::int64_t machine = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  const std::int64_t group = cgroup_memory(root);
  return group > 0 && group < machine ? MemoryLimit{group, true} : MemoryLimit{machine, false};
}

}  // namespace samebit::platform
