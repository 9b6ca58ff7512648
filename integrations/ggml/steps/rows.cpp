// Norms, sums and softmax.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "ggml-impl.h"
#include "steps/steps.hpp"

namespace samebit::ggml {
namespace {

/// The other operand of the next node, if that does `op` on `result` as a norm's weight or bias
/// would. That node then becomes the result.
const ggml_tensor* absorb(const ggml_tensor& x, const ggml_tensor* weight, ggml_op op,
                          const ggml_tensor*& result, Rest& rest) {
  const ggml_tensor* user = rest.only_user(*result, 0, op);
  if (!user || user->src[0] != result || !is_f32_rows(*user) || !can_write(*user, x))
    return nullptr;
  const ggml_tensor& other = *user->src[1];
  if (!is_floats(other) || overlap(*user, other) || (weight && overlap(*user, *weight)))
    return nullptr;
  for (int axis = 0; axis < GGML_MAX_DIMS; ++axis) {
    if (other.ne[axis] != 1 && other.ne[axis] != x.ne[axis]) return nullptr;
  }
  result = &rest.take();
  return &other;
}

Step plan_norm(const ggml_tensor& node, Rest& rest) {
  const ggml_tensor& x = *node.src[0];
  const ggml_tensor* y = &node;
  const ggml_tensor* weight =
      node.type == GGML_TYPE_F32 ? absorb(x, nullptr, GGML_OP_MUL, y, rest) : nullptr;
  const ggml_tensor* bias = weight ? absorb(x, weight, GGML_OP_ADD, y, rest) : nullptr;
  return [&node, &x, y, weight, bias](Workspace& workspace) {
    NormOptions norm = {.eps = ggml_get_op_params_f32(&node, 0)};
    if (weight) norm.weight = view_of(*weight);
    if (bias) norm.bias = view_of(*bias);
    if (node.op == GGML_OP_NORM)
      return runtime().layer_norm(view_of(x), view_of(*y), norm, workspace.options);
    runtime().rms_norm(view_of(x), view_of(*y), norm, workspace.options);
  };
}

void l2_norm(const ggml_tensor& node, Workspace& workspace) {
  const View x = view_of(*node.src[0]);
  const std::span scales(workspace.room(ggml_nrows(&node)), ggml_nrows(&node));
  const View column = view_of(placed(sliced(node, 0, 0, 1), scales.data()));
  runtime().row_sums(x, column, x, workspace.options);
  const float eps = ggml_get_op_params_f32(&node, 0);
  for (float& scale : scales) scale = 1 / std::max(std::sqrt(scale), eps);
  runtime().elementwise(Function::none, x, view_of(node), {.gate = column}, workspace.options);
}

void sum_rows(const ggml_tensor& node, Workspace& workspace) {
  const ggml_tensor& x = *node.src[0];
  runtime().row_sums(view_of(x), view_of(node), std::nullopt, workspace.options);
  if (node.op != GGML_OP_MEAN) return;
  workspace.for_each_row(node, 4, [&](Index i1, Index i2, Index i3) {
    *at<float>(node, 0, i1, i2, i3) /= static_cast<float>(x.ne[0]);
  });
}

void running_sums(const ggml_tensor& node, Workspace& workspace) {
  workspace.for_each_row(node, node.ne[0], [&](Index i1, Index i2, Index i3) {
    const float* x = at<float>(*node.src[0], 0, i1, i2, i3);
    std::partial_sum(x, x + node.ne[0], at<float>(node, 0, i1, i2, i3));
  });
}

void softmax(const ggml_tensor& node, Workspace& workspace) {
  const bool plain = !node.src[1] && ggml_get_op_params_f32(&node, 0) == 1;
  if (!plain) write_scores(node, workspace);
  runtime().softmax(view_of(plain ? *node.src[0] : node), view_of(node), workspace.options);
}

}  // namespace

Step plan_rows(const ggml_tensor& node, Rest& rest) {
  if (!node.src[0] || !is_floats(*node.src[0]) || !is_floats(node)) return {};
  const auto step_if = [&](bool fits, void (*compute)(const ggml_tensor&, Workspace&)) -> Step {
    if (!fits) return {};
    return [&node, compute](Workspace& workspace) { compute(node, workspace); };
  };
  switch (node.op) {
    case GGML_OP_NORM:
    case GGML_OP_RMS_NORM:
      return plan_norm(node, rest);
    case GGML_OP_L2_NORM:
      return step_if(true, l2_norm);
    case GGML_OP_SUM_ROWS:
    case GGML_OP_MEAN:
      return step_if(is_f32_rows(node), sum_rows);
    case GGML_OP_CUMSUM:
      return step_if(is_f32_rows(node) && is_f32_rows(*node.src[0]), running_sums);
    case GGML_OP_SOFT_MAX:
      return step_if(has_plain_scores(node) && !node.src[2], softmax);
    default:
      return {};
  }
}

bool has_plain_scores(const ggml_tensor& softmax) {
  const ggml_tensor* mask = softmax.src[1];
  return is_f32_rows(softmax) && is_f32_rows(*softmax.src[0]) && (!mask || is_floats(*mask));
}

void write_scores(const ggml_tensor& softmax, const Workspace& workspace) {
  const Index n = softmax.ne[0];
  const ggml_tensor* mask = softmax.src[1];
  const float scale = ggml_get_op_params_f32(&softmax, 0);
  const std::vector<float> slopes =
      alibi_slopes(softmax.ne[2], ggml_get_op_params_f32(&softmax, 1));
  workspace.for_each_row(softmax, n / 2 + 20, [&](Index i1, Index i2, Index i3) {
    const float* x = at<float>(*softmax.src[0], 0, i1, i2, i3);
    float* y = at<float>(softmax, 0, i1, i2, i3);
    const float slope = slopes.empty() ? 1 : slopes[i2];
    std::array<float, 1024> added = {};
    for (Index first = 0; first < n; first += std::ssize(added)) {
      const Index count = std::min(std::ssize(added), n - first);
      if (mask) {
        ConstView part = view_of(*mask).batched({});
        part.data = at<std::byte>(*mask, first, i1, i2 % mask->ne[2], i3 % mask->ne[3]);
        part.rows = 1;
        part.cols = count;
        runtime().cast(part, {added.data(), 1, count}, {.executor = &this_thread()});
      }
      // A hidden key's score may be anything, if another sequence left it there.
      for (Index i = 0; i < count; ++i)
        y[first + i] = added[i] == -INFINITY ? added[i] : x[first + i] * scale + added[i] * slope;
    }
  });
}

}  // namespace samebit::ggml
