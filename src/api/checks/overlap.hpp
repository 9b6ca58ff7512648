#pragma once

#include "api/checks/members.hpp"
#include "cpu/threads/scratch.hpp"

namespace samebit {

/// Refuses the call if, and only if, an output shares a byte with anything else that it uses. Its
/// addresses have been checked. Many scattered outputs take memory from `store` to be sorted in.
void check_overlap(Members& members, cpu::ScratchStore& store);

}  // namespace samebit
