// The suites for attention and the operations along rows.
#pragma once

#include <string>
#include <vector>

#include "bench/suites.hpp"

namespace samebit::cli {

/// What the named suite has of these, which for most is nothing.
std::vector<bench::LayerWork> plan_layers(BenchRunner& runner, const std::string& suite,
                                          const BenchChoices& choices);

}  // namespace samebit::cli
