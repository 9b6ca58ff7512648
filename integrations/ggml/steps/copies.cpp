// The copies that convert, where ggml's bits would depend on the CPU.
#include <stdexcept>
#include <string>

#include "steps/steps.hpp"

namespace samebit::ggml {
namespace {

Index index_at(const ggml_tensor& indices, Index i0, Index i1, Index i2) {
  return indices.type == GGML_TYPE_I64 ? *at<Index>(indices, i0, i1, i2)
                                       : *at<std::int32_t>(indices, i0, i1, i2);
}

void look_up(const ggml_tensor& node, Workspace& workspace) {
  std::vector<Index>& rows = workspace.indices;
  rows.resize(node.ne[1]);
  for (Index i3 = 0; i3 < node.ne[3]; ++i3) {
    for (Index i2 = 0; i2 < node.ne[2]; ++i2) {
      for (Index i = 0; i < node.ne[1]; ++i) rows[i] = index_at(*node.src[1], i, i2, i3);
      runtime().dequantize(weights_of(*node.src[0], i2, i3),
                           {at<float>(node, 0, 0, i2, i3), node.ne[1], node.ne[0]}, rows,
                           workspace.options);
    }
  }
}

/// Where a SET_ROWS or CPY node puts a row of its source.
std::byte* destination(const ggml_tensor& node, Index i1, Index i2, Index i3) {
  const ggml_tensor& from = *node.src[0];
  if (node.op == GGML_OP_SET_ROWS) {
    const ggml_tensor& rows = *node.src[1];
    const Index row = index_at(rows, i1, i2 % rows.ne[1], i3 % rows.ne[2]);
    if (row < 0 || row >= node.ne[1]) {
      throw std::out_of_range("it writes row " + std::to_string(row) + " of " +
                              std::to_string(node.ne[1]));
    }
    return at<std::byte>(node, 0, row, i2, i3);
  }
  if (ggml_are_same_shape(&from, &node)) return at<std::byte>(node, 0, i1, i2, i3);
  const Index row = (i3 * from.ne[2] + i2) * from.ne[1] + i1;
  return at<std::byte>(node, 0) + row * ggml_row_size(node.type, from.ne[0]);
}

void convert_rows(const ggml_tensor& node, const Workspace& workspace) {
  const ggml_tensor& from = *node.src[0];
  const Index n = from.ne[0];
  const Format format = weight_format(node.type).value();
  workspace.for_each_row(from, n / 2 + 10, [&](Index i1, Index i2, Index i3) {
    const float* row = at<float>(from, 0, i1, i2, i3);
    std::byte* to = destination(node, i1, i2, i3);
    // That is ggml's plain C, which suits the single values of a transposed cache.
    if (node.type == GGML_TYPE_BF16)
      return ggml_fp32_to_bf16_row_ref(row, reinterpret_cast<ggml_bf16_t*>(to), n);
    runtime().quantize({row, 1, n}, {to, format, 1, n}, std::nullopt, {.executor = &this_thread()});
  });
}

bool is_conversion(const ggml_tensor& node) {
  if (node.op != GGML_OP_SET_ROWS && node.op != GGML_OP_CPY) return false;
  const ggml_tensor& from = *node.src[0];
  return (node.type == GGML_TYPE_BF16 || node.type == GGML_TYPE_Q8_0 ||
          node.type == GGML_TYPE_Q4_0) &&
         is_f32_rows(from) && is_on_host(node) && node.nb[0] == ggml_type_size(node.type) &&
         from.ne[0] % ggml_blck_size(node.type) == 0 &&
         (node.op == GGML_OP_SET_ROWS || ggml_are_same_shape(&from, &node) ||
          ggml_is_contiguous(&node));
}

}  // namespace

bool is_lookup(const ggml_tensor& node) {
  return node.op == GGML_OP_GET_ROWS && is_f32_rows(node) && ggml_is_contiguous(&node) &&
         is_usable(*node.src[0]) && is_on_host(*node.src[1]) &&
         (is_ours(*node.src[0]) || ggml_is_quantized(node.src[0]->type));
}

Step plan_copy(const ggml_tensor& node, Rest& /*rest*/) {
  if (is_lookup(node)) return [&node](Workspace& workspace) { look_up(node, workspace); };
  if (is_conversion(node)) return [&node](Workspace& workspace) { convert_rows(node, workspace); };
  return {};
}

}  // namespace samebit::ggml
