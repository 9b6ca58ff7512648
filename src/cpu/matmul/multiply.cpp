// A call works through its problems' rows in slabs of bounded size. Each slab takes two parallel
// steps at most: prepare the inputs, then multiply.
#include "cpu/matmul/multiply.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "core/sizes.hpp"
#include "cpu/matmul/inputs.hpp"
#include "cpu/matmul/plan.hpp"
#include "cpu/matmul/task.hpp"
#include "ops/matmul/reference.hpp"

namespace samebit::cpu {
namespace {

/// Prepared rows are read many times, so they should stay in the last-level cache.
constexpr Index kMostShared = 12 << 20;
/// Rough nanoseconds to prepare one chunk of one row.
constexpr double kPrepareCost = 60;

/// Some rows of one problem.
struct Part {
  std::size_t problem;
  Index row;
  Index rows;
  Plan plan;
  bool prepares;  ///< False if it has no shared inputs, or an earlier part prepares them.
  bool gated;     ///< By the part before it, whose tasks therefore compute both.
  Index inputs;   ///< Their place in scratch.
  Grid grid;
  Index first_task;
};

void run_route(const Task& task) {
  const Problem& problem = task.problem;
  if (task.plan.route == Route::small) return run_small(task);
  for (Index i = task.first_item; i < task.end_item; ++i) {
    const BatchIndex item = problem.item(i);
    if (task.plan.route == Route::reference) reference::multiply(problem, item, task.window);
    if (task.plan.route == Route::nest) run_nest(task, item);
    if (task.plan.route == Route::sweep) run_sweep(task, item);
    if (task.plan.route == Route::swapped) run_swapped(task, item);
    if (task.plan.route == Route::chunks) run_chunks(task, item);
    if (task.plan.route == Route::zeros) {
      std::array<float, kPanel> zeros = {};
      task.lane.finish({zeros.data(), 0, 0}, task.window, problem.output(item));
    }
  }
}

class Slab {
 public:
  static constexpr std::size_t kMostParts = 64;
  static constexpr int kForms = 4;  ///< Of prepared rows: one for each Arithmetic, and pairs.

  Slab(const Context& context, const Problems& problems, const ScratchLayout& layout,
       std::byte* scratch)
      : context_(context), problems_(problems), layout_(layout), scratch_(scratch) {}

  /// Adds the problems from `first` on that share an input, and returns how many those are.
  std::size_t add_run(std::size_t first) {
    std::array<Plan, kMostParts> plans;
    std::array<bool, kMostParts> empty;
    std::array<bool, kMostParts> gated;
    std::array<int, kMostParts> form_of;
    std::array<bool, kForms> forms = {};
    std::size_t count = 0;
    Index m = 0;
    Index chunks = 0;
    for (; count < kMostParts && first + count < problems_.size(); ++count) {
      const auto entry = problems_[first + count];
      const Problem& problem = *entry;
      if (count > 0 && !problem.shares_input) break;
      // A pair stays in one run.
      if (count == kMostParts - 1 && !problem.gated_by_previous) break;
      gated[count] = problem.gated_by_previous;
      empty[count] = problem.empty();
      if (empty[count]) continue;
      plans[count] = make_plan(context_, problem, layout_.shared_bytes, layout_.workers);
      form_of[count] = plans[count].paired ? kForms - 1 : static_cast<int>(problem.arithmetic());
      m = problem.m;
      if (plans[count].inputs != Inputs::shared) continue;
      forms[form_of[count]] = true;
      chunks = ceil_div(problem.k, kChunk);
    }
    if (m == 0) return count;

    Index form_bytes = chunks * kInputBytes;  // For one row in one form.
    Index row_bytes = std::count(forms.begin(), forms.end(), true) * form_bytes;
    if (row_bytes > layout_.shared_bytes) {  // Each form fits alone, but not all together.
      for (std::size_t i = 0; i < count; ++i) {
        if (!empty[i] && plans[i].inputs == Inputs::shared) plans[i].inputs = Inputs::own;
      }
      form_bytes = row_bytes = 0;
    }
    const Index slabs = row_bytes == 0 ? 1 : ceil_div(m, layout_.shared_bytes / row_bytes);
    for (Index slab = 0; slab < slabs; ++slab) {
      const Index row = share(m, slabs, slab);
      const Index rows = share(m, slabs, slab + 1) - row;
      if (size_ + count > kMostParts || used_ + rows * row_bytes > layout_.shared_bytes) run();
      std::array<Index, kForms> places = {-1, -1, -1, -1};
      for (std::size_t i = 0; i < count; ++i) {
        if (empty[i]) continue;
        Index& place = places[form_of[i]];
        const bool prepares = plans[i].inputs == Inputs::shared && place < 0;
        if (prepares) place = std::exchange(used_, used_ + rows * form_bytes);
        parts_[size_++] = {first + i, row, rows, plans[i], prepares, gated[i], place, {}, 0};
      }
    }
    return count;
  }

