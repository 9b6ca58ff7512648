// Packed weights are panels of 16 columns, far too narrow for cuBLASLt's tiles. With many rows it
// pays to unpack float weights into scratch, a slab of columns at a time, and multiply that.
#pragma once

#include "ops/cast/cast.hpp"
#include "ops/matmul/problem.hpp"

namespace samebit::cuda {

/// Some columns of a problem. One whose weights are not to be unpacked is a single slab.
class Slab {
 public:
  /// Whether its weights are to be unpacked. This depends on sizes and types alone.
  static bool unpacks(const Problem& whole);

  /// `first_col` is 0, or where the slab before it ends.
  Slab(const Problem& whole, Index first_col);
  Slab(const Slab&) = delete;
  Slab& operator=(const Slab&) = delete;

  /// As our own kernels take it.
  [[nodiscard]] const Problem& problem() const { return problem_; }

  /// These three are for a problem that unpacks.
  [[nodiscard]] Index unpacked_bytes() const;
  /// The cast that puts the weights at `room`.
  [[nodiscard]] Cast unpacking(std::byte* room) const;
  /// The product with the matrix there.
  [[nodiscard]] Problem unpacked(std::byte* room) const;

 private:
  Problem problem_;
  WeightMatrix weights_ = {};
};

}  // namespace samebit::cuda
