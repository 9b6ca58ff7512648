#pragma once

#ifdef __linux__
#include <sched.h>
#endif

#include <array>
#include <vector>

namespace samebit::platform {

/// The CPUs that the thread which makes this may run on, where the system says.
class Affinity {
 public:
  Affinity();

  /// Where the system does not say, this counts all the machine's, and `list` is empty.
  [[nodiscard]] int count() const;
  [[nodiscard]] std::vector<int> list() const;
  /// Lets the calling thread run on just these.
  void apply() const;

 private:
#ifdef __linux__
  std::array<cpu_set_t, 8> mask_ = {};  // One set holds 1,024 CPUs, and the kernel may count 8,192.
#endif
};

/// How many threads suit this process, by its affinity mask, its cores and its cgroup quota.
int default_threads();

}  // namespace samebit::platform
