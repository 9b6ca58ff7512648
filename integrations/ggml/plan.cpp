#include "plan.hpp"

#include <stdexcept>

#include "coverage.hpp"
#include "ggml-impl.h"

namespace samebit::ggml {
namespace {

/// The first that takes a node has it.
constexpr std::array kPlanners = {
    plan_attention, plan_special_product, plan_products, plan_copy,      plan_rows,
    plan_rope,      plan_elementwise,     plan_sort,     plan_recurrence};

/// A program's request to abort is heard only between jobs.
constexpr std::size_t kMostSteps = 32;

std::string describe(const ggml_tensor& node, const std::exception& error) {
  return std::string("'") + node.name + "': " + error.what();
}

}  // namespace

Plan::Run::Run(Plan& plan, Team& team)
    : place(plan.nodes_.size()), job(team, [&plan, this] { plan.take_steps(*this); }) {}

Plan::Plan(const ggml_cgraph& graph, Team& team, Workspace& workspace) : workspace_(workspace) {
  for (Rest rest(graph); rest.at(0);) {
    ggml_tensor& node = rest.take();
    try {
      if (nodes_.empty()) report_other_devices(graph);
      add(node, rest, team);
    } catch (const std::exception& error) {
      throw std::runtime_error(describe(node, error));
    }
  }
}

void Plan::add(ggml_tensor& node, Rest& rest, Team& team) {
  if (needs_unpacking(node))
    throw std::invalid_argument("it reads packed weights in a way that needs ggml's scheduler");
  if (depends_on_batch(node)) report(node, " in a layer that is built for each batch");
  for (const auto planner : kPlanners) {
    Step step = planner(node, rest);
    if (!step) continue;
    if (runs_.empty() || runs_.back().place + 1 < nodes_.size() ||
        runs_.back().steps.size() == kMostSteps) {
      nodes_.push_back(runs_.emplace_back(*this, team).job.start());
    }
    runs_.back().steps.emplace_back(&node, std::move(step));
    return;
  }
  if (!is_exact_in_ggml(node)) report(node);
  nodes_.push_back(&node);
}

void Plan::take_steps(const Run& run) {
  for (const auto& [node, step] : run.steps) {
    try {
      step(workspace_);
    } catch (const std::exception& error) {
      failure_ = describe(*node, error);
      // The later nodes would read what was never written, and perhaps use it as an index.
      static ggml_tensor nothing = {};
      std::fill(nodes_.begin() + static_cast<Index>(run.place) + 1, nodes_.end(), &nothing);
      return;
    }
  }
}

ggml_status Plan::compute(ggml_backend_t cpu, const ggml_cgraph& whole) {
  workspace_.reaches.clear();
  for (Run& run : runs_) run.job.start();
  ggml_cgraph graph = whole;
  graph.nodes = nodes_.data();
  graph.n_nodes = static_cast<int>(nodes_.size());
  const ggml_status status = ggml_backend_graph_compute(cpu, &graph);
  if (!failure_.empty()) throw std::runtime_error(failure_);
  return status;
}

}  // namespace samebit::ggml
