#include "io/tensor.hpp"

#include <algorithm>
#include <limits>

#include "samebit/formats.hpp"

namespace samebit::io {

std::string_view short_text(std::string_view text, const char* what) {
  constexpr std::size_t max_bytes = 65'535;
  if (text.size() <= max_bytes) return text;
  bad_file(what + (" has " + std::to_string(text.size())) + " bytes; the limit is " +
           std::to_string(max_bytes));
}

Tensor make_tensor(std::string_view name, std::string_view type,
                   std::span<const std::uint64_t> shape) {
  Tensor tensor;
  TensorInfo& info = tensor.info;
  info.name = name;
  info.type = type;
  if (shape.size() > max_axes) {
    bad_file(describe(info) + " has more than " + std::to_string(max_axes) + " axes");
  }

  // An axis of 0 counts as 1, so that no product of some of the axes, in bytes, can overflow later.
  std::uint64_t room = std::uint64_t{1} << 56;
  for (const std::uint64_t size : shape) {
    room /= std::max<std::uint64_t>(size, 1);
    if (room == 0) bad_file(describe(info) + " claims an impossible size: over 2^56 elements");
    info.shape.push_back(static_cast<std::int64_t>(size));
    info.slices *= info.rows;
    info.rows = info.cols;
    info.cols = info.shape.back();
  }
  return tensor;
}

void set_element_type(Tensor& tensor, const ElementType& type) {
  TensorInfo& info = tensor.info;
  tensor.element = &type;
  info.type = type.name;
  if (type.native()) info.format = format_of(type.dtype);
  info.nbytes = info.slices * info.rows * info.cols * type.size;
  info.readable = true;
}

void set_block_format(Tensor& tensor, Format format) {
  TensorInfo& info = tensor.info;
  info.type = name(format);
  // The library lets some formats end a row with a short block, which files do not.
  try {
    if (info.cols % format_info(format).block_weights != 0)
      bad_file("its rows are not whole blocks");
    info.nbytes = info.slices * info.rows * row_bytes(format, info.cols);
  } catch (const Error&) {
    bad_file(describe(info) + " has rows of " + std::to_string(info.cols) +
             ", which is not a whole number of " + info.type + " blocks");
  }
  info.format = format;
  // Writers disagree on whether the scales in a big-endian file's blocks are swapped.
  info.readable = !tensor.big_endian;
}

std::uint64_t position_after(std::uint64_t start, std::uint64_t offset) {
  return start + std::min(offset, std::numeric_limits<std::uint64_t>::max() - start);
}

std::string describe(const TensorInfo& info) {
  return info.name.empty() ? "the array" : "tensor '" + info.name + "'";
}

}  // namespace samebit::io
