#include "check/operations.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <set>
#include <stdexcept>

namespace samebit::cli {

std::vector<OperationProblem> pick_problems(const std::vector<std::string>& names) {
  std::vector<OperationProblem> problems = attention_problems();
  std::ranges::move(row_problems(), std::back_inserter(problems));
  if (names.empty()) return problems;
  for (const std::string& name : names) {
    if (std::ranges::count(problems, name, &OperationProblem::name) > 0) continue;
    std::string message = "there is no operation '" + name + "'; the choices are";
    for (const OperationProblem& problem : problems)
      message.append(" ").append(problem.name).append(",");
    message.pop_back();
    throw std::runtime_error(message);
  }
  std::erase_if(problems, [&](const OperationProblem& problem) {
    return std::ranges::count(names, problem.name) == 0;
  });
  return problems;
}

void check_operations(const std::vector<OperationProblem>& problems,
                      const std::vector<Runtime>& runtimes, CheckReport& report) {
  std::set<std::string> inexact;
  for (const OperationProblem& problem : problems) {
    std::vector<float> portable;
    for (const Runtime& runtime : runtimes) {
      if (runtime.kind() != DeviceKind::cpu && runtime.math() != Math::exact) {
        inexact.emplace(runtime.lane());
        continue;
      }
      // An output that a lane leaves unwritten must not pass.
      std::vector<float> y(problem.f64.size(), std::numeric_limits<float>::quiet_NaN());
      problem.solve(runtime, View(y.data(), problem.rows, std::ssize(y) / problem.rows));
      if (portable.empty()) portable = y;
      report.operations.push_back({problem.name, std::string(runtime.lane()),
                                   score(y, {portable, problem.f64, problem.crc})});
    }
  }
  for (const std::string& lane : inexact) {
    report.skipped.push_back(
        {"attention and the row operations on " + lane, "they are checked only in exact math"});
  }
}

}  // namespace samebit::cli
