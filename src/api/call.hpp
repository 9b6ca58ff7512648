// The steps that every operation's call takes: check its memory, find scratch, and run.
#pragma once

#include <vector>

#include "api/checks/memory.hpp"
#include "api/state.hpp"
#include "gpu/plan.hpp"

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

  /// The same for one operation, whose launches `plan(scratch)` gives.
  template <class Op, class Plan>
  void launch(Op& op, Index scratch_size, const Plan& plan) const {
    state_.context(options_);  // Refuses bad options.
    needing_memory("a call", [&] {
      run_on_gpu(std::span(&op, !op.empty()), scratch_size,
                 [&](gpu::Queue& queue, std::span<std::byte> scratch) {
                   queue.launch(plan(scratch));
                   return 0;
                 });
    });
  }

 private:
  void find_scratch();
  [[nodiscard]] std::byte* callers_scratch(std::size_t size) const;

  detail::RuntimeState& state_;
  const CallOptions& options_;
  bool has_scratch_ = false;
  Matrices scratch_;  ///< The caller's. It is left unset otherwise, which spares a small call.
};

/// The whole call of an operation that takes no scratch, and so pays no heed to any that is given.
template <class Op>
void run_without_scratch(detail::RuntimeState& state, const CallOptions& given, Op op) {
  const CallOptions options = {.math = given.math, .executor = given.executor};
  const Call call(state, options);
  call.check(List(op));
  if (call.on_gpu()) return call.launch(op, 0, [&](std::span<std::byte>) { return gpu::plan(op); });
  call.run_on_cpu([&](const cpu::Context& context) {
    if (!op.empty()) run(context, op);
  });
}

}  // namespace samebit
