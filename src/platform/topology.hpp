// What Linux says of the cores and the memory nodes behind some CPUs. `root` stands before every
// path that is read.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace samebit::platform {

/// A thread for each core that has at least half the capacity of the fastest. A core's second
/// hardware thread shares its arithmetic units and its caches, so those count only to reach four
/// threads, below which they help to keep memory busy.
int useful_threads(std::span<const int> cpus, const std::string& root = "");

/// The nodes that have any of these CPUs, in rising order.
std::vector<int> memory_nodes(std::span<const int> cpus, const std::string& root = "");

}  // namespace samebit::platform
