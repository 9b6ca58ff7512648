#include "api/checks/members.hpp"

#include <cstdlib>
#include <numeric>

namespace samebit {

Extent Part::extent() const {
  const Matrices& all = *operand.matrices;
  const Index position = position_of(matrix().data, on_gpu(all.storage));
  Index low = 0;
  Index high = all.element;
  Index pitch = 0;
  Index run = all.element;
  const auto add_axis = [&](Index stride, Index count) {
    if (stride == 0 || count == 1) return;
    (stride < 0 ? low : high) += stride * (count - 1);
    if (std::abs(stride) == all.element && run == all.element) {
      run *= count;
    } else {
      pitch = std::gcd(pitch, stride);
    }
  };
  add_axis(all.first.col_stride, operand.cols);
  if (!operand.listed()) add_axis(all.first.row_stride, operand.rows);
  for (int axis = 0; axis < 3 && item == kAll; ++axis)
    add_axis(all.batch[axis], (*operand.counts)[axis]);
  if (operand.listed() && entry == kAll) {
    return Extent::of(position + all.low, position + all.high,
                      std::gcd(pitch, all.first.row_stride), run);
  }
  return Extent::of(position + low, position + high, pitch, run);
}

Region Part::region() const {
  const Matrices& all = *operand.matrices;
  const Matrix first = matrix();
  return {position_of(first.data, on_gpu(all.storage)),
          all.element,
          first,
          operand.listed() ? 1 : operand.rows,
          operand.cols,
          item == kAll ? *operand.counts : kNoBatch,
          all.batch};
}

std::pair<Index, Index> array_bounds(const Operand& operand) {
  Index low = 0;
  Index high = sizeof(void*);
  for (int axis = 0; axis < 3; ++axis) {
    const Index stride = operand.matrices->batch[axis];
    (stride < 0 ? low : high) += stride * ((*operand.counts)[axis] - 1);
  }
  return {low, high};
}

}  // namespace samebit
