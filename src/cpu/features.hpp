// What this CPU, and the operating system on it, can run.
#pragma once

#include <string>
#include <vector>

#include "cpu/lane.hpp"

namespace samebit::cpu {

/// The names of the `needed` features that cannot be used here, or nothing.
std::string missing_features(unsigned needed);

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

/// A tile that streams this many panels of weights, or more, does best to leave fetching them to
/// the hardware. It is 0 if there is no such number.
int read_unaided_streams();

}  // namespace samebit::cpu
