#include "platform/features.hpp"

namespace samebit::platform {

std::string missing_features(unsigned needed) {
  static const auto probes = probe_features();
  std::string missing;
  for (const Probe& one : probes) {
    if (!(needed & one.feature) || one.present) continue;
    if (!missing.empty()) missing += ", ";
    missing += one.name;
  }
  return missing;
}

std::string cpu_name() {
  std::string text = read_cpu_name();
  text.erase(text.find_last_not_of(' ') + 1);
  return text.erase(0, text.find_first_not_of(' '));
}

}  // namespace samebit::platform
