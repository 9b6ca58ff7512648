#include "platform/cgroup.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace samebit::platform {
namespace {

/// Reads one group's limit. "max", -1 and a missing file all give 0 or less.
using LimitIn = std::int64_t (*)(const std::string& folder, bool version2);

std::ifstream cgroup_file(const std::string& path) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());  // The host's locale may group digits with spaces.
  return file;
}

/// Version 2 has "quota period" in one file, and version 1 has two.
std::int64_t cpus_in(const std::string& folder, bool version2) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (version2) {
    cgroup_file(folder + "/cpu.max") >> quota >> period;
  } else {
    cgroup_file(folder + "/cpu.cfs_quota_us") >> quota;
    cgroup_file(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? (quota - 1) / period + 1 : 0;
}

std::int64_t memory_in(const std::string& folder, bool version2) {
  std::int64_t limit = 0;
  cgroup_file(folder + (version2 ? "/memory.max" : "/memory.limit_in_bytes")) >> limit;
  if (version2) return limit;

  // This figure covers the ancestors that a container cannot see.
  std::ifstream statistics = cgroup_file(folder + "/memory.stat");
  std::string key;
  for (std::int64_t value = 0; statistics >> key >> value;) {
    if (key == "hierarchical_memory_limit") limit = std::min(limit, value);
  }
  // Version 1 writes the absence of a limit as a number near 2^63.
  return limit < std::int64_t{1} << 62 ? limit : 0;
}

/// A container may have its own group mounted in place of the top one, while `group` is still the
/// whole path. Then only the end of that path is found under the mount.
std::string visible_group(const std::string& mount, const std::string& group) {
  for (std::size_t start = 0; start != std::string::npos; start = group.find('/', start + 1)) {
    std::error_code ignored;
    if (std::filesystem::exists(mount + group.substr(start), ignored)) return group.substr(start);
  }
  return group;
}

std::int64_t tightest_limit(const std::string& root, const std::string& controller,
                            LimitIn limit_in) {
  const std::string mount2 = root + "/sys/fs/cgroup";
  const std::string mount1 = mount2 + "/" + controller;
  const std::string listed = "," + controller + ",";
  std::int64_t tightest = 0;
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (getline(groups, id, ':') && getline(groups, controllers, ':') && getline(groups, group)) {
    const bool version2 = controllers.empty();
    if (!version2 && ("," + controllers + ",").find(listed) == std::string::npos) continue;
    const std::string& mount = version2 ? mount2 : mount1;
    for (group = visible_group(mount, group);; group.erase(group.rfind('/'))) {
      const std::int64_t limit = limit_in(mount + group, version2);
      if (limit > 0 && (tightest == 0 || limit < tightest)) tightest = limit;
      if (group.find('/') == std::string::npos) break;
    }
  }
  return tightest;
}

}  // namespace

int cgroup_cpus(const std::string& root) {
  return static_cast<int>(std::min<std::int64_t>(tightest_limit(root, "cpu", cpus_in), 1 << 20));
}

std::int64_t cgroup_memory(const std::string& root) {
  return tightest_limit(root, "memory", memory_in);
}

}  // namespace samebit::platform
