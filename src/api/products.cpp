// matmul and linear.
#include "api/call.hpp"
#include "api/weights.hpp"
#include "cpu/matmul/multiply.hpp"
#include "ops/matmul/describe.hpp"

namespace samebit {
namespace {

constexpr const char* kGroup = "group";
constexpr const char* kProjections = "projections";

/// The problems that have any output.
std::vector<Problem> nonempty(const Problems& problems) {
  std::vector<Problem> list;
  bool shared = false;  // Whether all since the last in the list have had its input.
  for (std::size_t i = 0; i < problems.size(); ++i) {
    const auto entry = problems[i];
    shared = shared && entry->shares_input;
    if (entry->empty()) continue;
    list.emplace_back(*entry).shares_input = std::exchange(shared, true);
  }
  return list;
}

void multiply_on_gpu(detail::RuntimeState& state, const CallOptions& options, const Call& call,
                     const Problems& problems) {
  const cpu::Context context = state.context(options);
  const gpu::Method method = state.method(options);
  std::vector<Problem> list = nonempty(problems);
  std::vector<Weights> packed;  // GPU kernels read only packed weights.
  for (Problem& problem : list) {
    if (!problem.weights || problem.weights->packed) continue;
    problem.weights = &matrix_of(packed.emplace_back(pack_borrowed(context, *problem.weights)), {});
    problem.b = problem.weights->memory();
  }
  call.run_on_gpu(std::span(list), state.device->scratch_size(method, list),
                  [&](gpu::Queue& queue, std::span<std::byte> scratch) {
                    queue.multiply(method, list, scratch);
                  });
}

void multiply(detail::RuntimeState& state, const CallOptions& options, const Call& call,
              const Problems& problems) {
  if (call.on_gpu())
    return needing_memory("a call", [&] { multiply_on_gpu(state, options, call, problems); });
  if (problems.only() && !call.has_scratch() &&
      cpu::multiply_at_once(state.context(options), *problems.only())) {
    return state.host.count_call();
  }
  cpu::ScratchLayout layout = {};
  call.run_on_cpu(
      [&](const cpu::Context& context) {
        return (layout = cpu::lay_out_scratch(context, problems)).size();
      },
      [&](const cpu::Context& context, std::byte* scratch) {
        cpu::multiply(context, problems, layout, scratch);
      });
}

std::size_t size_for(detail::RuntimeState& state, const CallOptions& options,
                     const Problems& problems) {
  if (!state.device) return cpu::lay_out_scratch(state.context(options), problems).size();
  return needing_memory("a call", [&] {
    return state.device->scratch_size(state.method(options), nonempty(problems));
  });
}

// The makers of each list's problems. Those that are to be run are first made to run fast.

auto members_of(std::span<const Product> group, const CallOptions& options, bool to_run) {
  if (!group.empty() && !group.data()) refuse("group is null");
  return [=, d = Call::output_name(options, "d")](std::size_t i) {
    const Product& one = group[i];
    Problem problem = describe_product(one.a, one.b, one.d, one.epilogue, {d, kGroup, i});
    if (to_run) simplify(problem);
    return problem;
  };
}

auto members_of(const ConstView& x, std::span<const Projection> list, const CallOptions& options,
                bool to_run) {
  if (!list.empty() && !list.data()) refuse("projections is null");
  return [=, &x, y = Call::output_name(options, "y")](std::size_t i) {
    const Projection& one = list[i];
    const Name name = {y, kProjections, i};
    Problem problem = describe_projection(x, matrix_of(one.weights, name.with("weights")), one.y,
                                          one.epilogue, one.x_rows, one.y_rows, name);
    problem.shares_input = to_run && i > 0 && same_rows(list[i - 1], one);
    return problem;
  };
}

Problem describe_linear(const ConstView& x, const Weights& weights, const View& y,
                        const Epilogue& epilogue, const CallOptions& options) {
  return describe_projection(x, matrix_of(weights, {"weights"}), y, epilogue, {}, {},
                             {Call::output_name(options, "y")});
}

}  // namespace

void Runtime::matmul(const ConstView& a, const ConstView& b, const View& d,
                     const Epilogue& epilogue, const CallOptions& options) const {
  Problem problem = describe_product(a, b, d, epilogue, {Call::output_name(options, "d")});
  const Call call(*state_, options);
  call.check(Problems(problem));
  simplify(problem);
  multiply(*state_, options, call, Problems(problem));
}

void Runtime::matmul(std::span<const Product> group, const CallOptions& options) const {
  const Call call(*state_, options);
  call.check(Problems(kGroup, group.size(), members_of(group, options, false)));
  multiply(*state_, options, call, {kGroup, group.size(), members_of(group, options, true)});
}

void Runtime::linear(const ConstView& x, const Weights& weights, const View& y,
                     const Epilogue& epilogue, const CallOptions& options) const {
  Problem problem = describe_linear(x, weights, y, epilogue, options);
  const Call call(*state_, options);
  call.check(Problems(problem));
  multiply(*state_, options, call, Problems(problem));
}

void Runtime::linear(const ConstView& x, std::span<const Projection> projections,
                     const CallOptions& options) const {
  const auto member = members_of(x, projections, options, false);
  for (std::size_t i = 0; i < projections.size(); ++i) {
    const Projection& one = projections[i];
    if (one.x_rows) check_rows(*one.x_rows, {"x_rows", kProjections, i}, x.rows, "x");
    if (one.y_rows) check_rows(*one.y_rows, {"y_rows", kProjections, i}, one.y.rows, "y");
  }
  const Call call(*state_, options);
  call.check(Problems(kProjections, projections.size(), member));
  multiply(*state_, options, call,
           {kProjections, projections.size(), members_of(x, projections, options, true)});
}

std::size_t Runtime::scratch_size(const ConstView& a, const ConstView& b, const View& d,
                                  const Epilogue& epilogue, const CallOptions& options) const {
  Problem problem = describe_product(a, b, d, epilogue, {Call::output_name(options, "d")});
  simplify(problem);
  return size_for(*state_, options, Problems(problem));
}

std::size_t Runtime::scratch_size(std::span<const Product> group,
                                  const CallOptions& options) const {
  return size_for(*state_, options, {kGroup, group.size(), members_of(group, options, true)});
}

std::size_t Runtime::scratch_size(const ConstView& x, const Weights& weights, const View& y,
                                  const Epilogue& epilogue, const CallOptions& options) const {
  Problem problem = describe_linear(x, weights, y, epilogue, options);
  return size_for(*state_, options, Problems(problem));
}

std::size_t Runtime::scratch_size(const ConstView& x, std::span<const Projection> projections,
                                  const CallOptions& options) const {
  return size_for(*state_, options,
                  {kProjections, projections.size(), members_of(x, projections, options, false)});
}

}  // namespace samebit
