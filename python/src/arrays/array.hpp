// One description for the arrays of every Python library.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <sstream>

#include "arrays/unlocked.hpp"
#include "samebit/tensor.hpp"

namespace samebit::python {

namespace nb = nanobind;

/// NumPy's own limit.
inline constexpr int kMostAxes = 64;

/// A shape or its strides. It lives on the stack, since allocating would dominate a small call.
class Dims {
 public:
  // Not defaulted, so that `Dims{}` does not spend time clearing the values.
  Dims() {}  // NOLINT(modernize-use-equals-default)
  Dims(std::initializer_list<std::int64_t> values) { assign(values.begin(), values.size()); }
  Dims(const Dims& other) { *this = other; }
  Dims& operator=(const Dims& other) {
    if (this != &other) assign(other.begin(), other.size_);
    return *this;
  }

  template <class T>
  void assign(const T* values, int count) {
    size_ = count;
    for (int i = 0; i < count; ++i) values_[i] = values[i];
  }
  void push_back(std::int64_t value) { values_[size_++] = value; }

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] const std::int64_t* begin() const { return values_.data(); }
  [[nodiscard]] const std::int64_t* end() const { return begin() + size_; }
  std::int64_t& operator[](int axis) { return values_[axis]; }
  std::int64_t operator[](int axis) const { return values_[axis]; }
  /// Counts from the end: 0 is the last.
  [[nodiscard]] std::int64_t last(int back = 0) const { return values_[size_ - 1 - back]; }

 private:
  int size_ = 0;
  std::array<std::int64_t, kMostAxes> values_;
};

bool operator==(const Dims& left, const Dims& right);
/// Prints as a Python tuple.
std::ostream& operator<<(std::ostream& stream, const Dims& dims);

/// DType's values, and then what blocks, masks and lists of rows or positions come in.
enum class Item { f32, f16, bf16, byte, boolean, index };

constexpr bool is_float(Item item) {
  return item == Item::f32 || item == Item::f16 || item == Item::bf16;
}

constexpr std::int64_t size_of(Item item) {
  return item == Item::f32 ? 4 : is_float(item) ? 2 : item == Item::index ? 8 : 1;
}

/// As NumPy and PyTorch name it, such as "float32".
const char* name(Item item);

/// The library that an array came from, and that its results go back to.
enum class Kind { numpy, torch, samebit, other };

/// What a call does with an array.
enum class Use {
  operand,  ///< Computes from it, so that autograd would expect to be told.
  source,   ///< Takes its values as weights.
  blocks,   ///< Takes stored weights, which may be bytes.
  output,
};

struct Engine;

/// Borrowed memory with any number of axes. Destroy it while holding the GIL.
struct Array {
  /// Holds nothing: an argument that was None.
  explicit Array(const char* argument) : label(argument) {}
  /// Borrows `object`'s memory, or throws an error that says what to pass instead. It takes
  /// floats, and `extra` too.
  Array(const char* argument, nb::handle object, Use use, Item extra = Item::f32);

  explicit operator bool() const { return owner.is_valid(); }
  [[nodiscard]] DType dtype() const { return static_cast<DType>(item); }
  [[nodiscard]] bool empty() const { return std::ranges::find(shape, 0) != shape.end(); }
  /// A stride, in elements.
  [[nodiscard]] std::int64_t step(int axis) const {
    return strides[axis] >> std::countr_zero(static_cast<unsigned>(size_of(item)));
  }
  /// A matrix of its elements, which starts `offset` of them after its first.
  [[nodiscard]] View view(std::int64_t offset, std::int64_t rows, std::int64_t cols,
                          std::int64_t row_step, std::int64_t col_step) const {
    View matrix(data + offset * size_of(item), dtype(), rows, cols, row_step, col_step);
    if (tensor) matrix.tensor = tensor->view().tensor;
    return matrix;
  }
  /// The bytes from its lowest element to its highest, unless it is a samebit.Tensor.
  [[nodiscard]] DeviceMemory memory() const;
  /// Whether the library can use it where it lies: aligned, and in this machine's byte order.
  [[nodiscard]] bool plain() const;
  [[nodiscard]] bool contiguous() const;
  /// Whether two of its elements share a byte.
  [[nodiscard]] bool overlaps_itself() const;
  /// Whether the two arrays' address ranges meet.
  [[nodiscard]] bool near(const Array& other) const;

  /// Makes the strides row-major, and returns the bytes that the array then takes. With
  /// `keep_repeats`, axes of stride 0 stay so.
  std::int64_t lay_out(bool keep_repeats);
  /// Lays a host array out in new, plain memory of its own.
  void reallocate(bool keep_repeats);
  /// The same, and brings the values along.
  void relocate(bool keep_repeats);
  /// After reallocate(), copies the values to where the array was.
  void write_back() const;
  [[nodiscard]] bool moved() const { return from_ != nullptr; }

  const char* label;
  Kind kind = Kind::numpy;
  Item item = Item::f32;
  Item also = Item::f32;  ///< What the argument may hold besides floats.
  bool swapped = false;
  std::byte* data = nullptr;
  Dims shape;
  Dims strides;  ///< In bytes.
  nb::object owner;
  nb::ndarray<nb::ro> lease;  ///< What a DLPack producer lent.

  bool on_gpu = false;
  /// What holds the elements: from the start for a samebit.Tensor, and for another library's CUDA
  /// array once a Turn has admitted it.
  std::optional<Tensor> tensor;
  const Engine* home = nullptr;  ///< A samebit.Tensor's runtime.
  /// Another library's CUDA array is on this device, and is ready for work on this stream.
  int cuda_device = -1;
  void* cuda_stream = nullptr;

 private:
  struct Moved {
    std::unique_ptr<std::byte[]> memory;
    std::byte* data;
    Dims strides;
    bool swapped;
  };
  std::unique_ptr<Moved> from_;
};

/// Borrows an operand, with a copy only if it is not plain.
Array input(const char* argument, nb::handle object, Use use = Use::operand, Item also = Item::f32);
/// Borrows integers, which may also be a Python number or sequence, as int64.
Array indices(const char* argument, nb::handle object);

/// A new, uninitialized array for `like`'s library, which `engine` allocates if that library
/// cannot. Once it is filled, pass it to deliver().
Array new_array(const Array& like, const Dims& shape, Item item, const Engine& engine);
nb::object deliver(const Array& result, const Array& like);

/// Reads a dtype argument: a NumPy or PyTorch dtype, or its name.
Item parse_item(const char* argument, nb::handle dtype);

/// Rounds a number to the nearest f32, whatever rounding and flushing the caller has set.
float to_float(const char* argument, nb::handle number);
std::optional<float> to_optional_float(const char* argument, nb::handle number);

/// Shares something that needs the GIL to be destroyed with the library, which may let go of it on
/// any thread, or while the process ends.
template <class T>
std::shared_ptr<T> share(T value) {
  return {new T(std::move(value)), [](const T* held) {
            if (const nb::gil_scoped_acquire locked; locked) delete held;
          }};
}

/// str(object).
inline std::string text_of(nb::handle object) { return nb::str(object).c_str(); }

template <class... Parts>
[[noreturn, gnu::cold]] void refuse(PyObject* type, const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  PyErr_SetString(type, message.str().c_str());
  throw nb::python_error();
}

/// Refuses an array whose dtype is called `found`.
[[noreturn]] void refuse_dtype(const Array& array, Use use, const std::string& found);

}  // namespace samebit::python
