#include <algorithm>
#include <bit>

#include "ggml-impl.h"
#include "steps/steps.hpp"

namespace samebit::ggml {
namespace {

/// The axes of each tensor are the depth, the tokens, the heads and the streams.
struct Attention {
  ggml_tensor q;
  ggml_tensor k;
  ggml_tensor v;
  ggml_tensor y;
  const ggml_tensor* mask;
  const ggml_tensor* sinks;
  const ggml_tensor* key_rows = nullptr;
  float scale = 1;
  float max_bias = 0;
  float softcap = 0;
};

bool is_cache(const ggml_tensor& tensor) {
  return is_floats(tensor) || ((tensor.type == GGML_TYPE_Q8_0 || tensor.type == GGML_TYPE_Q4_0) &&
                               is_on_host(tensor) && tensor.nb[0] == ggml_type_size(tensor.type));
}

bool is_supported(const Attention& op) {
  const ggml_tensor* mask = op.mask;
  return is_floats(op.q) && is_cache(op.k) && is_cache(op.v) && is_f32_rows(op.y) &&
         op.k.ne[2] == op.v.ne[2] && op.softcap >= 0 && (!op.sinks || is_f32_rows(*op.sinks)) &&
         (mask ? is_floats(*mask) && mask->nb[0] == ggml_type_size(mask->type) &&
                     (mask->ne[2] == 1 || mask->ne[2] == op.q.ne[2])
               : !op.key_rows);
}

CacheView cache_view(const ggml_tensor& tensor) {
  if (!ggml_is_quantized(tensor.type)) return ConstView(view_of(tensor));
  return ConstBlockView{tensor.data, weight_format(tensor.type).value(), tensor.ne[1], tensor.ne[0],
                        static_cast<Index>(tensor.nb[1])}
      .batched({}, {tensor.ne[2], static_cast<Index>(tensor.nb[2])});
}

/// Most masks only say what the causal and window rules would, which cost nothing to apply.
template <class Bits>
Reach reach_of(const ggml_tensor& mask, Bits hidden) {
  const Index keys = mask.ne[0];
  const Index queries = mask.ne[1];
  std::vector<std::pair<Index, Index>> seen(queries);
  Reach reach = {keys, 0, false};
  for (Index query = 0; query < queries; ++query) {
    const Bits* row = at<Bits>(mask, 0, query);
    auto& [first, end] = seen[query] = {0, keys};
    while (first < end && row[end - 1] == hidden) --end;
    while (first < end && row[first] == hidden) ++first;
    Bits added = first == end;
    for (Index key = first; key < end; ++key) added |= row[key];
    reach.needs_mask |= added != 0;
    if (first < end) reach.first = std::min(reach.first, first);
    reach.end = std::max(reach.end, end);
  }
  reach.first = std::min(reach.first, reach.end);
  if (reach.needs_mask || std::ranges::count(seen, std::pair(reach.first, reach.end)) == queries)
    return reach;
  const Index window = seen.back().second - seen.back().first;
  for (Index query = 0; query < queries; ++query) {
    const Index end = reach.end - (queries - 1 - query);
    reach.needs_mask |= seen[query] != std::pair(std::max(reach.first, end - window), end);
  }
  reach.causal = !reach.needs_mask;
  if (reach.causal) reach.window = window;
  return reach;
}

/// `mask` is one stream's part of `op.mask`.
Reach find_reach(const Attention& op, const ggml_tensor& mask, Index stream, Workspace& workspace) {
  if (mask.ne[2] > 1) return {0, mask.ne[0]};
  const auto [found, is_new] = workspace.reaches.try_emplace({op.mask, stream});
  if (is_new) {
    found->second =
        mask.type == GGML_TYPE_F32
            ? reach_of<std::uint32_t>(mask, 0xFF800000)
            : reach_of<std::uint16_t>(mask, mask.type == GGML_TYPE_F16 ? 0xFC00 : 0xFF80);
  }
  return found->second;
}

void attend_stream(const Attention& op, Index stream, AttentionOptions options,
                   Workspace& workspace) {
  const auto own = [&](const ggml_tensor& tensor) {
    return sliced(tensor, 3, stream / (op.q.ne[3] / tensor.ne[3]), 1);
  };
  Reach reach = {0, op.k.ne[1], false};
  if (op.mask) {
    const ggml_tensor mask =
        sliced(sliced(*op.mask, 3, stream % op.mask->ne[3], 1), 1, 0, op.q.ne[1]);
    reach = find_reach(op, mask, stream, workspace);
    if (reach.needs_mask)
      options.mask = view_of(sliced(mask, 0, reach.first, reach.end - reach.first));
  }
  if (!options.mask) options.mask_scales.reset();
  options.causal = reach.causal;
  options.window = reach.window;

  Index first = reach.first;
  Index count = reach.end - reach.first;
  if (op.key_rows && count > 0) {
    const std::int32_t* rows = at<std::int32_t>(*op.key_rows, first, stream);
    const auto jumps = [](Index row, Index next) { return next != row + 1; };
    first = rows[0];
    if (first < 0 || first + count > op.k.ne[1] ||
        std::adjacent_find(rows, rows + count, jumps) != rows + count) {
      workspace.indices.resize(count);
      // The mask hides padding, so any row may stand for it.
      for (Index i = 0; i < count; ++i) workspace.indices[i] = std::max(rows[i], 0);
      options.key_rows = IndexView{workspace.indices.data(), 1, count};
      first = 0;
      count = op.k.ne[1];
    }
  }
  runtime().attention(view_of(own(op.q)), cache_view(sliced(own(op.k), 1, first, count)),
                      cache_view(sliced(own(op.v), 1, first, count)), view_of(own(op.y)), options,
                      workspace.options);
}

void attend(Attention op, Workspace& workspace) {
  const Index heads = op.q.ne[2];
  const auto for_each_head = [&](const float* values) {
    return ConstView(values, 1, 1).batched({}, {heads, 1});
  };
  const std::vector<float> slopes = alibi_slopes(heads, op.max_bias);
  AttentionOptions options = {.scale = op.scale};
  if (op.softcap > 0) options.softcap = op.softcap;
  if (op.sinks) options.sinks = for_each_head(at<float>(*op.sinks, 0));
  if (!slopes.empty()) options.mask_scales = for_each_head(slopes.data());

  // The result of several nodes may have been given the memory of an input.
  const ggml_tensor y = op.y;
  if (overlap(y, op.q) || overlap(y, op.k) || (op.mask && overlap(y, *op.mask)) ||
      (op.sinks && overlap(y, *op.sinks))) {
    op.y = placed(y, workspace.room(ggml_nelements(&y)));
  }
  for (Index stream = 0; stream < op.q.ne[3]; ++stream)
    attend_stream(op, stream, options, workspace);
  if (op.y.data != y.data) runtime().cast(view_of(op.y), view_of(y), workspace.options);
}

Attention of_flash(const ggml_tensor& node) {
  const auto* const* in = node.src;
  return {*in[0],
          *in[1],
          *in[2],
          swapped(node, 1, 2),
          in[3],
          in[4],
          in[5],
          ggml_get_op_params_f32(&node, 0),
          ggml_get_op_params_f32(&node, 1),
          ggml_get_op_params_f32(&node, 2)};
}

/// `mixed` is the values times the softmax of the keys times the queries.
Attention of_three(const ggml_tensor& mixed) {
  const ggml_tensor& softmax = *mixed.src[1];
  const ggml_tensor& dots = *softmax.src[0];
  return {*dots.src[1],
          *dots.src[0],
          swapped(*mixed.src[0], 0, 1),
          mixed,
          softmax.src[1],
          softmax.src[2],
          nullptr,
          ggml_get_op_params_f32(&softmax, 0),
          ggml_get_op_params_f32(&softmax, 1)};
}

/// `mixed` is the values times the softmax of any scores, which must be written to that node first.
/// They are then the mask, over queries and keys of zero.
Attention of_scores(const ggml_tensor& mixed) {
  static float zero = 0;
  const auto zeros_like = [](const ggml_tensor& shape) {
    ggml_tensor zeros = placed(shape, &zero);
    zeros.ne[0] = 1;
    std::ranges::fill(zeros.nb, 0);
    return zeros;
  };
  const ggml_tensor v = swapped(*mixed.src[0], 0, 1);
  return {zeros_like(mixed), zeros_like(v), v, mixed, mixed.src[1], mixed.src[1]->src[2]};
}

/// The product at `place` that mixes values by `softmax`, or null.
const ggml_tensor* mixer_of(const ggml_tensor& softmax, const Rest& rest, std::size_t place) {
  const ggml_tensor* mixed = rest.only_user(softmax, place, GGML_OP_MUL_MAT);
  // Without a mask there is no cache, and the values may be weights or of any depth.
  return mixed && mixed->src[1] == &softmax && is_floats(*mixed->src[0]) &&
                 (softmax.src[1] || softmax.src[2])
             ? mixed
             : nullptr;
}

}  // namespace

Step plan_attention(const ggml_tensor& node, Rest& rest) {
  if (node.op == GGML_OP_FLASH_ATTN_EXT && is_supported(of_flash(node)))
    return [&node](Workspace& workspace) { attend(of_flash(node), workspace); };
  if (node.op == GGML_OP_MUL_MAT) {
    const ggml_tensor* softmax = rest.only_user(node, 0, GGML_OP_SOFT_MAX);
    const ggml_tensor* mixed =
        softmax && softmax->src[0] == &node ? mixer_of(*softmax, rest, 1) : nullptr;
    if (!mixed || !is_supported(of_three(*mixed))) return {};
    rest.take(0, 2);
    return [mixed](Workspace& workspace) { attend(of_three(*mixed), workspace); };
  }
  if (node.op != GGML_OP_SOFT_MAX || !has_plain_scores(node)) return {};
  const ggml_tensor* mixed = mixer_of(node, rest, 0);
  if (!mixed || !is_supported(of_scores(*mixed))) return {};
  rest.take();
  return [&node, mixed](Workspace& workspace) {
    write_scores(node, workspace);
    attend(of_scores(*mixed), workspace);
  };
}

std::vector<float> alibi_slopes(Index heads, float max_bias) {
  if (!(max_bias > 0)) return {};
  const auto whole = static_cast<Index>(std::bit_floor(static_cast<std::size_t>(heads)));
  std::vector<float> slopes(heads);
  for (Index head = 0; head < heads; ++head) {
    const Index halves = head < whole ? 2 * (head + 1) : 2 * (head - whole) + 1;
    slopes[head] = -max_bias * static_cast<float>(halves) / static_cast<float>(2 * whole);
  }
  const std::vector<float> twos(heads, 2);
  const View y(slopes.data(), 1, heads);
  runtime().elementwise(Function::pow, {twos.data(), 1, heads}, y, {.exponent = y},
                        {.executor = &this_thread()});
  return slopes;
}

}  // namespace samebit::ggml