  /// Computes what has been added, and leaves the slab empty.
  void run() {
    if (used_ > 0) prepare();
    multiply();
    size_ = 0;
    used_ = 0;
  }

 private:
  std::span<Part> parts() { return {parts_.data(), size_}; }

  /// The part that a task belongs to.
  const Part& part_of(Index task) {
    return *std::prev(std::ranges::upper_bound(parts(), task, {}, &Part::first_task));
  }

  [[nodiscard]] Index tasks_for(double nanoseconds) const {
    return layout_.workers > 1 ? context_.tasks_for(nanoseconds) : 1;
  }

  void prepare() {
    constexpr Index kRows = 16;  // Enough to transpose with whole cache lines.
    const Index row_chunks = used_ / kInputBytes;
    const Index wanted = tasks_for(static_cast<double>(row_chunks) * kPrepareCost);
    Index tasks = 0;
    for (Part& part : parts()) {
      part.first_task = tasks;
      if (part.prepares) tasks += ceil_div(part.rows, kRows);
    }
    // Too few rows for the workers are also cut along k.
    const Index cuts = ceil_div(std::min<Index>(wanted, 2 * Index{layout_.workers}), tasks);
    context_.run(tasks * cuts, wanted > 1, [&](Index task, int /*worker*/) {
      const Part& part = part_of(task / cuts);
      const auto entry = problems_[part.problem];
      const Problem& problem = *entry;
      // With one scale for a row, each cut would read all of it.
      const Index own_cuts = problem.arithmetic() == Arithmetic::rows ? 1 : cuts;
      if (task % cuts >= own_cuts) return;
      const Index row = (task / cuts - part.first_task) * kRows;
      const Index chunks = ceil_div(problem.k, kChunk);
      const Index chunk = share(chunks, own_cuts, task % cuts);
      const Index end = std::min(share(chunks, own_cuts, task % cuts + 1) * kChunk, problem.k);
      prepare_inputs(
          context_.lane, problem, part.plan, problem.a.at({}),
          {part.row + row, std::min(kRows, part.rows - row), chunk * kChunk, end - chunk * kChunk},
          scratch_ + part.inputs + (chunk * part.rows + row) * kInputBytes,
          part.rows * kInputBytes);
    });
  }

