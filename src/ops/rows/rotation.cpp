#include "ops/rows/rotation.hpp"

#include <algorithm>

#include "core/functions.hpp"

namespace samebit {

void Rotation::stretch(const RowOperation& op) {
  const RopeOptions& rope = *op.rope;
  const Index pairs = op.dims / 2;
  for (Index i = 0; op.factor.used && i < pairs; ++i) frequencies[i] /= load(op.factor.first, 0, i);
  if (!rope.yarn) {
    for (Index i = 0; i < pairs; ++i) frequencies[i] *= rope.scale;
    return;
  }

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
  for (Index i = 0; i < pairs; ++i) {
    const float ramp =
        std::clamp((static_cast<float>(i) - low) / std::max(high - low, 0.001F), 0.0F, 1.0F);
    frequencies[i] = frequencies[i] * (rope.scale * ramp + (1 - ramp));
  }
  if (rope.scale < 1) amplitude *= 1 - 0.1F * log(rope.scale);
}

}  // namespace samebit
