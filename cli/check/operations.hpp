// The problems that `check` solves with attention and the operations along rows.
// docs/numerics-layers.md defines them.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "check/report.hpp"
#include "samebit/runtime.hpp"

namespace samebit::cli {

struct OperationProblem {
  std::string name;
  std::uint32_t crc;
  std::int64_t rows;
  std::vector<double> f64;  ///< The whole output, row by row.
  std::function<void(const Runtime& runtime, const View& y)> solve;
};

std::vector<OperationProblem> attention_problems();
std::vector<OperationProblem> row_problems();

/// The named problems of those two lists, or all if there is no name. Throws at an unknown one.
std::vector<OperationProblem> pick_problems(const std::vector<std::string>& names);

/// Reports each problem on each CPU lane, and each GPU as skipped. `portable` must come first.
void check_operations(const std::vector<OperationProblem>& problems,
                      const std::vector<Runtime>& runtimes, CheckReport& report);

}  // namespace samebit::cli
