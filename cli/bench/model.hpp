#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bench/suites.hpp"

namespace samebit::cli {

/// One of a model's matrices in one format.
struct FormatCost {
  Format format;
  std::size_t bytes;  ///< Once packed.
  /// Of a product with random rows, against the f32 product with the file's values: a ratio of root
  /// mean squares. Unknown where the library cannot convert the matrix to the format.
  std::optional<double> error;
};

struct ModelMatrix {
  std::string name;  ///< With [SLICE], for a 3-D tensor.
  std::string type;  ///< As the file stores it.
  std::int64_t n;
  std::int64_t k;
  std::size_t bytes;  ///< In the file.
  std::vector<FormatCost> costs = {};
};

/// Runs each of the file's matrices in each format. The first of each shape is also timed.
std::vector<ModelMatrix> run_model(BenchRunner& runner, const std::string& path,
                                   const BenchChoices& choices);

}  // namespace samebit::cli
