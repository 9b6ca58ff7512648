// The GGUF header: metadata, of which the alignment and the split matter here, then the tensors.
#include <algorithm>
#include <array>

#include "io/metadata.hpp"
#include "io/tensor.hpp"
#include "samebit/formats.hpp"

namespace samebit::io {
namespace {

struct GgufType {
  std::uint32_t id;
  std::string_view name;
};

// The types that are no format of the library's. One is readable if an element type has its name,
// and the others are here so that a message can name them.
constexpr auto other_types = std::to_array<GgufType>({{9, "q8_1"},
                                                      {15, "q8_k"},
                                                      {24, "int8"},
                                                      {25, "int16"},
                                                      {26, "int32"},
                                                      {27, "int64"},
                                                      {28, "f64"}});

// Far above any model, and low enough that a damaged count in a large file cannot exhaust memory.
constexpr std::uint64_t max_gguf_tensors = 1'000'000;

/// Also learns the byte order, which nothing but the version's own bytes shows.
void read_version(Cursor& file) {
  const std::byte* bytes = file.take(4);
  if (load<std::uint16_t>(bytes, false) == 0) file.set_big_endian();
  const auto version = load<std::uint32_t>(bytes, file.big_endian());
  if (version != 2 && version != 3) {
    bad_file("GGUF version " + std::to_string(version) + " is not supported; 2 and 3 are");
  }
}

/// Tools that rewrite metadata do not all keep an integer's type.
std::uint64_t read_count(Cursor& file, std::uint32_t type, std::string_view key) {
  if (type == uint16_value) return file.read<std::uint16_t>();
  if (type == uint32_value || type == int32_value) return file.read<std::uint32_t>();
  if (type == uint64_value || type == int64_value) return file.read<std::uint64_t>();
  bad_file(std::string(key) + " must be a uint16 or a wider integer");
}

void read_metadata(Cursor& file, std::uint64_t count, GgufHeader& header) {
  file.require(count, 13, "metadata entries");
  header.metadata = {file, count};
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::string_view key = read_string(file);
    const auto type = file.read<std::uint32_t>();
    if (key == "general.alignment") {
      header.alignment = type == uint32_value ? file.read<std::uint32_t>() : 0;
      if (header.alignment == 0) bad_file("general.alignment must be a uint32 above 0");
    } else if (key == "split.no") {
      header.split.number = read_count(file, type, key);
    } else if (key == "split.count") {
      header.split.count = read_count(file, type, key);
    } else if (key == "split.tensors.count") {
      header.split.tensors = read_count(file, type, key);
    } else {
      skip_values(file, type, 1);
    }
  }
  if (header.split.count > 1 && header.split.number >= header.split.count) {
    bad_file("the GGUF metadata is damaged: split.no is not below split.count");
  }
}

Tensor read_tensor(Cursor& file) {
  const std::string_view tensor_name = short_text(read_string(file), "a tensor's name");
  const auto axes = file.read<std::uint32_t>();
  file.require(axes, 8, "axes");
  std::vector<std::uint64_t> shape(std::min<std::size_t>(axes, max_axes + 1));
  std::generate(shape.rbegin(), shape.rend(), [&] { return file.read<std::uint64_t>(); });
  const auto id = file.read<std::uint32_t>();
  const std::optional<Format> format = format_of_gguf_type(static_cast<int>(id));
  const auto other = std::ranges::find(other_types, id, &GgufType::id);
  std::string type = "gguf_type_" + std::to_string(id);
  if (format || other != other_types.end()) type = format ? name(*format) : other->name;

  Tensor tensor = make_tensor(tensor_name, type, shape);
  tensor.offset = file.read<std::uint64_t>();
  tensor.big_endian = file.big_endian();
  if (const ElementType* element = find_element_type(&ElementType::name, type)) {
    set_element_type(tensor, *element);
  } else if (format) {
    set_block_format(tensor, *format);
  }
  return tensor;
}

}  // namespace

GgufHeader parse_gguf(Cursor file, std::uint32_t alignment) {
  file.take(gguf_magic.size());
  read_version(file);
  const auto tensor_count = file.read<std::uint64_t>();
  const auto metadata_count = file.read<std::uint64_t>();
  GgufHeader header{alignment};
  read_metadata(file, metadata_count, header);

  file.require(tensor_count, 24, "tensors");
  if (tensor_count > max_gguf_tensors) {
    bad_file("the header lists " + std::to_string(tensor_count) + " tensors; the limit is " +
             std::to_string(max_gguf_tensors));
  }
  for (std::uint64_t i = 0; i < tensor_count; ++i) header.tensors.push_back(read_tensor(file));

  const std::uint64_t unit = header.alignment;
  const std::uint64_t data_start = (file.position() + unit - 1) / unit * unit;
  for (Tensor& tensor : header.tensors) tensor.offset = position_after(data_start, tensor.offset);
  return header;
}

}  // namespace samebit::io
