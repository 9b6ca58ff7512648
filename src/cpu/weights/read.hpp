// Reading weights back, as values or as stored rows.
#pragma once

#include "cpu/threads/context.hpp"
#include "ops/dequantize/dequantize.hpp"

namespace samebit::cpu {

void run(const Context& context, const Dequantize& dequantize);

/// Writes `count` stored rows to `out`.
void read_rows(const Context& context, const WeightMatrix& weights, Index first, Index count,
               std::byte* out);

}  // namespace samebit::cpu
