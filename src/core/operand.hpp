// What all operations have in common.
//
// An operation is a struct in src/ops that holds one checked piece of work. It has `empty()`, which
// says that it writes nothing, and `operands()`, which lists the memory that it uses. Checking that
// memory, staging it for a GPU and keeping it alive are written once, over that list.
#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <span>

#include "core/matrix.hpp"
#include "core/scalar.hpp"

namespace samebit {

namespace detail {
struct Storage;
}  // namespace detail

/// A place in a batch, or the batch's size.
using BatchIndex = std::array<Index, 3>;

inline constexpr BatchIndex kNoBatch = {1, 1, 1};

inline Index items_in(const BatchIndex& batch) { return batch[0] * batch[1] * batch[2]; }

/// The fastest axis that has more than one place, or 0.
inline int last_axis(const BatchIndex& batch) { return batch[2] > 1 ? 2 : batch[1] > 1 ? 1 : 0; }

/// The `number`th place in a batch. The last axis runs fastest.
inline BatchIndex item_in(const BatchIndex& batch, Index number) {
  if (number < batch[2]) return {0, 0, number};
  return {number / batch[2] / batch[1], number / batch[2] % batch[1], number % batch[2]};
}

template <class Body>
[[gnu::always_inline]] inline void for_each_item(BatchIndex counts, const Body& body) {
  for (Index i = 0; i < counts[0]; ++i) {
    for (Index j = 0; j < counts[1]; ++j) {
      for (Index l = 0; l < counts[2]; ++l) body(BatchIndex{i, j, l});
    }
  }
}

/// A matrix for each place in a batch. Strides are in bytes, and 0 where it repeats.
struct Matrices {
  Matrix first;
  BatchIndex batch;
  Index low;                 ///< The first byte of any element, counted from `first.data`.
  Index high;                ///< One past the last. If `indirect`, both are within one matrix.
  int element;               ///< Its bytes. If that is 1, `first.dtype` means nothing.
  bool indirect;             ///< `first.data` is an array of pointers, which `batch` steps through.
  bool used;                 ///< Otherwise it is absent, or must not be read.
  detail::Storage* storage;  ///< As a view's `tensor`.

  [[nodiscard]] Matrix at(const BatchIndex& item) const {
    if (!used) return {};
    Matrix matrix = first;
    matrix.data += item[0] * batch[0] + item[1] * batch[1] + item[2] * batch[2];
    if (indirect) matrix.data = read<std::byte*>(matrix.data);
    return matrix;
  }
};

/// One row of `size` bytes.
inline Matrices bytes_at(const void* data, Index size, detail::Storage* storage = nullptr) {
  auto* first = static_cast<std::byte*>(const_cast<void*>(data));
  return {{first, 0, 1, {}}, {}, 0, size, 1, false, size > 0, storage};
}

enum class Role {
  input,
  input_or_output,  ///< An input that may be the first output itself, element for element.
  output,
  /// It is just what the operation before it in the call writes, and has been checked as that.
  earlier_output,
};

/// It points into its operation, so that staging can send that elsewhere.
struct Operand {
  const char* name;
  Role role;
  Matrices* matrices;
  const BatchIndex* counts;
  Index rows;
  Index cols;
  /// If this leads to a list, that has the `rows` rows that are used.
  const Index** list = nullptr;
  /// It belongs to a whole List, so messages name no member.
  bool common = false;

  [[nodiscard]] const Index* listed() const { return list ? *list : nullptr; }
};

/// The operations of one call. Those of a long list are made on demand from its arguments, so
/// that a call of any length allocates nothing.
template <class Op>
class List {
 public:
  /// An operation, which either was made beforehand or is made for this use.
  class Entry {
   public:
    Entry(const List& list, std::size_t i)
        : op_(list.ops_ ? list.ops_ + i : new (&made_) Op(list.make_(list.source_, i))) {}
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;

    Op& operator*() const { return *op_; }
    Op* operator->() const { return op_; }

   private:
    Op made_;
    Op* op_;
  };

  /// The arguments must outlive this object. `make(i)` returns operation i.
  explicit List(Op& only) : count_(1), ops_(&only) {}
  List(const char* name, std::span<Op> ops) : name_(name), count_(ops.size()), ops_(ops.data()) {}
  template <class Make>
  List(const char* name, std::size_t count, const Make& make)
      : name_(name), count_(count), source_(&make), make_([](const void* source, std::size_t i) {
          return (*static_cast<const Make*>(source))(i);
        }) {}

  /// What messages call the caller's list, if there is one.
  [[nodiscard]] const char* name() const { return name_; }
  [[nodiscard]] std::size_t size() const { return count_; }
  /// Null if the caller gave a list.
  [[nodiscard]] Op* only() const { return name_ ? nullptr : ops_; }
  Entry operator[](std::size_t i) const { return {*this, i}; }

 private:
  const char* name_ = nullptr;
  std::size_t count_;
  Op* ops_ = nullptr;
  const void* source_ = nullptr;
  Op (*make_)(const void*, std::size_t) = nullptr;
};

}  // namespace samebit
