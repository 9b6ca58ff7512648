#include "calls/stack.hpp"

#include <algorithm>
#include <functional>

namespace samebit::python {

void Stack::add(const Extent& axis) {
  if (axis.count == 1) return;
  const auto follows = [&](std::int64_t outer, std::int64_t step) {
    return outer == step * axis.count;
  };
  if (size_ > 0 && std::ranges::equal(axes_[size_ - 1].steps, axis.steps, follows)) {
    axes_[size_ - 1] = {axes_[size_ - 1].count * axis.count, axis.steps};
  } else {
    axes_[size_++] = axis;
  }
}

void Stack::keep_inner(int count) {
  inner_ = std::min(count, size_);
  if (size_ == inner_) return;
  std::ranges::stable_sort(axes_.begin(), axes_.begin() + size_, std::greater(), &Extent::count);
}

std::int64_t Stack::positions() const {
  std::int64_t count = 1;
  for (int axis = inner_; axis < size_; ++axis) count *= axes_[axis].count;
  return count;
}

Steps Stack::offsets(std::int64_t position) const {
  Steps offsets = {};
  for (int axis = inner_; axis < size_; position /= axes_[axis++].count) {
    for (int role = 0; role < kMostOperands; ++role) {
      offsets[role] += position % axes_[axis].count * axes_[axis].steps[role];
    }
  }
  return offsets;
}

}  // namespace samebit::python
