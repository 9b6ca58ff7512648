// How rope stretches the context, on the CPU and on GPUs.
#pragma once

#include "core/dialect.hpp"

namespace samebit {

struct Ramp {
  float scale;
  float amplitude;
  float low;   ///< With YaRN, the pair at which scaling starts,
  float span;  ///< and how many it takes to be whole. Without, this is 0.
};

SAMEBIT_FN float stretched(Ramp ramp, float frequency, int pair) {
  if (ramp.span == 0) return frequency * ramp.scale;
  const float along = (static_cast<float>(pair) - ramp.low) / ramp.span;
  const float share = along < 0 ? 0 : along > 1 ? 1 : along;
  return frequency * (ramp.scale * share + (1 - share));
}

}  // namespace samebit
