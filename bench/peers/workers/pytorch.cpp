// PyTorch's CPU operators, called from C++ so that Python's overhead is not counted against them.
//
// Attention runs wholly in the cache's type. The last queries of a longer prompt need a mask, since
// PyTorch's own causal rule starts at the first key. The mode "split" does without one: it attends
// to the earlier keys and to the queries' own in two calls, and joins the results.
#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/_scaled_dot_product_flash_attention_for_cpu.h>
#include <ATen/ops/_softmax.h>
#include <ATen/ops/clamp_min.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/mul.h>
#include <ATen/ops/rms_norm.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <ATen/ops/silu.h>
#include <c10/core/InferenceMode.h>
#include <torch/version.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "measure/exact.hpp"
#include "worker.hpp"

namespace samebit::bench {
namespace {

/// Does the work once, and returns a tensor with y's elements in order.
using Step = std::function<at::Tensor(std::size_t copy)>;

at::Tensor wrap(const Buffer& buffer, at::IntArrayRef shape, at::ScalarType type = at::kFloat) {
  return at::from_blob(buffer.data(), shape, type);
}

Step attention_step(const LayerWork& work, const LayerOperands& in, bool split) {
  const at::ScalarType type = work.format == Format::f16 ? at::kHalf : at::kFloat;
  const std::int64_t m = work.m;
  const std::int64_t earlier = work.keys - m;
  const auto copies = static_cast<std::int64_t>(work.cache().copies());
  // Keys and values in turn.
  const std::vector<at::Tensor> caches =
      wrap(in.caches, {2 * copies, 1, work.heads, work.keys, work.width}, type).unbind();
  const at::Tensor q =
      wrap(in.x, {1, m, work.heads * work.group, work.width}).transpose(1, 2).to(type).contiguous();
  // Without a mask, a group's heads can pass for more queries of one head, which is quicker.
  const at::Tensor folded = q.view({1, work.heads, work.group * m, work.width});
  if (m == 1) {
    return [=](std::size_t copy) {
      return at::scaled_dot_product_attention(folded, caches[2 * copy], caches[2 * copy + 1]);
    };
  }
  if (split) {
    return [=](std::size_t copy) {
      const auto part = [&](const at::Tensor& queries, std::int64_t first, std::int64_t count) {
        return at::_scaled_dot_product_flash_attention_for_cpu(
            queries, caches[2 * copy].narrow(2, first, count),
            caches[2 * copy + 1].narrow(2, first, count), 0, /*is_causal=*/first > 0);
      };
      const auto [far, far_total] = part(folded, 0, earlier);
      const auto [near, near_total] = part(q, earlier, m);
      const at::Tensor share = far_total.reshape(near_total.sizes()).sub(near_total).sigmoid_();
      return near.lerp_(far.reshape(near.sizes()), share.unsqueeze(3).to(type)).transpose(1, 2);
    };
  }
  std::optional<at::Tensor> mask;
  if (earlier > 0) mask = q.new_full({m, work.keys}, -INFINITY).triu_(earlier + 1);
  return [=](std::size_t copy) {
    return at::scaled_dot_product_attention(q, caches[2 * copy], caches[2 * copy + 1], mask, 0,
                                            /*is_causal=*/!mask, std::nullopt, /*enable_gqa=*/true)
        .transpose(1, 2);
  };
}

// PyTorch has no such operator. Its models multiply by a table, which is made here untimed.
Step rope_step(const LayerWork& work, const LayerOperands& in) {
  const std::int64_t pairs = work.width / 2;
  const at::Tensor x = wrap(in.x, {work.m, work.heads, work.width});
  const at::Tensor y = wrap(in.y, x.sizes());
  // Rotating (1, 0) gives the cosine and the sine.
  std::vector<float> unit(work.width);
  for (std::int64_t i = 0; i < pairs; ++i) unit[2 * i] = 1;
  const at::Tensor table = x.new_empty({work.m, 1, pairs, 2});
  for (std::int64_t i = 0; i < work.m; ++i) {
    std::ranges::copy(exact_rope(unit, in.positions[i], {.pairing = Pairing::neighbours}),
                      table.data_ptr<float>() + i * work.width);
  }
  if (work.pairing == Pairing::neighbours) {
    const auto complex = [](const at::Tensor& t) { return t.flatten(2).view(at::kComplexFloat); };
    return [y, from = complex(x), turns = complex(table), to = complex(y)](std::size_t) mutable {
      at::mul_out(to, from, turns);
      return y;
    };
  }
  return [y, from = x.chunk(2, 2), to = y.chunk(2, 2), cos = table.select(3, 0).contiguous(),
          sin = table.select(3, 1).contiguous()](std::size_t) mutable {
    at::mul_out(to[0], from[0], cos).addcmul_(from[1], sin, -1);
    at::mul_out(to[1], from[1], cos).addcmul_(from[0], sin);
    return y;
  };
}

Step row_step(const LayerWork& work, const LayerOperands& in) {
  const at::Tensor x = wrap(in.x, {work.m, work.width});
  const at::Tensor factor = wrap(in.factor, work.gated ? x.sizes() : x.sizes().slice(1));
  const at::Tensor bias = wrap(in.bias, {work.width});
  return [=, y = wrap(in.y, x.sizes())](std::size_t) mutable {
    if (work.kind == LayerKind::softmax) return at::_softmax_out(y, x, 1, false);
    if (work.function == Function::relu) at::clamp_min_out(y, x, 0);
    if (work.function == Function::gelu) at::gelu_out(y, x);
    if (work.function == Function::gelu_tanh) at::gelu_out(y, x, "tanh");
    if (work.function == Function::silu) at::silu_out(y, x);
    if (work.gated) y.mul_(factor);
    return y;
  };
}

Step norm_step(const LayerWork& work, const LayerOperands& in) {
  return [centred = work.kind == LayerKind::layer_norm, x = wrap(in.x, {work.m, work.width}),
          weight = wrap(in.factor, {work.width}), bias = wrap(in.bias, {work.width})](std::size_t) {
    return centred ? at::layer_norm(x, weight.sizes(), weight, bias, LayerWork::eps)
                   : at::rms_norm(x, weight.sizes(), weight, LayerWork::eps);
  };
}

}  // namespace

std::string contender_version() { return TORCH_VERSION; }

LayerContender load_layer(const Setup& setup, const LayerWork& work, const LayerOperands& in) {
  static const c10::InferenceMode inference;
  at::set_num_threads(setup.threads);
  const bool norm = work.kind == LayerKind::rms_norm || work.kind == LayerKind::layer_norm;
  const Step step = work.kind == LayerKind::attention
                        ? attention_step(work, in, setup.mode.ends_with("split"))
                    : work.kind == LayerKind::rope ? rope_step(work, in)
                    : norm                         ? norm_step(work, in)
                                                   : row_step(work, in);
  const auto result = std::make_shared<at::Tensor>();
  return {.call =
              [=](std::size_t copy) {
                result->reset();  // So that the next one takes its memory, which is in cache.
                *result = step(copy);
              },
          .fetch = [=] { wrap(in.y, result->sizes()).copy_(*result); }};
}

}  // namespace samebit::bench
