// A graph as we compute it: jobs of our steps, between the nodes that are left to ggml.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "ggml-backend.h"
#include "steps/steps.hpp"
#include "team.hpp"

namespace samebit::ggml {

/// It holds for as long as the graph's tensors keep their shapes and their memory.
/// Its members throw an error that starts with a node's name, and cannot be used after that.
class Plan {
 public:
  Plan(const ggml_cgraph& graph, Team& team, Workspace& workspace);

  /// `cpu` is a plain back end, whose threads do all the work. `whole` is the planned graph.
  ggml_status compute(ggml_backend_t cpu, const ggml_cgraph& whole);

 private:
  struct Run {
    Run(Plan& plan, Team& team);

    std::size_t place;  ///< Among the nodes.
    std::vector<std::pair<const ggml_tensor*, Step>> steps;
    Job job;
  };

  void add(ggml_tensor& node, Rest& rest, Team& team);
  void take_steps(const Run& run);

  Workspace& workspace_;
  std::deque<Run> runs_;
  std::vector<ggml_tensor*> nodes_;
  std::string failure_;
};

}  // namespace samebit::ggml
