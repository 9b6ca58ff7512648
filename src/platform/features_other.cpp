// A CPU for which there is only the portable lane.
#include "platform/features.hpp"

namespace samebit::platform {

std::vector<Probe> probe_features() { return {}; }
std::string read_cpu_name() { return SAMEBIT_PROCESSOR; }
Core read_core() { return Core::other; }

}  // namespace samebit::platform
