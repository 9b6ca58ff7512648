// The steps that every operation's call takes: check its memory, find scratch, and run.
#pragma once

#include <vector>

#include "api/checks/memory.hpp"
#include "api/state.hpp"

namespace samebit {

class Call {
 public:
  Call(detail::RuntimeState& state, const CallOptions& options) : state_(state), options_(options) {
    if (options.scratch || options.scratch_tensor) [[unlikely]]
      find_scratch();
  }

  /// What messages call the output, if the caller has no other name for it than `usual`.
  static const char* output_name(const CallOptions& options, const char* usual) {
    return options.output_name ? options.output_name : usual;
  }

  /// For an operation that takes no scratch, and so pays no heed to any that is given.
  static CallOptions without_scratch(const CallOptions& options) {
    return {.math = options.math, .executor = options.executor};
  }

  template <class Op>
  [[gnu::always_inline]] void check(const List<Op>& list) const {
    Op* const only = list.only();
    if (only && !has_scratch_ && !state_.device && only->empty()) return;
    if (only && !has_scratch_ && !state_.device && is_plainly_sound(only->operands())) return;
    check_memory(list, has_scratch_ ? scratch_ : Matrices{}, state_.gpu(), state_.scratch);
  }

  [[nodiscard]] bool on_gpu() const { return state_.device != nullptr; }
  [[nodiscard]] bool has_scratch() const { return has_scratch_; }

  /// Calls `work(context)`.
  template <class Work>
  void run_on_cpu(const Work& work) const {
    work(state_.context(options_));
    state_.host.count_call();
  }

  /// Calls `work(context, scratch)`, with `size_for(context)` bytes.
  template <class Size, class Work>
  void run_on_cpu(const Size& size_for, const Work& work) const {
    run_on_cpu([&](cpu::Context context) {
      if (has_scratch_) return work(context, callers_scratch(size_for(context)));
      const cpu::ScratchStore::Lease lease = context.lease(size_for);
      work(context, lease->memory.get());
    });
  }

  /// Calls `encode(queue, scratch)` once `ops` point at the device's memory, unless there are none.
  /// None may be empty.
  template <class Op>
  void run_on_gpu(std::span<Op> ops, Index scratch_size,
                  const gpu::DeviceStream::Encode& encode) const {
    std::vector<Operand> operands;
    for (Op& op : ops) std::ranges::copy(op.operands(), std::back_inserter(operands));
    state_.device->run(operands, scratch_size, has_scratch_ ? scratch_.storage : nullptr, encode);
  }

 private:
  void find_scratch();
  [[nodiscard]] std::byte* callers_scratch(std::size_t size) const;

  detail::RuntimeState& state_;
  const CallOptions& options_;
  bool has_scratch_ = false;
  Matrices scratch_;  ///< The caller's. It is left unset otherwise, which spares a small call.
};

}  // namespace samebit
