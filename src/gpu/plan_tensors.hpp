// Which products Metal's TensorOps take.
#pragma once

#include "ops/matmul/problem.hpp"

namespace samebit::gpu {

/// The name of the kernel for the problem, or null if tensors cannot describe it.
const char* tensor_kernel(const Problem& problem, Math math);

}  // namespace samebit::gpu
