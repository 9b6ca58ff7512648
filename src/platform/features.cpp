#include "platform/features.hpp"

namespace samebit::platform {

namespace {

const std::vector<Probe>& probes() {
  static const std::vector<Probe> all = probe_features();
  return all;
}

}  // namespace

bool has_features(unsigned wanted) {
  for (const Probe& one : probes()) wanted &= one.present ? ~one.feature : ~0U;
  return wanted == 0;
}

std::string missing_features(unsigned needed) {
  std::string missing;
  for (const Probe& one : probes()) {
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
