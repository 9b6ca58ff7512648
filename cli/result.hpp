// The array that `matmul` and `linear` compute and save.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "platform/destination.hpp"
#include "samebit/view.hpp"

namespace samebit::cli {

struct OutputOptions {
  std::string path;  ///< "-" for standard output.
  std::string dtype = "f32";
};

class Result {
 public:
  /// Throws at once, before any long work, if the array could not be held or saved.
  /// `shape` is that of some matrices of `rows` by `cols`, perhaps without an axis of 1.
  /// `other_bytes` is the memory that computing it takes besides.
  Result(const OutputOptions& options, std::vector<std::int64_t> shape, std::int64_t rows,
         std::int64_t cols, double other_bytes);

  [[nodiscard]] const std::vector<std::int64_t>& shape() const { return shape_; }
  [[nodiscard]] DType dtype() const { return dtype_; }

  /// The number of matrices, or 0 if they are empty.
  [[nodiscard]] std::int64_t slices() const { return slices_; }
  [[nodiscard]] View slice(std::int64_t index);

  /// Whether the array goes to `stream`, where nothing else may then be printed.
  [[nodiscard]] bool goes_to(std::FILE* stream) const { return destination_.shares(stream); }

  /// Writes the whole array. An interrupt waits until a file is replaced, to leave no part behind.
  void save() const;

 private:
  std::string path_;
  platform::Destination destination_;
  DType dtype_;
  std::vector<std::int64_t> shape_;
  std::int64_t rows_;
  std::int64_t cols_;
  std::int64_t slices_ = 0;
  std::vector<std::byte> bytes_;
};

}  // namespace samebit::cli
