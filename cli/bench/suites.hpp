#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bench/runner.hpp"

namespace samebit::cli {

/// The user's choices. An empty list takes the suite's default.
struct BenchChoices {
  std::vector<Format> formats;
  std::vector<std::int64_t> tokens;
  bool from_memory = false;
  std::int64_t k = 0;  ///< With n, the shape suite's.
  std::int64_t n = 0;
  std::vector<std::int64_t> keys;  ///< The attention suite's.
};

/// Times the named suite, on random operands. Throws if there is none, or the choices do not fit
/// it.
void run_suite(BenchRunner& runner, const std::string& suite, const BenchChoices& choices);

/// `chosen`, unless it is empty.
template <class T>
std::vector<T> or_default(const std::vector<T>& chosen, const std::vector<T>& otherwise) {
  return chosen.empty() ? otherwise : chosen;
}

inline std::vector<Format> every_format() { return {formats().begin(), formats().end()}; }

}  // namespace samebit::cli
