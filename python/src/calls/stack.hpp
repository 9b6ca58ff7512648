// Fitting NumPy's any number of axes into the few that one call of the library takes.
#pragma once

#include <array>

#include "arrays/array.hpp"

namespace samebit::python {

/// The operands of a product.
enum Role { kA, kB, kOut, kBias, kC, kGate, kRoles };

/// Attention has the most.
inline constexpr int kMostOperands = 8;

/// Elements to step in each operand.
using Steps = std::array<std::int64_t, kMostOperands>;

struct Extent {
  std::int64_t count;
  Steps steps;
};

inline constexpr Extent kUnit = {1, {}};

/// The step along `array`'s axis that is `back` from its last, or 0 if it repeats along that one.
inline std::int64_t step_of(const Array& array, int back) {
  if (back >= array.shape.size() || array.shape.last(back) == 1) return 0;
  return array.step(array.shape.size() - 1 - back);
}

/// The axes along which an operation repeats: some inner ones for the library, and the rest to loop
/// on.
class Stack {
 public:
  /// Adds an axis that is inside the earlier ones, merging it with the last if every operand
  /// allows.
  void add(const Extent& axis);

  /// Makes the `count` longest axes the inner ones. Call it after the last add().
  void keep_inner(int count);

  [[nodiscard]] int inner_axes() const { return inner_; }

  /// Inner axis `index`, which has one item if there are not that many.
  [[nodiscard]] const Extent& inner(int index) const {
    return index >= 0 && index < inner_ ? axes_[index] : kUnit;
  }

  /// The number of positions along the outer axes, and the offsets at each.
  [[nodiscard]] std::int64_t positions() const;
  [[nodiscard]] Steps offsets(std::int64_t position) const;

 private:
  int size_ = 0;
  int inner_ = 0;
  std::array<Extent, kMostAxes> axes_;
};

}  // namespace samebit::python
