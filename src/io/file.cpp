#include <algorithm>
#include <new>
#include <unordered_map>
#include <utility>

#include "io/metadata.hpp"
#include "io/model.hpp"
#include "samebit/io.hpp"

namespace samebit::io {

struct detail::FileState {
  struct Listing {
    const Shard* shard;
    const Tensor* tensor;
    std::size_t index;  ///< In `infos`.
  };

  explicit FileState(const std::string& name) : path(name), model(open_model(name)) {}

  std::string path;
  Model model;
  Metadata metadata{path, model.metadata};
  std::vector<TensorInfo> infos;
  std::unordered_map<std::string_view, Listing> by_name;
};

namespace {

using State = std::shared_ptr<const detail::FileState>;

void list_tensors(detail::FileState& state) {
  for (const Shard& shard : state.model.shards) {
    for (const Tensor& tensor : shard.tensors) {
      const std::string& name = tensor.info.name;
      const auto [listed, fresh] =
          state.by_name.insert({name, {&shard, &tensor, state.infos.size()}});
      if (!fresh) {
        const Shard& other = *listed->second.shard;
        bad_file("two tensors are called '" + name + "'" +
                 (&other == &shard ? "" : ", in " + other.name + " and " + shard.name));
      }
      state.infos.push_back(tensor.info);
    }
  }
}

[[noreturn]] void refuse(const State& file, ErrorCode code, const std::string& reason) {
  throw Error(code, file->path + ": " + reason);
}

const Tensor& readable_tensor(const State& file, std::string_view name, std::int64_t slice) {
  const auto found = file->by_name.find(name);
  if (found == file->by_name.end()) {
    refuse(file, ErrorCode::invalid_argument, "there is no tensor '" + std::string(name) + "'");
  }
  const Tensor& tensor = *found->second.tensor;
  const TensorInfo& info = tensor.info;
  if (!info.readable) {
    refuse(file, ErrorCode::unsupported,
           describe(info) + " has the type '" + info.type + "', which cannot be read" +
               (info.format ? " from a big-endian file" : "") +
               (tensor.advice.empty() ? "" : "; ") + std::string(tensor.advice));
  }
  if (slice < 0 || slice >= info.slices) {
    refuse(file, ErrorCode::invalid_argument,
           describe(info) + " has no slice " + std::to_string(slice) + ": it has " +
               std::to_string(info.slices) + ", counted from 0");
  }
  return tensor;
}

/// Where a slice lies in its tensor, in elements.
struct Layout {
  std::int64_t first;
  std::int64_t row_stride;
  std::int64_t col_stride;
};

Layout layout_of(const Tensor& tensor, std::int64_t slice) {
  const TensorInfo& info = tensor.info;
  if (!tensor.fortran_order || info.shape.size() < 2) {
    return {slice * info.rows * info.cols, info.cols, 1};
  }
  // Slices are numbered with the last of their axes fastest, but stored with the first fastest.
  std::int64_t first = 0;
  for (auto size = info.shape.rbegin() + 2; size != info.shape.rend(); ++size) {
    first = first * *size + slice % *size;
    slice /= *size;
  }
  return {first, info.slices, info.slices * info.rows};
}

std::shared_ptr<std::byte[]> allocate(const State& file, const Tensor& tensor, std::size_t size) {
  try {
    return std::shared_ptr<std::byte[]>(new std::byte[size]);
  } catch (const std::bad_alloc&) {
    refuse(file, ErrorCode::out_of_memory,
           "out of memory for a copy of " + describe(tensor.info) + ", of " + std::to_string(size) +
               " bytes");
  }
}

/// A slice of a tensor of elements: in place if the library can use it so, or else a row-major
/// copy.
Matrix read_matrix(const State& file, const Tensor& tensor, std::int64_t slice, bool row_major) {
  const ElementType& type = *tensor.element;
  const std::int64_t rows = tensor.info.rows;
  const std::int64_t cols = tensor.info.cols;
  if (rows * cols == 0) return {{tensor.data, type.dtype, rows, cols, cols}, file};

  const Layout layout = layout_of(tensor, slice);
  const std::byte* first = tensor.data + layout.first * type.size;
  const bool usable = type.native() && !tensor.big_endian && tensor.offset % type.size == 0;
  if (usable && !(row_major && tensor.fortran_order)) {
    return {{first, type.dtype, rows, cols, layout.row_stride, layout.col_stride}, file};
  }

  const std::size_t row_size = cols * size_of(type.dtype);
  const std::shared_ptr<std::byte[]> copy = allocate(file, tensor, rows * row_size);
  for (std::int64_t i = 0; i < rows; ++i) {
    type.convert(first + i * layout.row_stride * type.size, layout.col_stride * type.size,
                 tensor.big_endian, cols, copy.get() + i * row_size);
  }
  return {{copy.get(), type.dtype, rows, cols, cols}, copy};
}

}  // namespace

File::File(const std::string& path) try {
  const auto state = std::make_shared<detail::FileState>(path);
  list_tensors(*state);
  state_ = state;
} catch (const Error& error) {
  throw Error(error.code(), path + ": " + error.what());
} catch (const std::bad_alloc&) {
  throw Error(ErrorCode::out_of_memory, path + ": out of memory for the file's header");
}

std::string_view File::kind() const noexcept { return state_->model.kind; }

std::span<const TensorInfo> File::tensors() const noexcept { return state_->infos; }

const TensorInfo* File::find(std::string_view name) const noexcept {
  const auto found = state_->by_name.find(name);
  if (found == state_->by_name.end()) return nullptr;
  return &state_->infos[found->second.index];
}

Matrix File::matrix(std::string_view name, std::int64_t slice) const {
  const Tensor& tensor = readable_tensor(state_, name, slice);
  if (tensor.element == nullptr) {
    refuse(state_, ErrorCode::invalid_argument,
           describe(tensor.info) + " is quantized (" + tensor.info.type +
               "), so it can only be the weights of linear");
  }
  return read_matrix(state_, tensor, slice, /*row_major=*/false);
}

StoredMatrix File::blocks(std::string_view name, std::int64_t slice) const {
  const Tensor& tensor = readable_tensor(state_, name, slice);
  const TensorInfo& info = tensor.info;
  if (tensor.element == nullptr) {
    const std::size_t size = info.nbytes / info.slices;
    const std::span bytes(tensor.data + slice * size, size);
    return {{bytes, *info.format, info.rows, info.cols}, state_};
  }
  const auto [view, owner] = read_matrix(state_, tensor, slice, /*row_major=*/true);
  const std::span bytes(static_cast<const std::byte*>(view.data),
                        view.rows * view.cols * size_of(view.dtype));
  return {{bytes, format_of(view.dtype), view.rows, view.cols}, owner};
}

std::span<const std::string> File::keys() const { return state_->metadata.keys(); }

bool File::has(std::string_view key) const { return state_->metadata.has(key); }

Value File::value(std::string_view key) const {
  return detail::Metadata::value({state_, &state_->metadata}, key);
}

}  // namespace samebit::io
