#include "platform/cpu_count.hpp"

#include <algorithm>
#include <thread>

#include "platform/cgroup.hpp"
#include "platform/topology.hpp"

#ifdef _WIN32
#include "platform/windows/api.hpp"
#endif

namespace samebit::platform {
namespace {

int all_cpus() { return std::max(1, static_cast<int>(std::thread::hardware_concurrency())); }

}  // namespace

#ifdef __linux__
// If the first fails the mask stays empty, and the system then refuses to apply it.
Affinity::Affinity() { sched_getaffinity(0, sizeof mask_, mask_.data()); }
void Affinity::apply() const { sched_setaffinity(0, sizeof mask_, mask_.data()); }

int Affinity::count() const {
  const int cpus = CPU_COUNT_S(sizeof mask_, mask_.data());
  return cpus > 0 ? cpus : all_cpus();
}

std::vector<int> Affinity::list() const {
  std::vector<int> cpus;
  for (std::size_t cpu = 0; cpu < 8 * sizeof mask_; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask_, mask_.data())) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}
#else
Affinity::Affinity() = default;
void Affinity::apply() const {}
int Affinity::count() const { return all_cpus(); }
std::vector<int> Affinity::list() const { return {}; }
#endif

#ifdef _WIN32
// As useful_threads has it, a core's second thread counts only to reach four.
int default_threads() {
  DWORD size = 0;
  GetLogicalProcessorInformation(nullptr, &size);
  using Entry = SYSTEM_LOGICAL_PROCESSOR_INFORMATION;
  std::vector<Entry> entries(size / sizeof(Entry));
  if (!GetLogicalProcessorInformation(entries.data(), &size)) return all_cpus();
  int cores = 0;
  for (const Entry& entry : entries) cores += entry.Relationship == RelationProcessorCore;
  return std::min(all_cpus(), std::max(cores, 4));
}
#else
int default_threads() {
  const std::vector<int> cpus = Affinity().list();
  const int threads = cpus.empty() ? all_cpus() : useful_threads(cpus);
  const int quota = cgroup_cpus();
  return quota > 0 ? std::min(quota, threads) : threads;
}
#endif

}  // namespace samebit::platform
