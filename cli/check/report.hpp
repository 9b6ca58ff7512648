#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "check/problem.hpp"
#include "check/score.hpp"

namespace samebit::cli {

struct CheckRow {
  Format format;
  std::string_view call;  ///< "matmul" or "linear".
  std::string lane;
  std::string device;
  bool exact;  ///< Whether this lane, with this math, promises the same bits.
  Score score;
  /// For a GPU's later lanes: the outputs whose bits are not those of its first lane.
  std::optional<std::int64_t> differing_between_lanes = std::nullopt;

  [[nodiscard]] bool ok() const { return score.same() || !exact; }
};

/// One of the problems of check/operations.hpp, on a CPU lane.
struct OperationRow {
  std::string name;
  std::string lane;
  Score score;
};

/// Why a format or lane is set apart.
struct Remark {
  std::string name;
  std::string reason;
};

struct CheckReport {
  Sizes sizes;
  std::vector<CheckRow> rows = {};
  std::vector<OperationRow> operations = {};
  std::vector<Remark> skipped = {};
  std::vector<Remark> inexact = {};  ///< Lanes that refused exact math, and ran fast math.
};

/// Prints the report to stdout. Returns the exit status: 1 if an exact lane differs, or else 0.
int print_report(const CheckReport& report, bool json);

}  // namespace samebit::cli
