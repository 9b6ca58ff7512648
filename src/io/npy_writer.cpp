#include <algorithm>
#include <array>

#include "core/storage.hpp"
#include "io/tensor.hpp"
#include "platform/mapping.hpp"
#include "platform/output_file.hpp"
#include "platform/paths.hpp"
#include "samebit/io.hpp"

namespace samebit::io {
namespace {

[[noreturn]] void refuse(const std::string& reason) {
  throw Error(ErrorCode::invalid_argument, reason);
}

std::string python_tuple(std::span<const std::int64_t> shape) {
  std::string text;
  for (const std::int64_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "(" + text + (shape.size() == 1 ? ",)" : ")");
}

std::int64_t element_count(std::span<const std::int64_t> shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (size < 0 || shape.size() > max_axes || __builtin_mul_overflow(count, size, &count)) {
      refuse("an array cannot have the shape " + python_tuple(shape));
    }
  }
  return count;
}

/// A version 1 header, padded so that the data starts at a multiple of 64 bytes.
std::string header(const ElementType& type, std::span<const std::int64_t> shape) {
  std::string dict = "{'descr': '<" + std::string(type.npy) +
                     "', 'fortran_order': False, 'shape': " + python_tuple(shape) + ", }";
  const std::size_t prefix = npy_magic.size() + 4;
  dict.append(63 - (prefix + dict.size()) % 64, ' ').push_back('\n');
  const std::string version_and_size = {1, 0, static_cast<char>(dict.size() % 256),
                                        static_cast<char>(dict.size() / 256)};
  return std::string(npy_magic) + version_and_size + dict;
}

void write_rows(platform::OutputFile& file, const ConstView& matrix, const ElementType& type) {
  constexpr std::int64_t chunk = 1024;
  std::array<std::byte, chunk * sizeof(float)> buffer;
  const auto size = static_cast<std::ptrdiff_t>(type.size);
  for (std::int64_t i = 0; i < matrix.rows; ++i) {
    for (std::int64_t j = 0; j < matrix.cols; j += chunk) {
      const std::int64_t count = std::min(chunk, matrix.cols - j);
      const std::int64_t first = i * matrix.row_stride + j * matrix.col_stride;
      type.convert(static_cast<const std::byte*>(matrix.data) + first * size,
                   matrix.col_stride * size, /*big_endian=*/false, count, buffer.data());
      file.write(buffer.data(), count * size);
    }
  }
}

/// Where `path` leads, unless writing there would destroy what may be a model.
platform::Destination safe_destination(const std::string& path) {
  using Way = platform::Destination::Way;
  platform::Destination destination(path);
  if (!destination.has_bytes) return destination;

  // A stream loses nothing, and need not be readable. But bytes after a model's end damage it.
  const bool stream = destination.way == Way::append || destination.way == Way::descriptor;
  Contents old = {FileKind::unknown, ""};
  try {
    old = recognize(platform::Mapping(platform::to_path(destination.path)).bytes());
  } catch (const Error& error) {
    if (!stream) bad_file(std::string("cannot tell what would be replaced: ") + error.what());
  }
  const bool model = old.kind == FileKind::safetensors || old.kind == FileKind::gguf;
  if (model || (!stream && old.kind != FileKind::npy && old.kind != FileKind::unknown)) {
    bad_file("will not write over " + std::string(old.what) +
             "; choose another path, or remove the file first");
  }
  return destination;
}

}  // namespace

void check_output(const std::string& path) {
  concerning(path, [&] { safe_destination(path); });
}

void write_npy(const std::string& path, const ConstView& matrix,
               std::optional<std::span<const std::int64_t>> shape) try {
  const ElementType& type = *find_element_type(&ElementType::name, name(matrix.dtype));
  if (type.npy.empty())
    refuse(".npy has no type for " + std::string(type.name) + "; cast it first");
  const bool batched = std::any_of(matrix.batch.begin(), matrix.batch.end(),
                                   [](const Axis& axis) { return axis.count != 1; });
  if (batched || matrix.pointers != nullptr) refuse("the view must be one matrix, not a batch");
  if (samebit::detail::on_gpu(matrix.tensor))
    refuse("the matrix is on " + std::string(matrix.tensor->device) +
           "; read it to the host first");

  const std::array own_shape = {matrix.rows, matrix.cols};
  const std::span<const std::int64_t> saved_shape = shape.value_or(own_shape);
  const std::int64_t count = element_count(own_shape);
  if (element_count(saved_shape) != count) {
    refuse("the shape " + python_tuple(saved_shape) + " does not fit a matrix of " +
           python_tuple(own_shape));
  }
  if (count > 0 && matrix.data == nullptr) refuse("the matrix's data is null");

  platform::OutputFile file(safe_destination(path));
  const std::string start = header(type, saved_shape);
  file.write(start.data(), start.size());
  if (count > 0) write_rows(file, matrix, type);
  file.commit();
} catch (const Error& error) {
  throw Error(error.code(), path + ": " + error.what());
}

}  // namespace samebit::io
