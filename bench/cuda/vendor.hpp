// NVIDIA's side of each comparison. Both compute `y = x · wᵀ`, and throw std::runtime_error if a
// call fails.
#pragma once

#include "cuda/stream.hpp"

namespace samebit::bench {

/// cuBLAS in plain f32.
Call sgemm(const Stream& stream, const Tensor& x, const Tensor& w, const Tensor& y);

/// cuBLASLt with f32 sums, TF32 for f32, and descriptors and an algorithm made beforehand.
/// Empty if it has no algorithm.
Call lt_matmul(const Stream& stream, const Tensor& x, const Tensor& w, const Tensor& y);

}  // namespace samebit::bench
