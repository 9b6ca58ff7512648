// From the caller's views to Matrices: types, sizes and strides. No element is read.
#pragma once

#include <cstddef>
#include <ostream>

#include "core/fail.hpp"
#include "core/operand.hpp"
#include "samebit/layers.hpp"
#include "samebit/operations.hpp"

namespace samebit {

/// No address space is this large, and below it sums of a few sizes cannot overflow.
inline constexpr Index kLimit = Index{1} << 56;

/// An argument, as messages call it: "a", or "group[3].a".
struct Name {
  const char* field;
  const char* list = nullptr;
  std::size_t index = 0;

  [[nodiscard]] Name with(const char* other) const { return {other, list, index}; }
};

struct Shape {
  Index rows;
  Index cols;
};

std::ostream& operator<<(std::ostream& stream, const Name& name);
std::ostream& operator<<(std::ostream& stream, const Shape& shape);

template <class AnyView>
Shape shape_of(const AnyView& view) {
  return {view.rows, view.cols};
}

template <class AnyView>
BatchIndex batch_of(const AnyView& view) {
  return {view.batch[0].count, view.batch[1].count, view.batch[2].count};
}

inline bool is_known(DType dtype) {
  return static_cast<unsigned>(dtype) <= static_cast<unsigned>(DType::bf16);
}

/// If `element` is not 0, the elements have that size, and are not of the view's type.
void describe_any_view(const ConstView& view, Name name, const BatchIndex& batch,
                       Matrices& matrices, int element = 0);

/// Most views are one matrix with forward strides, too small for anything to overflow. This takes
/// those, and returns false for any other.
template <class Void>
[[gnu::always_inline]] inline bool describe_ordinary(const BasicView<Void>& view,
                                                     Matrices& matrices) {
  const Index batched =
      (view.batch[0].count ^ 1) | (view.batch[1].count ^ 1) | (view.batch[2].count ^ 1);
  if (batched || view.pointers || !is_known(view.dtype) || view.rows <= 0 || view.cols <= 0 ||
      (view.rows | view.cols | view.row_stride | view.col_stride) >> 25) [[unlikely]] {
    return false;
  }
  const auto size = static_cast<int>(size_of(view.dtype));
  const Index down = view.rows > 1 ? view.row_stride * size : 0;
  const Index across = view.cols > 1 ? view.col_stride * size : 0;
  const void* data = view.data;
  matrices = {.first = {static_cast<std::byte*>(const_cast<void*>(data)), down, across, view.dtype},
              .batch = {0, 0, 0},
              .low = 0,
              .high = (view.rows - 1) * down + (view.cols - 1) * across + size,
              .element = size,
              .indirect = false,
              .used = true,
              .storage = view.tensor};
  return true;
}

/// Checks a view against the output's `batch`, and that every offset in it fits in 64 bits.
/// A stride along which there is only one element becomes 0.
template <class Void>
[[gnu::always_inline]] inline void describe_view(const BasicView<Void>& view, const Name& name,
                                                 const BatchIndex& batch, Matrices& matrices) {
  if (!describe_ordinary(view, matrices)) describe_any_view(view, name, batch, matrices);
}

/// As describe_view, for a view that must be one matrix.
template <class Void>
[[gnu::always_inline]] inline Matrices describe_matrix(const BasicView<Void>& view,
                                                       const Name& name) {
  Matrices matrices;
  if (describe_ordinary(view, matrices)) return matrices;
  if (batch_of(view) != kNoBatch || view.pointers)
    refuse(name, " is a batch, but must be a single matrix");
  describe_any_view(view, name, kNoBatch, matrices);
  return matrices;
}

template <class T>
Matrices describe_strided(const Strided<T>& strided, const Name& name, const BatchIndex& batch) {
  ConstView view(strided.data, DType::f32, strided.rows, strided.cols, strided.row_stride,
                 strided.col_stride);
  view.batch = strided.batch;
  view.tensor = strided.tensor;
  Matrices matrices;
  describe_any_view(view, name, batch, matrices, sizeof(T));
  return matrices;
}

/// Refuses a shape that cannot repeat over `whole`, which is `whose`.
inline void check_repeats(const Shape& shape, const Name& name, const Shape& whole,
                          const char* whose) {
  if ((shape.rows != 1 && shape.rows != whole.rows) ||
      (shape.cols != 1 && shape.cols != whole.cols))
    refuse(name, " is ", shape, ", but must match ", whose, " ", whole, ", or be 1 along an axis");
}

/// An input that may be absent, or repeat along any axis where its size is 1.
[[gnu::always_inline]] inline Matrices describe_repeating(const std::optional<ConstView>& view,
                                                          const Name& name, const BatchIndex& batch,
                                                          const Shape& whole, const char* whose) {
  Matrices matrices;
  if (view) {
    describe_view(*view, name, batch, matrices);
    check_repeats(shape_of(*view), name, whole, whose);
    return matrices;
  }
  // Field by field, since g++ clears the whole with a string instruction that is slow to start.
  matrices.first = {};
  matrices.batch = {};
  matrices.low = matrices.high = matrices.element = 0;
  matrices.indirect = matrices.used = false;
  matrices.storage = nullptr;
  return matrices;
}

/// Refuses an entry of `list` that is not one of the `rows` rows of `target`.
void check_rows(RowList list, const Name& name, Index rows, const char* target);

}  // namespace samebit
