// The frequencies of rope, which every lane shares.
#pragma once

#include "ops/rows/ramp.hpp"
#include "ops/rows/rows.hpp"

namespace samebit {

// For both of these, the thread must be in the standard float mode.

Ramp ramp_of(const RowOperation& op);

struct Rotation {
  /// `powers(base, exponents, count)` replaces each exponent by that power, as Functions::pow does.
  template <class Powers>
  Rotation(const RowOperation& op, const Powers& powers) {
    for (Index i = 0; i < op.dims / 2; ++i)
      frequencies[i] = static_cast<float>(-2 * i) / static_cast<float>(op.dims);
    powers(op.rope->base, frequencies.data(), op.dims / 2);
    stretch(op);
  }

  std::array<float, kMostRotated / 2> frequencies;
  float amplitude;

 private:
  void stretch(const RowOperation& op);
};

}  // namespace samebit
