#include "ops/rows/rotation.hpp"

#include <algorithm>

#include "core/functions.hpp"

namespace samebit {

Ramp ramp_of(const RowOperation& op) {
  const RopeOptions& rope = *op.rope;
  if (!rope.yarn) return {rope.scale, rope.amplitude, 0, 0};

  const auto log = Functions<Scalar>::log;
  const auto dims = static_cast<float>(op.dims);
  // The pair that makes this many turns in the original context.
  const auto pair_of = [&](float turns) {
    const auto context = static_cast<float>(rope.yarn->original_context);
    return dims * log(context / (turns * 0x1.921fb6p+2F)) / (2 * log(rope.base));
  };
  const float fast = pair_of(rope.yarn->beta_fast);
  const float slow = pair_of(rope.yarn->beta_slow);
  const float low = std::max(rope.yarn->truncate ? std::floor(fast) : fast, 0.0F);
  const float high = std::min(rope.yarn->truncate ? std::ceil(slow) : slow, dims - 1);
  const float raised = rope.scale < 1 ? 1 - 0.1F * log(rope.scale) : 1;
  return {rope.scale, rope.amplitude * raised, low, std::max(high - low, 0.001F)};
}

void Rotation::stretch(const RowOperation& op) {
  const auto pairs = static_cast<int>(op.dims / 2);
  for (int i = 0; op.factor.used && i < pairs; ++i) frequencies[i] /= load(op.factor.first, 0, i);
  const Ramp ramp = ramp_of(op);
  for (int i = 0; i < pairs; ++i) frequencies[i] = stretched(ramp, frequencies[i], i);
  amplitude = ramp.amplitude;
}

}  // namespace samebit
