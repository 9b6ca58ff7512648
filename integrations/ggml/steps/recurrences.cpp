// Layers that keep a state. Each takes its tokens one by one, so a batch cannot change its bits.
// Nothing here is fused, and a sum has the same strands whatever the width of the vectors.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "ggml-impl.h"
#include "steps/steps.hpp"

#if defined(__x86_64__) && defined(__GLIBC__)
#define SAMEBIT_CLONED [[gnu::target_clones("avx2", "default")]]
#else
#define SAMEBIT_CLONED
#endif

namespace samebit::ggml {
namespace {

using Eight [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = float;

/// Sets `state = state * decay + input * gain` and returns its dot product with `probe`.
[[gnu::always_inline]] inline float advance(float* state, const float* decay, const float* input,
                                            float gain, const float* probe, Index n) {
  Eight sums[2] = {};
  Index i = 0;
  for (; i + 16 <= n; i += 16) {
    for (Index half = 0; half < 2; ++half) {
      const Index at = i + 8 * half;
      Eight value = *reinterpret_cast<Eight*>(state + at);
      if (decay) value *= *reinterpret_cast<const Eight*>(decay + at);
      if (input) value += *reinterpret_cast<const Eight*>(input + at) * gain;
      *reinterpret_cast<Eight*>(state + at) = value;
      sums[half] += value * *reinterpret_cast<const Eight*>(probe + at);
    }
  }
  const Eight both = sums[0] + sums[1];
  float sum =
      (both[0] + both[4]) + (both[2] + both[6]) + ((both[1] + both[5]) + (both[3] + both[7]));
  for (; i < n; ++i) {
    if (decay) state[i] *= decay[i];
    if (input) state[i] += input[i] * gain;
    sum += state[i] * probe[i];
  }
  return sum;
}

/// One token of the delta rule, on a state of `n` rows of `n`. `y` must have room for a row.
SAMEBIT_CLONED [[gnu::nonnull]] void delta_step(float* state, const float* decay, const float* q,
                                                const float* k, const float* v, float beta,
                                                float* y, Index n) {
  const float scale = 1 / std::sqrt(static_cast<float>(n));
  for (Index j = 0; j < n; ++j)
    y[j] = (v[j] - advance(state + j * n, decay, nullptr, 0, k, n)) * beta;
  for (Index j = 0; j < n; ++j) y[j] = advance(state + j * n, nullptr, k, y[j], q, n) * scale;
}

/// One token of Mamba's scan, on a state of `rows` rows of `n`.
SAMEBIT_CLONED [[gnu::nonnull]] void scan_step(float* state, const float* decay, const float* b,
                                               const float* c, const float* x, float step, float* y,
                                               Index rows, Index n) {
  for (Index j = 0; j < rows; ++j) y[j] = advance(state + j * n, decay, b, x[j] * step, c, n);
}

/// Where the states go in a node's result: after its outputs, the last token's, and then those of
/// as many earlier tokens as a draft may need to go back to.
class States {
 public:
  /// `outputs` is a head's values, by heads, tokens and sequences.
  States(const ggml_tensor& node, const ggml_tensor& outputs, Index size)
      : first_(at<float>(node, 0) + ggml_nelements(&outputs)),
        size_(size),
        heads_(outputs.ne[1] * outputs.ne[3]),
        tokens_(outputs.ne[2]),
        kept_(ggml_get_op_params_i32(&node, 0)) {}

  /// `head` counts through the sequences.
  [[nodiscard]] float* last(Index head) const { return first_ + head * size_; }

  void keep(Index head, Index token) const {
    const Index back = tokens_ - 1 - token;
    if (back > 0 && back < kept_) std::copy_n(last(head), size_, last(back * heads_ + head));
  }

 private:
  float* first_;
  Index size_;
  Index heads_;
  Index tokens_;
  Index kept_;
};

void gated_delta_net(const ggml_tensor& node, Workspace& workspace) {
  const ggml_tensor& v = *node.src[2];
  const ggml_tensor& gates = *node.src[3];
  const Index n = v.ne[0];
  const Index heads = v.ne[1];
  const ggml_tensor y = placed(v, at<float>(node, 0));
  const ggml_tensor decays = placed(gates, workspace.room(ggml_nelements(&gates)));
  runtime().elementwise(Function::exp, view_of(gates), view_of(decays), {}, workspace.options);
  const States states(node, v, n * n);
  workspace.share(heads * v.ne[3], v.ne[2] * n * n / 4, [&](Index first, Index end) {
    std::vector<float> decay(n);
    for (Index i = first; i < end; ++i) {
      const Index head = i % heads;
      const Index sequence = i / heads;
      std::copy_n(at<float>(*node.src[5], 0, 0, head, sequence), n * n, states.last(i));
      for (Index token = 0; token < v.ne[2]; ++token) {
        const auto own = [&](const ggml_tensor& tensor) {
          return at<float>(tensor, 0, head % tensor.ne[1], token,
                           sequence / (v.ne[3] / tensor.ne[3]));
        };
        if (decays.ne[0] == 1) std::ranges::fill(decay, *own(decays));
        delta_step(states.last(i), decays.ne[0] == 1 ? decay.data() : own(decays),
                   own(*node.src[0]), own(*node.src[1]), own(v), *own(*node.src[4]), own(y), n);
        states.keep(i, token);
      }
    }
  });
}

void scan(const ggml_tensor& node, Workspace& workspace) {
  const ggml_tensor& x = *node.src[1];
  const ggml_tensor& rates = *node.src[3];
  const Index n = node.src[0]->ne[0];
  const Index rows = x.ne[0];
  const Index heads = x.ne[1];
  const Index tokens = x.ne[2];
  const ggml_tensor y = placed(x, at<float>(node, 0));
  const ggml_tensor steps = placed(*node.src[2], workspace.room(ggml_nelements(node.src[2])));
  runtime().cast(view_of(*node.src[2]), view_of(steps), workspace.options);
  workspace.for_each_row(steps, 2 * heads, [&](Index token, Index sequence, Index /*i3*/) {
    apply_softplus({at<float>(steps, 0, token, sequence), static_cast<std::size_t>(heads)});
  });
  const States states(node, x, rows * n);
  workspace.share(heads * x.ne[3], tokens * rows * n / 4, [&](Index first, Index end) {
    // Mamba's first version has thousands of small heads, so decays are found for many at once.
    const Index together = std::max<Index>(1, 4096 / (rows * n));
    std::vector<float> powers(together * rates.ne[0]);
    std::vector<float> decay(n);
    for (Index start = first; start < end; start += together) {
      const Index stop = std::min(start + together, end);
      for (Index i = start; i < stop; ++i) {
        const Index slot = *at<std::int32_t>(*node.src[6], i / heads);
        std::copy_n(at<float>(*node.src[0], 0, 0, i % heads, slot), rows * n, states.last(i));
      }
      for (Index token = 0; token < tokens; ++token) {
        const auto step = [&](Index i) { return *at<float>(steps, i % heads, token, i / heads); };
        float* power = powers.data();
        for (Index i = start; i < stop; ++i) {
          const float own_step = step(i);
          for (const float rate : std::span(at<float>(rates, 0, i % heads), rates.ne[0]))
            *power++ = own_step * rate;
        }
        apply(Function::exp, {powers.data(), power});
        power = powers.data();
        for (Index i = start; i < stop; ++i, power += rates.ne[0]) {
          const auto own = [&](const ggml_tensor& tensor) {
            return at<float>(tensor, 0, i % heads / (heads / tensor.ne[1]), token, i / heads);
          };
          if (rates.ne[0] == 1) std::ranges::fill(decay, *power);
          scan_step(states.last(i), rates.ne[0] == 1 ? decay.data() : power, own(*node.src[4]),
                    own(*node.src[5]), own(x), step(i), own(y), rows, n);
          states.keep(i, token);
        }
      }
    }
  });
}

void convolve(const ggml_tensor& node, Workspace& workspace) {
  constexpr Index kChannels = 16;  // Their windows stay in the cache from one token to the next.
  const ggml_tensor& taps = *node.src[1];
  const Index groups = (node.ne[0] + kChannels - 1) / kChannels;
  workspace.share(groups * node.ne[2], 2 * kChannels * node.ne[1], [&](Index first, Index end) {
    for (Index i = first; i < end; ++i) {
      const Index start = i % groups * kChannels;
      const Index sequence = i / groups;
      for (Index token = 0; token < node.ne[1]; ++token) {
        for (Index channel = start; channel < std::min(start + kChannels, node.ne[0]); ++channel) {
          const float* window = at<float>(*node.src[0], token, channel, sequence);
          const float* weights = at<float>(taps, 0, channel);
          float sum = 0;
          for (Index tap = 0; tap < taps.ne[0]; ++tap) sum += window[tap] * weights[tap];
          *at<float>(node, channel, token, sequence) = sum;
        }
      }
    }
  });
}

}  // namespace

Step plan_recurrence(const ggml_tensor& node, Rest& /*rest*/) {
  const auto compute = node.op == GGML_OP_GATED_DELTA_NET ? gated_delta_net
                       : node.op == GGML_OP_SSM_SCAN      ? scan
                       : node.op == GGML_OP_SSM_CONV      ? convolve
                                                          : nullptr;
  const auto fits = [](const ggml_tensor* in) {
    return !in || in->type == GGML_TYPE_I32 || is_f32_rows(*in);
  };
  if (!compute || !std::ranges::all_of(node.src, fits)) return {};
  return [&node, compute](Workspace& workspace) { compute(node, workspace); };
}

}  // namespace samebit::ggml
