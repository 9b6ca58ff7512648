#include "measure/exact.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace samebit::bench {
namespace {

// The share of the scaling that YaRN gives to a pair.
double yarn_ramp(const Yarn& yarn, double base, double dims, double pair) {
  const auto pair_of = [&](double turns) {
    return dims / 2 * std::log(yarn.original_context / (2 * std::numbers::pi * turns)) /
           std::log(base);
  };
  const double fast = pair_of(yarn.beta_fast);
  const double slow = pair_of(yarn.beta_slow);
  const double first = std::max(yarn.truncate ? std::floor(fast) : fast, 0.0);
  const double last = std::min(yarn.truncate ? std::ceil(slow) : slow, dims - 1);
  return std::clamp((pair - first) / (last - first), 0.0, 1.0);
}

}  // namespace

double exact_function(Function function, double x, double exponent) {
  using std::numbers::pi;
  // clang-format off
  switch (function) {
    case Function::none: return x;
    case Function::relu: return std::max(x, 0.0);
    case Function::gelu: return x / 2 * std::erfc(-x / std::numbers::sqrt2);
    case Function::gelu_tanh: return x / 2 * (1 + std::tanh(std::sqrt(2 / pi) * (x + 0.044715 * x * x * x)));
    case Function::silu: return x / (1 + std::exp(-x));
    case Function::exp: return std::exp(x);
    case Function::log: return std::log(x);
    case Function::tanh: return std::tanh(x);
    case Function::sigmoid: return 1 / (1 + std::exp(-x));
    case Function::sin: return std::sin(x);
    case Function::cos: return std::cos(x);
    case Function::pow: break;
  }
  // clang-format on
  return std::pow(x, exponent);
}

double exact_dot(Floats a, Floats b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus<>(),
                            std::multiplies<double>());
}

Reals exact_softmax(Reals scores, double sink) {
  const double top = *std::ranges::max_element(scores);
  for (double& score : scores) score = std::exp(score - top);
  const double total = std::accumulate(scores.begin(), scores.end(), std::exp(sink - top));
  for (double& score : scores) score /= total;
  return scores;
}

Reals exact_norm(Floats x, Floats weight, Floats bias, double eps) {
  const auto n = static_cast<double>(x.size());
  const double mean = bias.empty() ? 0 : std::accumulate(x.begin(), x.end(), 0.0) / n;
  const double size = std::sqrt(exact_dot(x, x) / n - mean * mean + eps);
  Reals y(x.size());
  for (std::size_t i = 0; i < y.size(); ++i) {
    y[i] = (x[i] - mean) / size * weight[i] + (bias.empty() ? 0 : bias[i]);
  }
  return y;
}

Reals exact_rope(Floats x, std::int64_t position, const RopeOptions& rope) {
  const std::int64_t dims = rope.dims == 0 ? std::ssize(x) : rope.dims;
  const double scale = rope.scale;
  const double amplitude = rope.amplitude * (rope.yarn && scale < 1 ? 1 - std::log(scale) / 10 : 1);
  const bool halves = rope.pairing == Pairing::halves;
  Reals y(x.begin(), x.end());
  for (std::int64_t i = 0; i < dims / 2; ++i) {
    const double ramp = rope.yarn ? yarn_ramp(*rope.yarn, rope.base, dims, i) : 1;
    double angle = position * std::pow(rope.base, -2.0 * i / dims) * std::lerp(1.0, scale, ramp);
    if (rope.factors) angle /= static_cast<const float*>(rope.factors->data)[i];
    const std::int64_t a = halves ? i : 2 * i;
    const std::int64_t b = halves ? i + dims / 2 : a + 1;
    y[a] = amplitude * (x[a] * std::cos(angle) - x[b] * std::sin(angle));
    y[b] = amplitude * (x[b] * std::cos(angle) + x[a] * std::sin(angle));
  }
  return y;
}

Reals exact_attention(Floats query, Floats k, Floats v,
                      const std::function<double(std::int64_t key, double dot)>& score,
                      double sink) {
  Reals scores(k.size() / query.size());
  for (std::int64_t j = 0; j < std::ssize(scores); ++j) {
    scores[j] = score(j, exact_dot(query, k.subspan(j * query.size())));
  }
  const Reals weights = exact_softmax(scores, sink);
  Reals y(v.size() / weights.size());
  for (std::size_t j = 0; j < weights.size(); ++j) {
    for (std::size_t c = 0; c < y.size(); ++c) y[c] += weights[j] * v[j * y.size() + c];
  }
  return y;
}

}  // namespace samebit::bench
