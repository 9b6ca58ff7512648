#pragma once

#include "cpu/threads/context.hpp"
#include "ops/cast/cast.hpp"

namespace samebit::cpu {

void run(const Context& context, const Cast& cast);

}  // namespace samebit::cpu
