#pragma once

#include "ops/attention/attention.hpp"

namespace samebit::reference {

/// Computes one query of one place in the batch. `room` has a float for each key.
void attend(const Attention& op, const BatchIndex& item, Index query, float* room);

}  // namespace samebit::reference
