// matmul and linear.
#include "api/call.hpp"
#include "api/weights.hpp"
#include "cpu/matmul/multiply.hpp"
#include "ops/matmul/describe.hpp"

namespace samebit {
namespace {

constexpr const char* kGroup = "group";
constexpr const char* kProjections = "projections";

/// The problems that have any output, and are or are not `gated` by the one before them. A GPU
/// takes those that are in a second step, in which they are like any others.
std::vector<Problem> nonempty(const Problems& problems, bool gated) {
  std::vector<Problem> list;
  bool shared = false;  // Whether all since the last in the list have had its input.
  for (std::size_t i = 0; i < problems.size(); ++i) {
    const auto entry = problems[i];
    shared = shared && entry->shares_input;
    if (entry->empty() || entry->gated_by_previous != gated) continue;
    list.emplace_back(*entry).shares_input = std::exchange(shared, true);
    list.back().gated_by_previous = false;
  }
  return list;
}

void multiply_on_gpu(detail::RuntimeState& state, const CallOptions& options, const Call& call,
                     const Problems& problems) {
  const cpu::Context context = state.context(options);
  const gpu::Method method = state.method(options);
  std::array steps = {nonempty(problems, false), nonempty(problems, true)};
  std::vector<Weights> packed;  // GPU kernels read only packed weights.
  Index scratch_size = 0;
  for (std::vector<Problem>& list : steps) {
    for (Problem& problem : list) {
      if (!problem.weights || problem.weights->packed) continue;
      problem.weights =
          &matrix_of(packed.emplace_back(pack_borrowed(context, *problem.weights)), {});
      problem.b = problem.weights->memory();
    }
    scratch_size = std::max(scratch_size, state.device->scratch_size(method, list));
  }
  for (std::vector<Problem>& list : std::span(steps).first(steps[1].empty() ? 1 : 2)) {
    call.run_on_gpu(std::span(list), scratch_size,
                    [&](gpu::Queue& queue, std::span<std::byte> scratch) {
                      return queue.multiply(method, list, scratch);
                    });
  }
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

/// One tiny product that asks for nothing more takes less time than a Problem takes to fill in.
/// This refuses nothing: it leaves any other call alone, and returns false.
bool multiply_tiny(detail::RuntimeState& state, const ConstView& a, const ConstView& b,
                   const View& d, const Epilogue& epilogue, const CallOptions& options) {
  constexpr Index kLongestSide = 32;  // Up to here, there is too little work to share.
  if (std::max({d.rows, d.cols, a.cols}) > kLongestSide || a.cols != b.rows || d.rows != a.rows ||
      d.cols != b.cols || epilogue.alpha != 1 || epilogue.beta || epilogue.c || epilogue.bias ||
      epilogue.gate || epilogue.activation != Activation::none || options.math ||
      options.executor || options.scratch || options.scratch_tensor || state.device) {
    return false;
  }
  std::array<Matrices, 3> all;
  const auto takes = [](const auto& view, Matrices& matrices) __attribute__((always_inline)) {
    return view.dtype == DType::f32 && view.col_stride == 1 && describe_ordinary(view, matrices);
  };
  if (!takes(d, all[0]) || !takes(a, all[1]) || !takes(b, all[2]) ||
      !is_plainly_sound<3>({{{"", Role::output, &all[0], &kNoBatch, d.rows, d.cols},
                             {"", Role::input, &all[1], &kNoBatch, a.rows, a.cols},
                             {"", Role::input, &all[2], &kNoBatch, b.rows, b.cols}}}) ||
      !state.lane->tiles || d.cols < cpu::kNarrowest) {
    return false;
  }
  const platform::StandardFloatMode mode;
  cpu::multiply_small(*state.lane->tiles,
                      {all[1].first, all[2].first, all[0].first, d.rows, d.cols, a.cols});
  state.host.count_call();
  return true;
}

std::size_t size_for(detail::RuntimeState& state, const CallOptions& options,
                     const Problems& problems) {
  if (!state.device) return cpu::lay_out_scratch(state.context(options), problems).size();
  return needing_memory("a call", [&] {
    return std::max(state.device->scratch_size(state.method(options), nonempty(problems, false)),
                    state.device->scratch_size(state.method(options), nonempty(problems, true)));
  });
}

// The makers of each list's problems.

auto members_of(std::span<const Product> group, const CallOptions& options, bool to_run) {
  if (!group.empty() && !group.data()) refuse("group is null");
  return [=, d = Call::output_name(options, "d")](std::size_t i) {
    const Product& one = group[i];
    Problem problem = describe_product(one.a, one.b, one.d, one.epilogue, {d, kGroup, i});
    if (to_run) simplify(problem);
    return problem;
  };
}

auto members_of(const ConstView& x, std::span<const Projection> list, const CallOptions& options) {
  if (!list.empty() && !list.data()) refuse("projections is null");
  return [=, &x, y = Call::output_name(options, "y")](std::size_t i) {
    const Projection& one = list[i];
    const Name name = {y, kProjections, i};
    Problem problem = describe_projection(x, matrix_of(one.weights, name.with("weights")), one.y,
                                          one.epilogue, one.x_rows, one.y_rows, name);
    problem.shares_input = i > 0 && same_rows(list[i - 1].x_rows, one.x_rows);
    // Only pairs are fused. A longer chain is left to be refused as an overlap.
    problem.gated_by_previous =
        i > 0 && is_gated_by(one, list[i - 1]) && !(i > 1 && is_gated_by(list[i - 1], list[i - 2]));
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
  if (multiply_tiny(*state_, a, b, d, epilogue, options)) return;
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
  const auto member = members_of(x, projections, options);
  for (std::size_t i = 0; i < projections.size(); ++i) {
    const Projection& one = projections[i];
    if (one.x_rows) check_rows(*one.x_rows, {"x_rows", kProjections, i}, x.rows, "x");
    if (one.y_rows) check_rows(*one.y_rows, {"y_rows", kProjections, i}, one.y.rows, "y");
  }
  const Call call(*state_, options);
  // A list is walked many times, so a short one is described only once.
  std::array<Problem, 64> few;
  const std::size_t count = projections.size();
  for (std::size_t i = 0; count <= few.size() && i < count; ++i) new (&few[i]) Problem(member(i));
  const Problems problems = count <= few.size() ? Problems(kProjections, {few.data(), count})
                                                : Problems(kProjections, count, member);
  call.check(problems);
  multiply(*state_, options, call, problems);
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
                  {kProjections, projections.size(), members_of(x, projections, options)});
}

}  // namespace samebit
