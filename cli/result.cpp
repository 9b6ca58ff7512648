#include "result.hpp"

#include <optional>
#include <stdexcept>
#include <utility>

#include "memory.hpp"
#include "platform/interrupts.hpp"
#include "samebit/io.hpp"
#include "text.hpp"

namespace samebit::cli {
namespace {

std::string checked_path(const std::string& given) {
  if (given.empty()) throw std::runtime_error("the output's path is empty");
  std::string path = given == "-" ? platform::standard_output_path : given;
  io::check_output(path);
  return path;
}

}  // namespace

Result::Result(const OutputOptions& options, std::vector<std::int64_t> shape, std::int64_t rows,
               std::int64_t cols, double other_bytes)
    : path_(checked_path(options.path)),
      destination_(path_),
      dtype_(parse_dtype(options.dtype)),
      shape_(std::move(shape)),
      rows_(rows),
      cols_(cols) {
  if (dtype_ == DType::bf16) {
    throw std::runtime_error("--out-dtype must be f32 or f16: .npy has no type for bf16");
  }
  for (std::FILE* stream : {stdout, stderr}) {
    if (!goes_to(stream) || !platform::is_terminal(stream)) continue;
    throw std::runtime_error(path_ + " is a terminal; redirect the array to a file or a pipe");
  }
  if (goes_to(stderr)) silence_notes();

  double count = 1;
  for (const std::int64_t size : shape_) count *= size;
  require_memory("computing a result of " + shape_text(shape_),
                 count * size_of(dtype_) + other_bytes);
  if (count > 0) slices_ = static_cast<std::int64_t>(count) / (rows * cols);
  bytes_.resize(static_cast<std::size_t>(count) * size_of(dtype_));
}

View Result::slice(std::int64_t index) {
  return {&bytes_[index * rows_ * cols_ * size_of(dtype_)], dtype_, rows_, cols_, cols_};
}

void Result::save() const {
  // A pipe may never be read, so there an interrupt must act at once.
  std::optional<platform::DeferredInterrupts> deferred;
  if (destination_.way == platform::Destination::Way::replace) deferred.emplace();
  io::write_npy(path_, {bytes_.data(), dtype_, slices_ * rows_, cols_, cols_}, shape_);
}

}  // namespace samebit::cli
