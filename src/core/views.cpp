#include "core/views.hpp"

namespace samebit {
namespace {

/// The bytes that some axes reach on each side of their first element.
struct Reach {
  Index low = 0;
  Index high = 0;
  Index elements = 1;
  bool overflowed = false;

  /// Adds an axis, and returns its stride in bytes.
  [[gnu::always_inline]] Index add(Index count, Index stride, Index size) {
    if (count == 1) return 0;
    overflowed |= __builtin_mul_overflow(elements, count, &elements);
    if (count == 0) return 0;
    Index bytes = 0;
    Index span = 0;
    overflowed |= __builtin_mul_overflow(stride, size, &bytes);
    overflowed |= __builtin_mul_overflow(bytes, count - 1, &span);
    Index& side = span < 0 ? low : high;
    overflowed |= __builtin_add_overflow(side, span, &side);
    return bytes;
  }

  [[nodiscard]] bool too_far() const {
    return overflowed || elements > kLimit || high > kLimit || low < -kLimit;
  }
};

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Name& name) {
  if (name.list) stream << name.list << '[' << name.index << "].";
  return stream << name.field;
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << '[' << shape.rows << ", " << shape.cols << ']';
}

void describe_any_view(const ConstView& view, Name name, const BatchIndex& batch,
                       Matrices& matrices, int element) {
  if (!is_known(view.dtype)) {
    refuse(name, " has dtype ", static_cast<int>(view.dtype), ", which is not a known dtype");
  }
  if ((view.rows | view.cols) < 0)
    refuse(name, " is ", shape_of(view), ", but sizes cannot be negative");
  const Index size = element > 0 ? element : static_cast<Index>(size_of(view.dtype));
  Reach reach;
  const void* data = view.pointers ? static_cast<const void*>(view.pointers) : view.data;
  matrices.first = {static_cast<std::byte*>(const_cast<void*>(data)),
                    reach.add(view.rows, view.row_stride, size),
                    reach.add(view.cols, view.col_stride, size), view.dtype};
  const Reach one = reach;
  matrices.indirect = view.pointers != nullptr;
  for (int axis = 0; axis < 3; ++axis) {
    const auto [count, stride] = view.batch[axis];
    matrices.batch[axis] = 0;
    if (count == 1) continue;
    if (count < 0) refuse(name, " has a batch count of ", count, ", but counts cannot be negative");
    if (count != batch[axis]) {
      refuse(name, " has ", count, " matrices along batch axis ", axis, ", but the output has ",
             batch[axis]);
    }
    matrices.batch[axis] = reach.add(count, stride, matrices.indirect ? sizeof(void*) : size);
  }
  // Each size is bounded even if another is 0.
  if (reach.too_far() || (view.rows | view.cols) >= kLimit) {
    refuse("the size of ", name, " overflows: it is ", shape_of(view), " with strides ",
           Shape{view.row_stride, view.col_stride}, ", in a batch of ", view.batch[0].count, " x ",
           view.batch[1].count, " x ", view.batch[2].count);
  }
  matrices.low = matrices.indirect ? one.low : reach.low;
  matrices.high = (matrices.indirect ? one.high : reach.high) + size;
  matrices.element = static_cast<int>(size);
  matrices.used = reach.elements > 0;
  matrices.storage = view.tensor;
}

void check_rows(RowList list, const Name& name, Index rows, const char* target) {
  if (!list.empty() && !list.data()) refuse(name, " is null");
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (list[i] < 0 || list[i] >= rows)
      refuse(name, "[", i, "] is ", list[i], ", but ", target, " has ", rows, " rows");
  }
}

}  // namespace samebit
