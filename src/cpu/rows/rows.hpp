#pragma once

#include "cpu/threads/context.hpp"
#include "ops/quantize/quantize.hpp"
#include "ops/rows/rows.hpp"

namespace samebit::cpu {

void run(const Context& context, const RowOperation& given);
void run(const Context& context, const Quantize& op);

}  // namespace samebit::cpu
