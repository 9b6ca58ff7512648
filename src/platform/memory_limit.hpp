#pragma once

#include <cstdint>
#include <string>

#include "platform/cgroup.hpp"

#ifdef _WIN32
#include "platform/windows/api.hpp"
#else
#include <unistd.h>
#endif

namespace samebit::platform {

/// The most memory that this process can fill without swapping or being killed.
struct MemoryLimit {
  std::int64_t bytes;
  bool from_cgroup;  ///< Or else it is all that the machine has.
};

/// `root` is as for cgroup_memory.
inline MemoryLimit memory_limit(const std::string& root = "") {
#ifdef _WIN32
  MEMORYSTATUSEX status = {};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  const auto machine = static_cast<std::int64_t>(status.ullTotalPhys);
#else
  const std::int64_t machine = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
#endif
  const std::int64_t group = cgroup_memory(root);
  return group > 0 && group < machine ? MemoryLimit{group, true} : MemoryLimit{machine, false};
}

}  // namespace samebit::platform
