// What this CPU, and the operating system on it, can run.
#pragma once

#include <string>
#include <vector>

namespace samebit::platform {

enum Features : unsigned {
  kAvx2 = 1 << 0,
  kFma = 1 << 1,
  kF16c = 1 << 2,
  kAvxVnni = 1 << 3,
  kAvx512 = 1 << 4,  ///< F, BW, DQ and VL.
  kAvx512Vnni = 1 << 5,
  kDotProduct = 1 << 6,
  kI8mm = 1 << 7,
  kAvx512Bf16 = 1 << 8,
};

/// The names of the `needed` features that cannot be used here, or nothing.
std::string missing_features(unsigned needed);

/// False for a feature of another architecture.
bool has_features(unsigned wanted);

/// The CPU's own name for itself.
std::string cpu_name();

// Each architecture has a file of its own for what follows.

struct Probe {
  Features feature;
  const char* name;
  bool present;
};

std::vector<Probe> probe_features();
std::string read_cpu_name();

/// The designs that have tuning of their own.
enum class Core { other, zen3, zen4, intel };
Core read_core();

}  // namespace samebit::platform
