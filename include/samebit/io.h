// Tensor files from C: .npy, safetensors and GGUF. Link samebit::io to use this header.
// The rules of samebit/samebit.h hold here too.
#ifndef SAMEBIT_IO_H
#define SAMEBIT_IO_H

#include "samebit/samebit.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A mapped file, or all the files of a model. They must not change while this or a matrix from it
/// is in use. Many threads may use it at once.
typedef struct samebit_file samebit_file;

/// A tensor, seen as `slices` matrices of `rows` by `cols`: its last two axes, at each index of the
/// others in row-major order. The pointers are valid until the file is freed.
typedef struct samebit_file_tensor_info {
  samebit_header header;
  /// The `name_size` bytes that the file gives, which need not be printable, and then a null.
  const char* name;
  size_t name_size;
  /// The stored type, such as "bf16", "q4_0", "f64" or "int64".
  const char* type;
  /// SAMEBIT_FORMAT_NONE unless the stored type is one of the library's formats.
  samebit_format format;
  /// 1 if it can be read. An unknown type affects no other tensor.
  int32_t readable;
  /// `rank` sizes, outermost first, whatever the kind of file.
  const int64_t* shape;
  int64_t rank;
  int64_t slices;
  int64_t rows;
  int64_t cols;
  /// Its size in the file, or 0 if an unknown type hides that.
  size_t nbytes;
} samebit_file_tensor_info;

SAMEBIT_API void samebit_file_tensor_info_init(samebit_file_tensor_info* info, size_t size);

/// Tells the kind of file from its contents, and checks that every tensor lies inside it.
/// Any part of a split GGUF file, a safetensors index or a model's folder opens the whole model.
SAMEBIT_API samebit_status samebit_file_open(const char* path, samebit_file** file);

/// Accepts null. Matrices from the file stay valid until their owners are released.
SAMEBIT_API void samebit_file_free(samebit_file* file);

/// "npy", "safetensors" or "gguf", until the file is freed. A null file gives "".
SAMEBIT_API const char* samebit_file_kind(const samebit_file* file);

/// Tensors are numbered from 0, in the order of the files and within each. A .npy file has one, and
/// a null file none.
SAMEBIT_API size_t samebit_file_tensor_count(const samebit_file* file);

/// Describes one tensor. `info` must be initialized.
SAMEBIT_API samebit_status samebit_file_tensor_at(const samebit_file* file, size_t index,
                                                  samebit_file_tensor_info* info);

/// The number of the tensor called `name`. Fails if there is none.
SAMEBIT_API samebit_status samebit_file_find(const samebit_file* file, const char* name,
                                             size_t* index);

/// Fills an initialized `view` with one slice of a tensor that is not quantized. It is read-only,
/// and valid until `*owner` is released. f64, integers and booleans are rounded to f32.
SAMEBIT_API samebit_status samebit_file_matrix(const samebit_file* file, size_t index,
                                               int64_t slice, samebit_view* view, void** owner);

/// Likewise fills `blocks` with one slice of any readable tensor, as `[n, k]` weights.
SAMEBIT_API samebit_status samebit_file_blocks(const samebit_file* file, size_t index,
                                               int64_t slice, samebit_blocks* blocks, void** owner);

/// Releases an owner from the two functions above, or null. It suits samebit_borrow_blocks.
SAMEBIT_API void samebit_file_release(void* owner);

/// A value in a GGUF file's metadata, or an item of an array there. It keeps the file mapped, and
/// many threads may use it at once.
typedef struct samebit_value samebit_value;

/// Keys are numbered from 0, in the file's order, and are valid until it is freed. A split model
/// has those of its first part, and other kinds of file have none.
SAMEBIT_API samebit_status samebit_file_key_count(const samebit_file* file, size_t* count);
SAMEBIT_API samebit_status samebit_file_key_at(const samebit_file* file, size_t index,
                                               const char** key);

/// The value of `key`, for the caller to free. With no such key it returns
/// SAMEBIT_ERROR_INVALID_ARGUMENT, as the functions below do for a value of another type.
SAMEBIT_API samebit_status samebit_file_value(const samebit_file* file, const char* key,
                                              samebit_value** value);

/// Accepts null.
SAMEBIT_API void samebit_value_free(samebit_value* value);

/// "int8" to "int64", "uint8" to "uint64", "f32", "f64", "bool", "string" or "array", as a literal.
/// A null value gives "".
SAMEBIT_API const char* samebit_value_type(const samebit_value* value);

/// An integer of any stored type, if the result can hold it.
SAMEBIT_API samebit_status samebit_value_integer(const samebit_value* value, int64_t* result);
SAMEBIT_API samebit_status samebit_value_unsigned_integer(const samebit_value* value,
                                                          uint64_t* result);
/// A float, or an integer rounded to nearest.
SAMEBIT_API samebit_status samebit_value_number(const samebit_value* value, double* result);
/// 1 or 0.
SAMEBIT_API samebit_status samebit_value_boolean(const samebit_value* value, int32_t* result);

/// A string's `size` bytes where they lie, with no null after them. They need not be valid UTF-8,
/// and last until the file and all its values are freed.
SAMEBIT_API samebit_status samebit_value_text(const samebit_value* value, const char** text,
                                              size_t* size);

/// The items in an array, and one of them, for the caller to free.
SAMEBIT_API samebit_status samebit_value_size(const samebit_value* value, size_t* size);
SAMEBIT_API samebit_status samebit_value_at(const samebit_value* value, size_t index,
                                            samebit_value** item);

/// Writes one f32 or f16 matrix as a C-order .npy file, whole or not at all. It records `shape`,
/// which must have as many elements, or with null and SAMEBIT_NO_LIST, `[rows, cols]`.
/// A model, an index or an archive is never replaced.
SAMEBIT_API samebit_status samebit_write_npy(const char* path, const samebit_view* matrix,
                                             const int64_t* shape, int64_t rank);

#ifdef __cplusplus
}
#endif

#endif
