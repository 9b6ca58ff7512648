// The checks on where a call's operands lie, for every operation and device.
#pragma once

#include "api/checks/addresses.hpp"
#include "api/checks/overlap.hpp"

namespace samebit {

/// Whether a lone operation is in the host's memory, and its one output lies well apart from the
/// rest. Most are, and a small one takes less time than the whole check would.
template <std::size_t Count>
[[gnu::always_inline]] inline bool is_plainly_sound(const std::array<Operand, Count>& operands) {
  const Matrices& written = *operands[0].matrices;
  const Index begin = position_of(written.first.data, false);
  if (!is_nested(operands[0])) return false;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < Count; ++i) {
    const Matrices& one = *operands[i].matrices;
    if (!one.used) continue;
    const Index at = position_of(one.first.data, false);
    if (one.indirect || one.storage || operands[i].listed() || at == 0 || at & (one.element - 1))
      return false;
    if (i == 0 || (operands[i].role == Role::input_or_output && is_same(one.first, written.first) &&
                   one.batch == written.batch)) {
      continue;
    }
    if (operands[i].role == Role::output ||
        (at + one.low < begin + written.high && begin < at + one.high))
      return false;
  }
  return true;
}

/// Refuses bad addresses, and outputs that share a byte with anything else, `scratch` included.
/// Row lists must be in range already. `gpu` is the runtime's, if any.
template <class Op>
void check_memory(const List<Op>& list, const Matrices& scratch, gpu::Gpu* gpu,
                  cpu::ScratchStore& store) {
  MembersOf<Op> members(list, scratch);
  check_addresses(members, gpu);
  check_overlap(members, store);
}

}  // namespace samebit
