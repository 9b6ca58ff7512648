#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "options.hpp"

namespace samebit::cli {

/// What is left empty takes the suite's default.
struct BenchOptions {
  CommonOptions common;
  std::string suite;
  std::optional<std::string> model;
  std::optional<std::int64_t> k;
  std::optional<std::int64_t> n;
  std::vector<int> threads;
  std::vector<std::int64_t> tokens;
  std::vector<std::int64_t> keys;
  std::vector<std::string> formats;
  std::optional<int> reps;
  bool from_memory = false;
};

/// Times a suite, a shape or a model beside the machine's ceilings. Returns the exit status.
int run_bench(const BenchOptions& options);

}  // namespace samebit::cli
