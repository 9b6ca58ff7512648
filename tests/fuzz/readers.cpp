// A libFuzzer target: any bytes are either refused with an Error, or read without leaving them.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <span>

#include "core/scalar.hpp"
#include "platform/mapping.hpp"
#include "samebit/io.hpp"

namespace samebit::io {
namespace {

std::span<const std::uint8_t> input;
volatile float sink;

void touch(const ConstView& view) {
  const auto size = static_cast<Index>(size_of(view.dtype));
  const samebit::Matrix matrix = {static_cast<std::byte*>(const_cast<void*>(view.data)),
                                  view.row_stride * size, view.col_stride * size, view.dtype};
  for (Index i = 0; view.cols > 0 && i < view.rows; ++i) {
    for (Index j = 0; j < view.cols; ++j) sink = samebit::load(matrix, i, j);
  }
}

void read_slice(const File& file, const TensorInfo& tensor, std::int64_t slice) try {
  const StoredMatrix stored = file.blocks(tensor.name, slice);
  const Blocks& blocks = stored.blocks;
  if (blocks.bytes.size() != blocks.n * row_bytes(blocks.format, blocks.k)) std::abort();
  for (const std::byte byte : blocks.bytes) sink = static_cast<float>(byte);
  touch(file.matrix(tensor.name, slice).view);
} catch (const Error&) {
  return;
}

/// Opening has checked every value, so none may be refused as the type that it says it has.
void walk(const Value& value) try {
  const std::string_view type = value.type();
  if (type == "array") {
    for (std::size_t i = 0; i < value.size(); ++i) walk(value.at(i));
  } else if (type == "string") {
    for (const char letter : value.text()) sink = letter;
  } else if (type == "bool") {
    sink = value.boolean();
  } else if (type.starts_with("int")) {
    sink = value.integer();
  } else if (type.starts_with("uint")) {
    sink = value.unsigned_integer();
  } else {
    sink = value.number() > 0;
  }
} catch (const Error&) {
  std::abort();
}

}  // namespace

}  // namespace samebit::io

namespace samebit::platform {

// In place of mapping.cpp. AddressSanitizer sees the end of an allocation, but not of a mapping.
Mapping::Mapping(const std::filesystem::path& /*path*/)
    : address_(std::malloc(io::input.size())), size_(io::input.size()) {
  std::memcpy(address_, io::input.data(), size_);
}

Mapping::~Mapping() { std::free(address_); }

}  // namespace samebit::platform

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  if (size == 0) return 0;
  samebit::io::input = {data, size};
  const samebit::io::File file("input");
  for (const samebit::io::TensorInfo& tensor : file.tensors()) {
    for (const std::int64_t slice : {std::int64_t{0}, tensor.slices / 2, tensor.slices - 1})
      samebit::io::read_slice(file, tensor, slice);
  }
  for (const std::string& key : file.keys()) samebit::io::walk(file.value(key));
  return 0;
} catch (const samebit::Error&) {
  return 0;
}
