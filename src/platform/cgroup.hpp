// The tightest limits on this process's cgroup and its ancestors, in version 1 or 2. Each is 0 if
// there is none. `root` stands before every path that is read.
#pragma once

#include <cstdint>
#include <string>

namespace samebit::platform {

/// The CPU quota, rounded up.
int cgroup_cpus(const std::string& root = "");

/// In bytes.
std::int64_t cgroup_memory(const std::string& root = "");

}  // namespace samebit::platform
