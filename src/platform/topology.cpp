#include "platform/topology.hpp"

#include <algorithm>
#include <fstream>
#include <set>

namespace samebit::platform {
namespace {

/// The numbers in a file such as "0-3,8", or none if it is missing.
std::vector<int> listed_in(const std::string& path) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());  // The host's locale may group digits with commas.
  std::vector<int> numbers;
  for (int first = 0; file >> first; file.ignore()) {
    int last = first;
    if (file.peek() == '-') file.ignore() >> last;
    for (int number = first; number <= last; ++number) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace

int useful_threads(std::span<const int> cpus, const std::string& root) {
  const auto first_in = [&](int cpu, const char* name, int otherwise) {
    const auto list = listed_in(root + "/sys/devices/system/cpu/cpu" + std::to_string(cpu) + name);
    return list.empty() ? otherwise : list.front();
  };
  std::vector<int> capacities;
  for (const int cpu : cpus) capacities.push_back(first_in(cpu, "/cpu_capacity", 1024));
  const int fastest = cpus.empty() ? 0 : std::ranges::max(capacities);
  std::set<int> cores;
  int threads = 0;
  for (std::size_t i = 0; i < cpus.size(); ++i) {
    if (2 * capacities[i] < fastest) continue;
    cores.insert(first_in(cpus[i], "/topology/thread_siblings_list", cpus[i]));
    ++threads;
  }
  return std::max(static_cast<int>(cores.size()), std::min(threads, 4));
}

std::vector<int> memory_nodes(std::span<const int> cpus, const std::string& root) {
  const std::string folder = root + "/sys/devices/system/node/";
  std::vector<int> nodes = listed_in(folder + "online");
  std::erase_if(nodes, [&](int node) {
    const std::vector<int> own = listed_in(folder + "node" + std::to_string(node) + "/cpulist");
    return std::ranges::find_first_of(own, cpus) == own.end();
  });
  return nodes;
}

}  // namespace samebit::platform
