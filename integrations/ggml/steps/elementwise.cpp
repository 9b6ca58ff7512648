// Activations, by themselves and gated. Those that the library lacks are built on its functions.
#include <algorithm>

#include "ggml-impl.h"
#include "steps/steps.hpp"

namespace samebit::ggml {
namespace {

constexpr std::size_t kSpan = 1024;

/// Changes up to kSpan values. A GLU's formula is also given what they gate.
using Formula = std::function<void(std::span<float> values, const float* up)>;

/// The formula `x = after(x, function(before(x)))`.
template <class Before, class After>
Formula around(Before before, Function function, After after) {
  return [=](std::span<float> values, const float* /*up*/) {
    std::array<float, kSpan> inner;
    std::ranges::transform(values, inner.begin(), before);
    apply(function, {inner.data(), values.size()});
    std::ranges::transform(values, inner, values.begin(), after);
  };
}

/// `min(x, limit)` times the sigmoid of `alpha` times that.
Formula swish(float alpha, float limit = INFINITY) {
  return around([=](float x) { return std::min(x, limit) * alpha; }, Function::sigmoid,
                [=](float x, float sigmoid) { return std::min(x, limit) * sigmoid; });
}

Formula gating(const Formula& activation, float limit, float shift) {
  return [=](std::span<float> values, const float* up) {
    activation(values, nullptr);
    for (float& value : values) value *= std::clamp(*up++, -limit, limit) + shift;
  };
}

Formula unary_formula(const ggml_tensor& node) {
  const auto parameter = [&](int i) { return ggml_get_op_params_f32(&node, i); };
  const auto ramp = [](float x) { return std::clamp((x + 3) / 6, 0.0F, 1.0F); };
  switch (ggml_get_unary_op(&node)) {
    case GGML_UNARY_OP_GELU_QUICK:
      return swish(1.702F);
    case GGML_UNARY_OP_SOFTPLUS:
      return [](std::span<float> values, const float* /*up*/) { apply_softplus(values); };
    case GGML_UNARY_OP_EXPM1:
      return around(std::identity(), Function::exp, [](float, float e) { return e - 1; });
    case GGML_UNARY_OP_ELU:
      return around(std::identity(), Function::exp,
                    [](float x, float e) { return x > 0 ? x : e - 1; });
    case GGML_UNARY_OP_HARDSIGMOID:
      return around(ramp, Function::none, [](float, float y) { return y; });
    case GGML_UNARY_OP_HARDSWISH:
      return around(ramp, Function::none, std::multiplies());
    case GGML_UNARY_OP_XIELU:
      return around(
          [eps = parameter(4)](float x) { return std::min(x, eps); }, Function::exp,
          [below = parameter(1), above = parameter(2), beta = parameter(3)](float x, float e) {
            return (x > 0 ? above * x * x : (e - 1 - x) * below) + beta * x;
          });
    default:
      return {};
  }
}

Formula formula_of(const ggml_tensor& node) {
  const auto parameter = [&](int i) { return ggml_get_op_params_f32(&node, i); };
  if (node.op == GGML_OP_UNARY) return unary_formula(node);
  if (node.op == GGML_OP_SCALE && parameter(1) != 0) {
    return [scale = parameter(0), bias = parameter(1)](std::span<float> values, const float*) {
      for (float& value : values) value = value * scale + bias;
    };
  }
  if (node.op != GGML_OP_GLU) return {};
  switch (ggml_get_glu_op(&node)) {
    case GGML_GLU_OP_GEGLU_QUICK:
      return gating(swish(1.702F), INFINITY, 0);
    case GGML_GLU_OP_SWIGLU_OAI:
      return gating(swish(parameter(2), parameter(3)), parameter(3), 1);
    case GGML_GLU_OP_SWIGLU_CLAMP:
      return gating(swish(1, parameter(3)), parameter(3), 0);
    default:
      return {};
  }
}

template <class Key>
std::optional<Function> find(Key key, std::initializer_list<std::pair<Key, Function>> table) {
  const auto* found = std::ranges::find(table, key, &std::pair<Key, Function>::first);
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Function> function_of(const ggml_tensor& node) {
  if (node.op == GGML_OP_GLU) return glu_function(node);
  if (node.op != GGML_OP_UNARY) {
    return find(
        node.op,
        {{GGML_OP_LOG, Function::log}, {GGML_OP_SIN, Function::sin}, {GGML_OP_COS, Function::cos}});
  }
  return find(ggml_get_unary_op(&node), {{GGML_UNARY_OP_TANH, Function::tanh},
                                         {GGML_UNARY_OP_SIGMOID, Function::sigmoid},
                                         {GGML_UNARY_OP_GELU, Function::gelu_tanh},
                                         {GGML_UNARY_OP_GELU_ERF, Function::gelu},
                                         {GGML_UNARY_OP_SILU, Function::silu},
                                         {GGML_UNARY_OP_EXP, Function::exp}});
}

/// What the function is applied to, and what a GLU multiplies that by.
std::pair<ggml_tensor, std::optional<ggml_tensor>> operands_of(const ggml_tensor& node) {
  const ggml_tensor& x = *node.src[0];
  if (node.op != GGML_OP_GLU) return {x, std::nullopt};
  if (node.src[1]) return {x, *node.src[1]};
  const Index half = node.ne[0];
  const Index first = ggml_get_op_params_i32(&node, 1) != 0 ? half : 0;
  return {sliced(x, 0, first, half), sliced(x, 0, half - first, half)};
}

void compute(const ggml_tensor& node, const Formula& formula, const Workspace& workspace) {
  const auto operands = operands_of(node);
  workspace.for_each_row(node, node.ne[0] + 100, [&](Index i1, Index i2, Index i3) {
    const auto& [x, up] = operands;
    std::array<float, kSpan> values;
    for (Index first = 0; first < node.ne[0]; first += kSpan) {
      const std::span span(values.data(), std::min<Index>(kSpan, node.ne[0] - first));
      std::copy_n(at<float>(x, first, i1, i2, i3), span.size(), span.data());
      formula(span, up ? at<float>(*up, first, i1, i2, i3) : nullptr);
      std::ranges::copy(span, at<float>(node, first, i1, i2, i3));
    }
  });
}

}  // namespace

Step plan_elementwise(const ggml_tensor& node, Rest& /*rest*/) {
  const auto all = [&](bool (*test)(const ggml_tensor&)) {
    return test(node) && test(*node.src[0]) && (!node.src[1] || test(*node.src[1]));
  };
  if (const auto function = function_of(node); function && all(is_floats)) {
    return [&node, function](Workspace& workspace) {
      const auto [x, up] = operands_of(node);
      ElementwiseOptions options;
      if (up) options.gate = view_of(*up);
      runtime().elementwise(*function, view_of(x), view_of(node), options, workspace.options);
    };
  }
  Formula formula = formula_of(node);
  if (!formula || !all(is_f32_rows)) return {};
  return [&node, formula](Workspace& workspace) { compute(node, formula, workspace); };
}

std::optional<Function> glu_function(const ggml_tensor& node) {
  return find(ggml_get_glu_op(&node), {{GGML_GLU_OP_REGLU, Function::relu},
                                       {GGML_GLU_OP_GEGLU, Function::gelu_tanh},
                                       {GGML_GLU_OP_GEGLU_ERF, Function::gelu},
                                       {GGML_GLU_OP_SWIGLU, Function::silu}});
}

void apply(Function function, std::span<float> values) {
  const View view(values.data(), 1, std::ssize(values));
  runtime().elementwise(function, view, view, {}, {.executor = &this_thread()});
}

void apply_softplus(std::span<float> values) {
  std::array<float, kSpan> powers;
  std::array<float, kSpan> logs;
  for (std::size_t first = 0; first < values.size(); first += kSpan) {
    const std::span x = values.subspan(first, std::min(kSpan, values.size() - first));
    std::ranges::copy(x, powers.begin());
    apply(Function::exp, {powers.data(), x.size()});
    for (std::size_t i = 0; i < x.size(); ++i) logs[i] = 1 + powers[i];
    apply(Function::log, {logs.data(), x.size()});
    for (std::size_t i = 0; i < x.size(); ++i) {
      // The ratio makes up for what adding 1 has rounded away.
      const float kept = 1 + powers[i] - 1;
      x[i] = x[i] > 20 ? x[i] : kept == 0 ? powers[i] : logs[i] * (powers[i] / kept);
    }
  }
}

}  // namespace samebit::ggml
