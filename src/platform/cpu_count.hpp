#pragma once

#include <sched.h>

#include <array>

namespace samebit::platform {

/// The CPUs that the thread which makes this may run on, where the system says.
class Affinity {
 public:
  Affinity();

  [[nodiscard]] int count() const;
  /// Lets the calling thread run on just these.
  void apply() const;

 private:
#ifdef __linux__
  std::array<cpu_set_t, 8> mask_ = {};  // One set holds 1,024 CPUs, and the kernel may count 8,192.
#endif
};

/// How many CPUs this process may keep busy, by its affinity mask and its cgroup quota.
int usable_cpus();

}  // namespace samebit::platform
