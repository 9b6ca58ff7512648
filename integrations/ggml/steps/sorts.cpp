// ARGSORT and TOP_K. Of equal values the first comes first, where ggml leaves that to std::sort.
#include <algorithm>
#include <bit>
#include <cmath>

#include "ggml-impl.h"
#include "steps/steps.hpp"

namespace samebit::ggml {
namespace {

/// A number that grows with `value`. The zeros are equal, and NaN is last.
std::uint32_t rank_of(float value) {
  if (std::isnan(value)) return UINT32_MAX;
  const auto bits = std::bit_cast<std::uint32_t>(value + 0.0F);
  return bits >> 31 ? ~bits : bits | 0x80000000;
}

void sort_rows(const ggml_tensor& node, const Workspace& workspace) {
  const Index n = node.src[0]->ne[0];
  const bool descending =
      node.op == GGML_OP_TOP_K || ggml_get_op_params_i32(&node, 0) == GGML_SORT_ORDER_DESC;
  workspace.for_each_row(node, 20 * n, [&](Index i1, Index i2, Index i3) {
    const float* x = at<float>(*node.src[0], 0, i1, i2, i3);
    std::vector<std::uint64_t> keys(n);
    for (Index i = 0; i < n; ++i)
      keys[i] = std::uint64_t{rank_of(descending ? -x[i] : x[i])} << 32 | i;
    const auto end = keys.begin() + node.ne[0];
    std::nth_element(keys.begin(), end, keys.end());
    std::sort(keys.begin(), end);
    for (Index i = 0; i < node.ne[0]; ++i)
      *at<std::int32_t>(node, i, i1, i2, i3) = static_cast<std::int32_t>(keys[i]);
  });
}

}  // namespace

Step plan_sort(const ggml_tensor& node, Rest& /*rest*/) {
  if ((node.op != GGML_OP_ARGSORT && node.op != GGML_OP_TOP_K) || !is_f32_rows(*node.src[0]))
    return {};
  return [&node](Workspace& workspace) { sort_rows(node, workspace); };
}

}  // namespace samebit::ggml
