// The C interface of samebit::io.
#include "core/c_structs.hpp"
#include "samebit/io.h"
#include "samebit/io.hpp"

using namespace samebit;
using namespace samebit::c;

struct samebit_file {
  std::string path;
  io::File file{path};
  std::string kind{file.kind()};
};

struct samebit_value {
  io::Value value;
};

namespace {

using Owner = std::shared_ptr<const void>;

constexpr Kind<samebit_file_tensor_info> kTensorInfo = {kTensorInfoNumber,
                                                        "samebit_file_tensor_info"};

const io::TensorInfo& tensor_at(const samebit_file* file, std::size_t index) {
  return element(required(file, {"file"})->file.tensors(), index, "tensors");
}

const io::Value& value_in(const samebit_value* value) { return required(value, {"value"})->value; }

}  // namespace

void samebit_file_tensor_info_init(samebit_file_tensor_info* info, size_t size) {
  init(kTensorInfo, info, size);
}

samebit_status samebit_file_open(const char* path, samebit_file** file) {
  return guard(file, "file", [&] { return new samebit_file{required(path, {"path"})}; });
}

void samebit_file_free(samebit_file* file) { delete file; }

const char* samebit_file_kind(const samebit_file* file) { return file ? file->kind.c_str() : ""; }

size_t samebit_file_tensor_count(const samebit_file* file) {
  return file ? file->file.tensors().size() : 0;
}

samebit_status samebit_file_tensor_at(const samebit_file* file, size_t index,
                                      samebit_file_tensor_info* info) {
  return guard(kTensorInfo, info, "info", [&](samebit_file_tensor_info& to) {
    const io::TensorInfo& tensor = tensor_at(file, index);
    to.name = tensor.name.c_str();
    to.name_size = tensor.name.size();
    to.type = tensor.type.c_str();
    to.format = SAMEBIT_FORMAT_NONE;
    if (tensor.format) to.format = static_cast<samebit_format>(*tensor.format);
    to.readable = tensor.readable;
    to.shape = tensor.shape.data();
    to.rank = std::ssize(tensor.shape);
    to.slices = tensor.slices;
    to.rows = tensor.rows;
    to.cols = tensor.cols;
    to.nbytes = tensor.nbytes;
  });
}

samebit_status samebit_file_find(const samebit_file* file, const char* name, size_t* index) {
  return guard(index, "index", [&] {
    const io::TensorInfo* found = required(file, {"file"})->file.find(required(name, {"name"}));
    if (!found) refuse(file->path, ": there is no tensor '", name, "'");
    return found - file->file.tensors().data();
  });
}

samebit_status samebit_file_matrix(const samebit_file* file, size_t index, int64_t slice,
                                   samebit_view* view, void** owner) {
  return guard(kView, view, "view", [&](samebit_view& to) {
    required(owner, {"owner"});
    const std::string& name = tensor_at(file, index).name;
    const io::Matrix matrix = file->file.matrix(name, slice);
    to.data = matrix.view.data;
    to.dtype = static_cast<samebit_dtype>(matrix.view.dtype);
    to.rows = matrix.view.rows;
    to.cols = matrix.view.cols;
    to.row_stride = matrix.view.row_stride;
    to.col_stride = matrix.view.col_stride;
    *owner = new Owner(matrix.owner);
  });
}

samebit_status samebit_file_blocks(const samebit_file* file, size_t index, int64_t slice,
                                   samebit_blocks* blocks, void** owner) {
  return guard(kBlocks, blocks, "blocks", [&](samebit_blocks& to) {
    required(owner, {"owner"});
    const std::string& name = tensor_at(file, index).name;
    const io::StoredMatrix stored = file->file.blocks(name, slice);
    to.data = stored.blocks.bytes.data();
    to.size = stored.blocks.bytes.size();
    to.format = static_cast<samebit_format>(stored.blocks.format);
    to.n = stored.blocks.n;
    to.k = stored.blocks.k;
    *owner = new Owner(stored.owner);
  });
}

void samebit_file_release(void* owner) { delete static_cast<Owner*>(owner); }

samebit_status samebit_file_key_count(const samebit_file* file, size_t* count) {
  return guard(count, "count", [&] { return required(file, {"file"})->file.keys().size(); });
}

samebit_status samebit_file_key_at(const samebit_file* file, size_t index, const char** key) {
  return guard(key, "key", [&] {
    return element(required(file, {"file"})->file.keys(), index, "keys").c_str();
  });
}

samebit_status samebit_file_value(const samebit_file* file, const char* key,
                                  samebit_value** value) {
  return guard(value, "value", [&] {
    return new samebit_value{required(file, {"file"})->file.value(required(key, {"key"}))};
  });
}

void samebit_value_free(samebit_value* value) { delete value; }

const char* samebit_value_type(const samebit_value* value) {
  return value ? value->value.type().data() : "";
}

samebit_status samebit_value_integer(const samebit_value* value, int64_t* result) {
  return guard(result, "result", [&] { return value_in(value).integer(); });
}

samebit_status samebit_value_unsigned_integer(const samebit_value* value, uint64_t* result) {
  return guard(result, "result", [&] { return value_in(value).unsigned_integer(); });
}

samebit_status samebit_value_number(const samebit_value* value, double* result) {
  return guard(result, "result", [&] { return value_in(value).number(); });
}

samebit_status samebit_value_boolean(const samebit_value* value, int32_t* result) {
  return guard(result, "result", [&] { return value_in(value).boolean(); });
}

samebit_status samebit_value_text(const samebit_value* value, const char** text, size_t* size) {
  return guard(text, "text", [&] {
    const std::string_view bytes = value_in(value).text();
    *required(size, {"size"}) = bytes.size();
    return bytes.data();
  });
}

samebit_status samebit_value_size(const samebit_value* value, size_t* size) {
  return guard(size, "size", [&] { return value_in(value).size(); });
}

samebit_status samebit_value_at(const samebit_value* value, size_t index, samebit_value** item) {
  return guard(item, "item", [&] { return new samebit_value{value_in(value).at(index)}; });
}

samebit_status samebit_write_npy(const char* path, const samebit_view* matrix, const int64_t* shape,
                                 int64_t rank) {
  return guard([&] {
    io::write_npy(required(path, {"path"}), view_of(matrix, {"matrix"}),
                  list_of(shape, rank, {"shape"}));
  });
}
