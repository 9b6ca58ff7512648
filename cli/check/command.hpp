#pragma once

#include <string>
#include <vector>

#include "check/problem.hpp"
#include "options.hpp"

namespace samebit::cli {

struct CheckOptions {
  /// With no device or lane, every one is checked.
  CommonOptions common;
  Sizes sizes;
  /// With both empty, all are checked. Otherwise only those that are listed.
  std::vector<std::string> formats;
  std::vector<std::string> operations;
};

/// Runs each format and operation on each lane and compares their bits. Returns the exit status.
int run_check(const CheckOptions& options);

}  // namespace samebit::cli
