#pragma once

#include "cpu/threads/context.hpp"
#include "ops/attention/attention.hpp"

namespace samebit::cpu {

/// It depends on types, sizes and the number of workers alone.
std::size_t scratch_size(const Context& context, const Attention& op);

/// `scratch` has that many bytes, at any alignment.
void run(const Context& context, const Attention& op, std::byte* scratch);

}  // namespace samebit::cpu
