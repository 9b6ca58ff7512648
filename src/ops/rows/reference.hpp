#pragma once

#include "ops/rows/rows.hpp"

namespace samebit::reference {

/// Computes one row of one place in the batch.
void compute_row(const RowOperation& op, const BatchIndex& item, Index row);

}  // namespace samebit::reference

namespace samebit {

/// Adds the strands of a sum along a row together, in place.
inline float join_strands(std::array<float, kStrands>& strands) {
  for (int count = kStrands / 2; count > 0; count /= 2) {
    for (int i = 0; i < count; ++i) strands[i] += strands[i + count];
  }
  return strands[0];
}

/// What a norm multiplies by, given the sum of squares.
inline float norm_factor(float squares, const RowOperation& op) {
  return 1 / std::sqrt(squares / static_cast<float>(op.cols) + op.eps);
}

}  // namespace samebit
