#pragma once

#include <vector>

#include "check/report.hpp"
#include "options.hpp"

namespace samebit::cli {

/// A runtime for `portable`, then for each other lane of each device that the options pick.
/// A lane that is not exact gets fast math. The report gets those, and any that cannot run.
std::vector<Runtime> open_lanes(const CommonOptions& options, CheckReport& report);

}  // namespace samebit::cli
