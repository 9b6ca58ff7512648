#include "platform/cpu_count.hpp"

#include <algorithm>
#include <thread>

#include "platform/cgroup.hpp"

namespace samebit::platform {
#ifdef __linux__
// If the first fails the mask stays empty, and the system then refuses to apply it.
Affinity::Affinity() { sched_getaffinity(0, sizeof mask_, mask_.data()); }
int Affinity::count() const { return CPU_COUNT_S(sizeof mask_, mask_.data()); }
void Affinity::apply() const { sched_setaffinity(0, sizeof mask_, mask_.data()); }
#else
Affinity::Affinity() = default;
int Affinity::count() const { return 0; }
void Affinity::apply() const {}
#endif

int usable_cpus() {
  const int quota = cgroup_cpus();
  int cpus = Affinity().count();
  if (cpus == 0) cpus = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  return quota > 0 ? std::min(quota, cpus) : cpus;
}

}  // namespace samebit::platform
