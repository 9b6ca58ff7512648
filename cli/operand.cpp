#include "operand.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "platform/paths.hpp"
#include "text.hpp"

namespace samebit::cli {
namespace {

/// Takes a final [SLICE] off `text`.
std::optional<std::int64_t> take_slice(std::string_view& text) {
  const std::size_t open = text.rfind('[');
  if (open == std::string_view::npos || !text.ends_with(']')) return std::nullopt;
  std::int64_t slice = 0;
  const auto [end, error] = std::from_chars(&text[open + 1], &text.back(), slice);
  if (error != std::errc() || end != &text.back()) return std::nullopt;
  text = text.substr(0, open);
  return slice;
}

/// The length of the operand's path. If no part of it exists, all of it, for the error to name.
std::size_t path_length(std::string_view text) {
  std::string_view unsliced = text;
  take_slice(unsliced);
  for (std::size_t end = text.size(); end > 0; --end) {
    if (end != text.size() && end != unsliced.size() && text[end] != ':') continue;
    std::error_code ignored;
    if (std::filesystem::exists(platform::to_path(text.substr(0, end)), ignored)) return end;
  }
  return text.size();
}

/// With no name, a file's only tensor is meant.
const io::TensorInfo& find_tensor(const io::File& file, const std::string& path,
                                  std::string_view name) {
  if (const io::TensorInfo* found = file.find(name)) return *found;
  const std::span<const io::TensorInfo> tensors = file.tensors();
  if (name.empty() && tensors.size() == 1) return tensors[0];
  if (file.kind() == "npy") {
    throw std::runtime_error(
        path + " holds one array with no name; leave out ':" + std::string(name) + "'");
  }
  const std::string problem =
      name.empty() ? " holds " + count_text(tensors.size(), "tensor") + ", so write FILE:TENSOR"
                   : " has no tensor '" + std::string(name) + "'";
  throw std::runtime_error(path + problem + "; `samebit info FILE` lists the names");
}

}  // namespace

std::vector<std::int64_t> Operand::batch() const {
  return {shape.begin(), shape.end() - std::min<std::ptrdiff_t>(std::ssize(shape), 2)};
}

void Operand::require_one_matrix() const {
  if (shape.size() <= 2 || info.slices == 1) return;
  throw std::runtime_error(text + " is " + shape_text(shape) +
                           ", not one matrix; pick one of its " + count_text(info.slices, "slice") +
                           ", as in '" + text + "[0]'");
}

Operand open_operand(const std::string& text) {
  const std::string path = text.substr(0, path_length(text));
  const io::File file(path);
  std::string_view name = std::string_view(text).substr(path.size());
  if (name.starts_with(':')) name.remove_prefix(1);
  const std::optional<std::int64_t> slice = file.find(name) ? std::nullopt : take_slice(name);

  const io::TensorInfo& info = find_tensor(file, path, name);
  // The reader words the refusal, and it should come before any complaint about shapes.
  if (!info.readable) static_cast<void>(file.blocks(info.name));
  Operand operand{text, file, info, info.shape, slice.value_or(0)};
  if (slice) {
    if (info.shape.size() <= 2) {
      throw std::runtime_error(text + ": a slice needs three or more axes, and the shape is " +
                               shape_text(info.shape));
    }
    operand.shape = {info.rows, info.cols};
  }
  return operand;
}

}  // namespace samebit::cli
