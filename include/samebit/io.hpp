// Tensor files: .npy, safetensors and GGUF. Link samebit::io to use this header.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "samebit/error.hpp"
#include "samebit/export.h"
#include "samebit/types.hpp"
#include "samebit/view.hpp"
#include "samebit/weights.hpp"

namespace samebit::io {

namespace detail {
struct FileState;
class Metadata;
}  // namespace detail

/// A tensor, seen as `slices` matrices of `rows` by `cols`: its last two axes, at each index of the
/// others in row-major order. A vector is one row, and a scalar is one element.
struct TensorInfo {
  /// The bytes that the file gives, which need not be printable. Empty in a .npy file.
  std::string name;
  /// The stored type, such as "bf16", "q4_0", "f64" or "int64".
  std::string type;
  /// Set if the stored type is one of the library's formats.
  std::optional<Format> format;
  /// Outermost axis first, as NumPy has it, whatever the kind of file.
  std::vector<std::int64_t> shape;
  std::int64_t slices = 1;
  std::int64_t rows = 1;
  std::int64_t cols = 1;
  /// Its size in the file, or 0 if an unknown type hides that.
  std::size_t nbytes = 0;
  /// Whether File can read it. An unknown type affects no other tensor.
  bool readable = false;
};

/// Floats from a file. `view` is valid while `owner` lives, even once the File is gone.
struct Matrix {
  ConstView view;
  std::shared_ptr<const void> owner;
};

/// Rows in stored form, for Runtime::pack or Runtime::borrow. They are valid while `owner` lives.
struct StoredMatrix {
  Blocks blocks;
  std::shared_ptr<const void> owner;
};

/// A value in a GGUF file's metadata, or an item of an array there. It keeps the file mapped, and
/// may be used from many threads. Asking for a type that it does not have throws Error.
class SAMEBIT_API Value {
 public:
  /// "int8" to "int64", "uint8" to "uint64", "f32", "f64", "bool", "string" or "array", as a
  /// null-terminated literal.
  [[nodiscard]] std::string_view type() const noexcept;

  /// An integer of any stored type, if the result can hold it.
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] std::uint64_t unsigned_integer() const;
  /// A float, or an integer rounded to nearest.
  [[nodiscard]] double number() const;
  [[nodiscard]] bool boolean() const;
  /// A string's bytes where they lie, with no null after them. They need not be valid UTF-8, and
  /// last as long as the File or any of its values.
  [[nodiscard]] std::string_view text() const;

  /// The items in an array.
  [[nodiscard]] std::size_t size() const;
  /// One of them, in constant time after the array's first.
  [[nodiscard]] Value at(std::size_t index) const;

 private:
  friend class detail::Metadata;
  Value() = default;

  std::shared_ptr<const detail::Metadata> metadata_;
  std::string_view key_;
  bool item_ = false;
  std::uint32_t type_ = 0;
  std::size_t position_ = 0;
};

/// A file, or all the files of a model, mapped into memory. They must not change while this or a
/// matrix from it is in use. Copies share the mappings, and may be used from many threads. Members
/// throw Error, with a message that names the file.
class SAMEBIT_API File {
 public:
  /// Tells the kind of file from its contents, and checks that every tensor lies inside it.
  /// Any part of a split GGUF file, a safetensors index or a model's folder opens the whole model.
  explicit File(const std::string& path);
  File(const File&) = default;
  File& operator=(const File&) = default;
  ~File() = default;

  /// "npy", "safetensors" or "gguf".
  [[nodiscard]] std::string_view kind() const noexcept;

  /// Every tensor, in the order of the files and within each.
  [[nodiscard]] std::span<const TensorInfo> tensors() const noexcept;

  /// The tensor called `name`, or null.
  [[nodiscard]] const TensorInfo* find(std::string_view name) const noexcept;

  /// One slice of a tensor that is not quantized. f32, f16 and bf16 keep their type, and are copied
  /// only if they are unaligned or big-endian. f64, integers and booleans are rounded to f32.
  [[nodiscard]] Matrix matrix(std::string_view name = {}, std::int64_t slice = 0) const;

  /// One slice of any readable tensor, as `[n, k]` weights. Quantized blocks are never copied.
  /// Other types are read as by matrix(), and also copied if they are in Fortran order.
  [[nodiscard]] StoredMatrix blocks(std::string_view name = {}, std::int64_t slice = 0) const;

  /// The keys of a GGUF file's metadata, in its order. A split model has those of its first part,
  /// and other kinds of file have none.
  [[nodiscard]] std::span<const std::string> keys() const;
  [[nodiscard]] bool has(std::string_view key) const;
  /// Throws if there is no such key.
  [[nodiscard]] Value value(std::string_view key) const;

 private:
  std::shared_ptr<const detail::FileState> state_;
};

/// Writes one f32 or f16 matrix, of any strides, as a C-order .npy file. `shape`, if given, is
/// recorded in place of `[rows, cols]`, and must have as many elements.
/// The file appears whole or not at all: on an error, what was at `path` is unchanged. A model, an
/// index or an archive is never replaced. /dev/stdout and the like are written where they stand.
SAMEBIT_API void write_npy(const std::string& path, const ConstView& matrix,
                           std::optional<std::span<const std::int64_t>> shape = std::nullopt);

/// Throws what write_npy would for `path`, as far as that is known without writing. Call it before
/// long work.
SAMEBIT_API void check_output(const std::string& path);

}  // namespace samebit::io
