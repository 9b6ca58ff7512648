// The MUL_MAT nodes that are not computed as products.
#include <bit>
#include <cmath>

#include "ggml-impl.h"
#include "steps/steps.hpp"

namespace samebit::ggml {
namespace {

/// The Walsh-Hadamard transform of each row, which llama.cpp applies to a quantized cache.
void transform(const ggml_tensor& node, const Workspace& workspace) {
  const Index n = node.ne[0];
  const float scale = 1 / std::sqrt(static_cast<float>(n));
  workspace.for_each_row(node, 2 * n, [&](Index i1, Index i2, Index i3) {
    const float* x = at<float>(*node.src[1], 0, i1, i2, i3);
    float* y = at<float>(node, 0, i1, i2, i3);
    for (Index i = 0; i < n; i += 4) {
      const float low[] = {x[i] + x[i + 1], x[i] - x[i + 1]};
      const float high[] = {x[i + 2] + x[i + 3], x[i + 2] - x[i + 3]};
      for (int j = 0; j < 4; ++j)
        y[i + j] = (low[j % 2] + (j < 2 ? 1.0F : -1.0F) * high[j % 2]) * scale;
    }
    for (Index half = 4; half < n; half *= 2) {
      for (float* pair = y; pair < y + n; pair += 2 * half) {
        for (Index j = 0; j < half; ++j) {
          const float sum = pair[j] + pair[j + half];
          pair[j + half] = pair[j] - pair[j + half];
          pair[j] = sum;
        }
      }
    }
  });
}

/// Each sequence's mean. A product would group its sum by the places of the tokens in the batch, so
/// this adds just those of the sequence, in turn.
void pool(const ggml_tensor& node, const Workspace& workspace) {
  const ggml_tensor& states = *node.src[0];
  std::vector<Index> tokens;
  for (Index sequence = 0; sequence < node.ne[1]; ++sequence) {
    const float* weights = at<float>(*node.src[1], 0, sequence);
    tokens.clear();
    for (Index token = 0; token < states.ne[0]; ++token) {
      if (weights[token] != 0) tokens.push_back(token);
    }
    workspace.share(node.ne[0], std::ssize(tokens), [&](Index first, Index end) {
      for (Index i = first; i < end; ++i) {
        float sum = 0;
        for (const Index token : tokens) sum += *at<float>(states, token, i) * weights[token];
        *at<float>(node, i, sequence) = sum;
      }
    });
  }
}

}  // namespace

Step plan_special_product(const ggml_tensor& node, Rest& /*rest*/) {
  if (node.op != GGML_OP_MUL_MAT || !is_f32_rows(node) || !is_f32_rows(*node.src[1])) return {};
  const ggml_tensor& x = *node.src[1];
  if (ggml_get_op_params_i32(&node, 1) == GGML_HINT_SRC0_IS_HADAMARD && x.ne[0] == node.ne[0] &&
      x.ne[0] >= 4 && std::has_single_bit(static_cast<std::size_t>(x.ne[0]))) {
    return [&node](Workspace& workspace) { transform(node, workspace); };
  }
  if (x.flags & GGML_TENSOR_FLAG_INPUT && node.src[0]->op == GGML_OP_CONT &&
      is_f32_rows(*node.src[0]) && ggml_is_matrix(&node)) {
    return [&node](Workspace& workspace) { pool(node, workspace); };
  }
  return {};
}

}  // namespace samebit::ggml
