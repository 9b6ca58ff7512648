// Attention and the operations along rows in f64, by their usual formulas, to measure errors with.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "samebit/layers.hpp"

namespace samebit::bench {

using Floats = std::span<const float>;
using Reals = std::vector<double>;

inline constexpr double hidden_score = -std::numeric_limits<double>::infinity();

/// Only `pow` uses the exponent.
double exact_function(Function function, double x, double exponent = 0);

/// `b` is at least as long as `a`.
double exact_dot(Floats a, Floats b);

/// Some score must not be hidden. The sink joins only the total.
Reals exact_softmax(Reals scores, double sink = hidden_score);

/// layer_norm if there is a bias, or else rms_norm.
Reals exact_norm(Floats x, Floats weight, Floats bias, double eps);

/// Any factors must be f32, without gaps.
Reals exact_rope(Floats x, std::int64_t position, const RopeOptions& rope);

/// One query's result over the rows of `k` and `v`. `score` takes a key's number and its dot
/// product with the query.
Reals exact_attention(Floats query, Floats k, Floats v,
                      const std::function<double(std::int64_t key, double dot)>& score,
                      double sink = hidden_score);

}  // namespace samebit::bench
