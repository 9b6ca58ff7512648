#include "measure/layer_work.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "measure/exact.hpp"
#include "measure/random.hpp"

namespace samebit::bench {
namespace {

// Scores then spread as a real model's do, with about one key in 200 over 16 times the mean weight.
// Even attention would spare samebit the extra step that such keys take.
constexpr float input_range = 5;
constexpr std::int64_t first_position = 1000;

View by_head(const LayerWork& work, const Buffer& buffer) {
  const std::int64_t heads = work.heads * work.group;
  return View(buffer.as<float>(), work.m, work.width, heads * work.width)
      .batched({heads, work.width});
}

CacheView cache_view(const LayerWork& work, const std::byte* data) {
  if (const auto dtype = format_info(work.format).dtype) {
    return ConstView(data, *dtype, work.keys, work.width, work.width)
        .batched({work.heads, work.keys * work.width});
  }
  const auto stride = static_cast<std::int64_t>(row_bytes(work.format, work.width));
  return ConstBlockView{data, work.format, work.keys, work.width, stride}.batched(
      {work.heads, work.keys * stride});
}

// The first rows of one head's keys, or from `work.heads` on of its values.
std::vector<float> cache_rows(const Runtime& runtime, const LayerWork& work, const Buffer& caches,
                              std::int64_t head, std::int64_t rows) {
  const std::size_t stride = row_bytes(work.format, work.width);
  const Blocks blocks{caches.bytes().subspan(head * work.keys * stride, rows * stride), work.format,
                      rows, work.width};
  std::vector<float> values(rows * work.width);
  runtime.dequantize(runtime.borrow(blocks), {values.data(), rows, work.width});
  return values;
}

Reals exact_row(const Runtime& runtime, const LayerWork& work, const LayerOperands& in,
                std::int64_t row) {
  const auto row_of = [&](const Buffer& buffer, std::int64_t i) {
    return Floats(buffer.as<const float>() + i * work.width, work.width);
  };
  const Floats x = row_of(in.x, row);
  const std::int64_t token = row / work.group / work.heads;
  Reals y(x.begin(), x.end());
  switch (work.kind) {
    case LayerKind::attention: {
      const std::int64_t head = row / work.group % work.heads;
      const std::int64_t visible = work.keys - work.m + token + 1;
      return exact_attention(x, cache_rows(runtime, work, in.caches, head, visible),
                             cache_rows(runtime, work, in.caches, work.heads + head, visible),
                             [&](std::int64_t, double dot) { return dot / std::sqrt(work.width); });
    }
    case LayerKind::softmax:
      return exact_softmax(y);
    case LayerKind::rms_norm:
      return exact_norm(x, row_of(in.factor, 0), {}, LayerWork::eps);
    case LayerKind::layer_norm:
      return exact_norm(x, row_of(in.factor, 0), row_of(in.bias, 0), LayerWork::eps);
    case LayerKind::rope:
      return exact_rope(x, in.positions[token], {.pairing = work.pairing});
    case LayerKind::elementwise:
      break;
  }
  for (std::size_t i = 0; i < y.size(); ++i) {
    y[i] = exact_function(work.function, y[i]) * (work.gated ? row_of(in.factor, row)[i] : 1);
  }
  return y;
}

}  // namespace

LayerWork::LayerWork(const std::string& call_name)
    : call(call_name), gated(call_name.starts_with("gated_")) {
  static const std::map<std::string, LayerKind> kinds = {{"attention", LayerKind::attention},
                                                         {"softmax", LayerKind::softmax},
                                                         {"rms_norm", LayerKind::rms_norm},
                                                         {"layer_norm", LayerKind::layer_norm}};
  const std::string after_prefix = call.substr(call.find('_') + 1);
  if (kinds.contains(call)) {
    kind = kinds.at(call);
  } else if (call.starts_with("rope_")) {
    kind = LayerKind::rope;
    pairing = parse_pairing(after_prefix);
  } else {
    function = parse_function(gated ? after_prefix : call);
  }
}

double LayerWork::flops() const {
  return kind == LayerKind::attention ? 4.0 * elements() * (keys - (m - 1) / 2.0) : 0;
}

std::size_t LayerWork::bytes() const {
  if (kind == LayerKind::attention) return cache().bytes();
  return (gated ? 3 : 2) * elements() * sizeof(float);
}

Work LayerWork::cache() const {
  return {Operation::borrowed, format, width, 2 * heads * keys, from_memory};
}

LayerOperands random_operands(const Runtime& runtime, const LayerWork& work) {
  const std::int64_t count = work.elements();
  LayerOperands in{random_floats(count, 1),
                   Buffer(count * sizeof(float)),
                   random_floats(work.gated ? count : work.width, 2),
                   random_floats(work.width, 3),
                   {},
                   std::vector<std::int64_t>(work.m)};
  for (float& value : std::span(in.x.as<float>(), count)) value *= input_range;
  std::fill_n(in.y.as<float>(), count, std::numeric_limits<float>::quiet_NaN());
  std::iota(in.positions.begin(), in.positions.end(), first_position);
  if (work.kind == LayerKind::attention) {
    in.caches = replicate(work.cache(), random_b(runtime, work.cache()));
  }
  return in;
}

Call layer_call(const Runtime& runtime, const LayerWork& work, const LayerOperands& operands) {
  const ConstView x = by_head(work, operands.x);
  const View y = by_head(work, operands.y);
  NormOptions norm = {.weight = ConstView(operands.factor.as<const float>(), 1, work.width),
                      .eps = LayerWork::eps};
  switch (work.kind) {
    case LayerKind::attention:
      return [=, first = operands.caches.data(), bytes = work.bytes()](std::size_t copy) {
        const std::byte* cache = first + copy * bytes;
        runtime.attention(x, cache_view(work, cache), cache_view(work, cache + bytes / 2), y,
                          {.causal = true});
      };
    case LayerKind::softmax:
      return [=](std::size_t) { runtime.softmax(x, y); };
    case LayerKind::rms_norm:
      return [=](std::size_t) { runtime.rms_norm(x, y, norm); };
    case LayerKind::layer_norm:
      norm.bias = ConstView(operands.bias.as<const float>(), 1, work.width);
      return [=](std::size_t) { runtime.layer_norm(x, y, norm); };
    case LayerKind::rope: {
      const IndexView positions{operands.positions.data(), 1, work.m};
      const RopeOptions rope = {.pairing = work.pairing};
      return [=](std::size_t) { runtime.rope(x, positions, y, rope); };
    }
    case LayerKind::elementwise:
      break;
  }
  ElementwiseOptions gate;
  if (work.gated) gate.gate = by_head(work, operands.factor);
  return [=, function = work.function](std::size_t) { runtime.elementwise(function, x, y, gate); };
}

double relative_error(const Runtime& runtime, const LayerWork& work,
                      const LayerOperands& operands) {
  const Floats y(operands.y.as<const float>(), work.elements());
  if (!std::ranges::all_of(y, [](float value) { return std::isfinite(value); })) {
    return std::numeric_limits<double>::infinity();
  }
  constexpr int samples = 5;
  double error = 0;
  double size = 0;
  for (int sample = 0; sample < samples; ++sample) {
    const std::int64_t row = (work.elements() / work.width - 1) * sample / (samples - 1);
    const Reals exact = exact_row(runtime, work, operands, row);
    for (std::int64_t i = 0; i < work.width; ++i) {
      error += std::pow(y[row * work.width + i] - exact[i], 2);
      size += exact[i] * exact[i];
    }
  }
  return error == 0 ? 0 : std::sqrt(error / size);
}

}  // namespace samebit::bench
