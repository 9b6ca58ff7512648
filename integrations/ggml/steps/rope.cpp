#include <algorithm>
#include <cmath>

#include "ggml-impl.h"
#include "steps/steps.hpp"

namespace samebit::ggml {
namespace {

/// The layout of a ROPE node's parameters.
struct Parameters {
  std::int32_t unused;
  std::int32_t dims;
  std::int32_t mode;
  std::int32_t flags;
  std::int32_t original_context;
  float base;
  float scale;
  float yarn_mix;
  float amplitude;
  float beta_fast;
  float beta_slow;
  std::array<std::int32_t, 4> sections;
  std::int32_t offset;
};

Parameters parameters_of(const ggml_tensor& node) {
  return std::bit_cast<Parameters>(node.op_params);
}

/// A token may have four positions, such as its time, row and column. Each pair turns by one.
int position_for(Index pair, const Parameters& rope) {
  if (!(rope.mode & GGML_ROPE_TYPE_MROPE)) return 0;
  const auto& sizes = rope.sections;
  Index place = pair % (sizes[0] + sizes[1] + sizes[2] + sizes[3]);
  if (rope.mode == GGML_ROPE_TYPE_IMROPE)
    return place / 3 < sizes[place % 3] ? static_cast<int>(place % 3) : 3;
  int section = 0;
  while (section < 3 && place >= sizes[section]) place -= sizes[section++];
  return section;
}

/// Rotates every pair of `x` by the same one of each token's positions.
void rotate(const ggml_tensor& node, const ggml_tensor& x, int position, const ggml_tensor& y,
            Workspace& workspace) {
  const Parameters rope = parameters_of(node);
  const Index tokens = node.ne[2];
  workspace.indices.resize(tokens);
  for (Index token = 0; token < tokens; ++token) {
    const Index place = *at<std::int32_t>(*node.src[1], position * tokens + token);
    workspace.indices[token] = node.op == GGML_OP_ROPE ? place : -place;
  }
  RopeOptions options = {
      .pairing = rope.mode == GGML_ROPE_TYPE_NORMAL ? Pairing::neighbours : Pairing::halves,
      .dims = rope.dims,
      .base = rope.base,
      .scale = rope.scale,
      .amplitude = rope.amplitude};
  if (node.src[2]) options.factors = ConstView(at<float>(*node.src[2], 0), 1, rope.dims / 2);
  if (rope.yarn_mix != 0 && rope.scale != 1) {
    options.yarn =
        Yarn{rope.original_context, rope.beta_fast, rope.beta_slow, ggml_rope_get_truncate(&node)};
  }
  runtime().rope(view_of(swapped(x, 1, 2)), {workspace.indices.data(), 1, tokens},
                 view_of(swapped(y, 1, 2)), options, workspace.options);
}

void compute(const ggml_tensor& node, Workspace& workspace) {
  const Parameters rope = parameters_of(node);
  const Index kept = rope.dims == 0 ? node.ne[0] : rope.offset;
  if (kept > 0) {
    runtime().elementwise(Function::none, view_of(sliced(*node.src[0], 0, 0, kept)),
                          view_of(sliced(node, 0, 0, kept)), {}, workspace.options);
  }
  if (rope.dims == 0) return;
  const ggml_tensor x = sliced(*node.src[0], 0, kept, node.ne[0] - kept);
  const ggml_tensor y = sliced(node, 0, kept, node.ne[0] - kept);
  if (!(rope.mode & GGML_ROPE_TYPE_MROPE)) return rotate(node, x, 0, y, workspace);

  const Index pairs = rope.dims / 2;
  const auto positions = [&](int which) {
    return std::span(at<std::int32_t>(*node.src[1], which * node.ne[2]), node.ne[2]);
  };
  std::array<std::vector<Index>, 4> others;  // Text has no pairs but those of the first position.
  for (Index pair = 0; pair < pairs; ++pair) {
    const int which = position_for(pair, rope);
    if (!std::ranges::equal(positions(which), positions(0))) others[which].push_back(pair);
  }
  if (std::ranges::all_of(others, [](auto& list) { return list.empty(); }))
    return rotate(node, x, 0, y, workspace);

  const Index size = ggml_nelements(&x);
  float* const room = workspace.room(2 * size);
  const ggml_tensor whole = placed(x, room);
  const ggml_tensor part = placed(x, room + size);
  rotate(node, x, 0, whole, workspace);
  for (int which = 1; which < 4; ++which) {
    if (others[which].empty()) continue;
    rotate(node, x, which, part, workspace);
    for (float* row = room; row < room + size; row += x.ne[0]) {
      for (const Index pair : others[which]) {
        row[pair] = row[size + pair];
        row[pairs + pair] = row[size + pairs + pair];
      }
    }
  }
  runtime().cast(view_of(whole), view_of(y), workspace.options);
}

}  // namespace

Step plan_rope(const ggml_tensor& node, Rest& /*rest*/) {
  if (node.op != GGML_OP_ROPE && node.op != GGML_OP_ROPE_BACK) return {};
  const Parameters rope = parameters_of(node);
  const bool plain = rope.yarn_mix == 0 || rope.scale == 1;
  const bool yarn = rope.yarn_mix == 1 && rope.scale < 1 && rope.original_context > 0 &&
                    rope.base > 1 && std::min(rope.beta_fast, rope.beta_slow) > 0;
  if (!is_floats(node) || !is_floats(*node.src[0]) || rope.mode == GGML_ROPE_TYPE_VISION ||
      rope.dims > 1024 || !(plain || yarn) ||
      std::min({rope.base, rope.scale, rope.amplitude}) <= 0) {
    return {};
  }
  return [&node](Workspace& workspace) { compute(node, workspace); };
}

}  // namespace samebit::ggml
