#pragma once

#include <span>

#include "cpu/lane.hpp"

namespace samebit::cpu {

/// The CPU lanes in this build, from the plainest to the fastest.
std::span<const Lane* const> lanes();

}  // namespace samebit::cpu
