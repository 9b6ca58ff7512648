// Runtime's products: describe the problems, check their memory, find scratch, and run them.
#include "api/bare_products.hpp"
#include "api/describe.hpp"
#include "api/gpu_products.hpp"
#include "api/memory_checks.hpp"
#include "api/places.hpp"
#include "api/row_lists.hpp"
#include "api/state.hpp"
#include "cpu/multiply.hpp"
#include "cpu/values.hpp"

namespace samebit {
namespace {

constexpr const char* kGroup = "group";
constexpr const char* kProjections = "projections";

/// One call of a product.
class Call {
 public:
  Call(const Runtime& runtime, const CallOptions& options)
      : state_(detail::Access::state(runtime)), options_(options) {
    if (options.scratch_tensor) [[unlikely]] {
      if (options.scratch) refuse("scratch and scratch_tensor are both given");
      tensor_ = &storage_of(*options.scratch_tensor, runtime.device(), "scratch_tensor");
      scratch_.emplace(tensor_->data, tensor_->size);
    } else if (!state_.device) {
      scratch_ = options.scratch;
    }
  }

  void check(const Problems& problems, const CallNames& names) const {
    check_memory(problems, names, scratch_.value_or(std::span<std::byte>()), state_.gpu());
  }

  void run(const Problems& problems) const {
    if (state_.device) return multiply_on_gpu(state_, options_, problems, tensor_);
    const cpu::Context context = state_.context(options_);
    const cpu::ScratchLayout layout = cpu::lay_out_scratch(problems, context.workers);
    if (scratch_ && scratch_->size() < layout.size()) {
      refuse(tensor_ ? "scratch_tensor" : "scratch", " has ", scratch_->size(),
             " bytes, but this call needs ", layout.size());
    }
    if (scratch_ && !scratch_->data()) refuse("scratch is null");
    cpu::multiply(context, problems, layout,
                  scratch_ ? scratch_->data() : context.scratch.lease(layout.size())->memory.get());
    state_.host.count_call();
  }

 private:
  detail::RuntimeState& state_;
  const CallOptions& options_;
  detail::Storage* tensor_ = nullptr;
  std::optional<std::span<std::byte>> scratch_;
};

std::size_t size_for(detail::RuntimeState& state, const CallOptions& options,
                     const Problems& problems) {
  if (state.device) return scratch_on_gpu(state, options, problems);
  return cpu::lay_out_scratch(problems, state.context(options).workers).size();
}

/// The makers of each list's problems.
auto members_of(std::span<const Product> group, bool simplified) {
  if (!group.empty() && !group.data()) refuse("group is null");
  return [=](std::size_t i) {
    Problem problem =
        describe_product(group[i].a, group[i].b, group[i].d, group[i].epilogue, {"", kGroup, i});
    if (simplified) simplify(problem);
    return problem;
  };
}

auto members_of(const ConstView& x, std::span<const Projection> list) {
  if (!list.empty() && !list.data()) refuse("projections is null");
  return [&x, list](std::size_t i) {
    const Projection& one = list[i];
    return describe_projection(x, one.weights, one.y, one.epilogue, one.x_rows, one.y_rows,
                               {"", kProjections, i});
  };
}

auto sharing_members_of(const ConstView& x, std::span<const Projection> list) {
  return [member = members_of(x, list), list](std::size_t i) {
    Problem problem = member(i);
    problem.shares_input = i > 0 && same_rows(list[i - 1], list[i]);
    return problem;
  };
}

}  // namespace

void Runtime::matmul(const ConstView& a, const ConstView& b, const View& d,
                     const Epilogue& epilogue, const CallOptions& options) const {
  if (multiply_bare(*state_, a, b, d, epilogue, options)) return;
  Problem problem = describe_product(a, b, d, epilogue, {""});
  const Call call(*this, options);
  call.check(Problems(problem), {"a", "b", "d"});
  simplify(problem);
  call.run(Problems(problem));
}

void Runtime::matmul(std::span<const Product> group, const CallOptions& options) const {
  const Call call(*this, options);
  call.check({group.size(), members_of(group, false)}, {"a", "b", "d", kGroup});
  call.run({group.size(), members_of(group, true)});
}

void Runtime::linear(const ConstView& x, const Weights& weights, const View& y,
                     const Epilogue& epilogue, const CallOptions& options) const {
  const Problem problem = describe_projection(x, weights, y, epilogue, {}, {}, {""});
  const Call call(*this, options);
  call.check(Problems(problem), {"x", "weights", "y"});
  call.run(Problems(problem));
}

void Runtime::linear(const ConstView& x, std::span<const Projection> projections,
                     const CallOptions& options) const {
  const auto member = members_of(x, projections);
  check_row_lists(x, projections);
  const Call call(*this, options);
  call.check({projections.size(), member}, {"x", "weights", "y", kProjections, true});
  call.run({projections.size(), sharing_members_of(x, projections)});
}

std::size_t Runtime::scratch_size(const ConstView& a, const ConstView& b, const View& d,
                                  const Epilogue& epilogue, const CallOptions& options) const {
  Problem problem = describe_product(a, b, d, epilogue, {""});
  simplify(problem);
  return size_for(*state_, options, Problems(problem));
}

std::size_t Runtime::scratch_size(std::span<const Product> group,
                                  const CallOptions& options) const {
  return size_for(*state_, options, {group.size(), members_of(group, true)});
}

std::size_t Runtime::scratch_size(const ConstView& x, const Weights& weights, const View& y,
                                  const Epilogue& epilogue, const CallOptions& options) const {
  return size_for(*state_, options,
                  Problems(describe_projection(x, weights, y, epilogue, {}, {}, {""})));
}

std::size_t Runtime::scratch_size(const ConstView& x, std::span<const Projection> projections,
                                  const CallOptions& options) const {
  return size_for(*state_, options, {projections.size(), members_of(x, projections)});
}

void Runtime::cast(const ConstView& from, const View& to, const CallOptions& options) const {
  Problem problem = {};
  problem.m = to.rows;
  problem.n = to.cols;
  problem.batch = batch_of(to);
  make_operand(to, {"to"}, problem.batch, problem.d);
  make_operand(from, {"from"}, problem.batch, problem.a);
  if (from.rows != to.rows || from.cols != to.cols) {
    refuse("from is ", shape_of(from), " and to is ", shape_of(to), ", but they must match");
  }
  check_memory(Problems(problem), {"from", "", "to"}, {}, state_->gpu());
  const cpu::Context context = state_->context(options);
  if (state_->device) return needing_memory("a cast", [&] { state_->device->cast(problem); });
  if (!problem.empty()) cpu::cast(context, problem);
  state_->host.count_call();
}

}  // namespace samebit