  void multiply() {
    std::array<double, kMostParts> costs;
    double total = 0;
    for (std::size_t i = 0; layout_.workers > 1 && i < size_; ++i) {
      total += costs[i] = estimate(*problems_[parts_[i].problem], parts_[i].rows);
    }
    const Index wanted = tasks_for(total);
    Index tasks = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      Part& part = parts_[i];
      part.first_task = tasks;
      if (part.gated) continue;
      const bool pair = i + 1 < size_ && parts_[i + 1].gated;
      if (pair && wanted > 1) costs[i] += costs[i + 1];
      const Index portion =
          wanted == 1
              ? 1
              : std::max<Index>(1, std::lround(costs[i] / total * static_cast<double>(wanted)));
      part.grid = make_grid(context_.tuning, *problems_[part.problem], part.plan, part.rows,
                            portion, layout_.workers);
      // Of the two, one with weights has the lower limit on a task's rows.
      if (pair) part.grid.rows = std::max(part.grid.rows, ceil_div(part.rows, kRowBlock));
      tasks += part.grid.tasks();
    }
    context_.run(tasks, wanted > 1, [this](Index task, int worker) {
      const Part* part = &part_of(task);
      run_task(*part, part->grid, task - part->first_task, worker);
      if (part + 1 < parts_.data() + size_ && part[1].gated)
        run_task(part[1], part->grid, task - part->first_task, worker);
    });
  }

  void run_task(const Part& part, const Grid& grid, Index number, int worker) {
    const auto entry = problems_[part.problem];
    const Problem& problem = *entry;
    Task task = {context_.lane,
                 context_.tuning,
                 problem,
                 part.plan,
                 {part.row, part.rows, 0, problem.n},
                 0,
                 problem.items(),
                 nullptr,
                 part.rows * kInputBytes,
                 scratch_ + layout_.shared_bytes + worker * layout_.worker_bytes,
                 worker_sizes(problem)};
    if (grid.tasks() > 1) task.narrow(grid, number);
    if (part.plan.inputs == Inputs::shared) {
      task.inputs = scratch_ + part.inputs + (task.window.row - part.row) * kInputBytes;
    }
    run_route(task);
  }

  const Context& context_;
  const Problems& problems_;
  const ScratchLayout& layout_;
  std::byte* scratch_;
  std::size_t size_ = 0;
  Index used_ = 0;  ///< Bytes of prepared rows.
  std::array<Part, kMostParts> parts_;
};

}  // namespace

bool multiply_at_once(const Context& context, const Problem& problem) {
  if (problem.empty()) return true;
  if (problem.weights || problem.k > kChunk || problem.m > kStagedRows ||
      (context.workers > 1 && estimate(problem, problem.m) >= context.tuning.shared_work)) {
    return false;
  }
  const Plan plan = make_plan(context, problem, 0, 1);
  if (plan.route != Route::small) return false;
  const platform::StandardFloatMode mode;
  run_small({context.lane,
             context.tuning,
             problem,
             plan,
             {0, problem.m, 0, problem.n},
             0,
             problem.items(),
             nullptr,
             0,
             nullptr,
             {}});
  return true;
}

ScratchLayout lay_out_scratch(const Context& context, const Problems& problems) {
  ScratchLayout layout = {};
  double nanoseconds = 0;
  double prepared = 0;
  for (std::size_t i = 0; i < problems.size(); ++i) {
    const auto entry = problems[i];
    const Problem& problem = *entry;
    if (problem.empty()) continue;
    nanoseconds += estimate(problem, problem.m);
    prepared += prepared_bytes(problem);
    layout.worker_bytes = std::max(layout.worker_bytes, worker_sizes(problem).total());
  }
  layout.workers = nanoseconds < context.tuning.shared_work ? 1 : context.workers;
  const Index room = std::min(kMostShared, layout.workers * (kWorkerBudget - layout.worker_bytes));
  layout.shared_bytes = static_cast<Index>(std::min(prepared, static_cast<double>(room))) / 64 * 64;
  return layout;
}

void multiply(const Context& context, const Problems& problems, const ScratchLayout& layout,
              std::byte* scratch) {
  Slab slab(context, problems, layout, scratch + (-reinterpret_cast<std::uintptr_t>(scratch) & 63));
  for (std::size_t i = 0; i < problems.size();) i += slab.add_run(i);
  slab.run();
}

}  // namespace samebit::cpu
