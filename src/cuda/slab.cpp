#include "cuda/slab.hpp"

#include <algorithm>

#include "core/sizes.hpp"
#include "cuda/gemm.hpp"

namespace samebit::cuda {
namespace {

/// Unpacking moves each weight three times. With fewer rows than this, our own kernels, which read
/// it once, are the better guess.
constexpr Index kFewestRows = 128;
constexpr Index kSlabBytes = Index{64} << 20;
/// Slabs are whole panels, and keep the output's alignment.
constexpr Index kSlabUnit = 256;

/// Weights are unpacked to the input's type.
Index row_size(const Problem& problem) {
  return problem.k * static_cast<Index>(size_of(problem.a.first.dtype));
}

}  // namespace

bool Slab::unpacks(const Problem& whole) {
  if (!whole.weights || !whole.weights->format->dtype) return false;
  if (whole.m < kFewestRows || whole.a_rows || whole.d_rows) return false;
  const DType input = whole.a.first.dtype;
  const bool lossless = input == DType::f32 || input == whole.weights->format->dtype;
  return lossless && gemm_takes(input, input, whole.d.first.dtype) &&
         row_size(whole) <= kSlabBytes / kSlabUnit;
}

Slab::Slab(const Problem& whole, Index first_col) : problem_(whole) {
  problem_.shares_input = false;
  if (!unpacks(whole)) return;
  problem_.n = std::min(whole.n - first_col, kSlabBytes / row_size(whole) / kSlabUnit * kSlabUnit);
  for (Matrices* operand : {&problem_.d, &problem_.bias, &problem_.c, &problem_.gate}) {
    if (operand->first.data) operand->first = from(operand->first, 0, first_col);
  }
  weights_ = *whole.weights;
  problem_.b.first.data += first_col / kPanel * weights_.stride;
  weights_.n = problem_.n;
  problem_.weights = &weights_;
}

Index Slab::unpacked_bytes() const { return round_up(problem_.n, kPanel) * row_size(problem_); }

// Each panel is a plain matrix, so both the reads and the writes run along n.
Cast Slab::unpacking(std::byte* room) const {
  const DType dtype = *weights_.format->dtype;
  const auto size = static_cast<Index>(size_of(dtype));
  Cast cast = {problem_.k, kPanel,           {1, 1, ceil_div(problem_.n, kPanel)},
               problem_.b, unpacked(room).b, ""};
  cast.from.first = {problem_.b.first.data, kPanel * size, size, dtype};
  cast.from.batch[2] = weights_.stride;
  cast.to.batch[2] = kPanel * cast.to.first.col_stride;
  return cast;
}

Problem Slab::unpacked(std::byte* room) const {
  const DType dtype = problem_.a.first.dtype;
  const auto size = static_cast<Index>(size_of(dtype));
  Problem product = problem_;
  product.weights = nullptr;
  product.b = {};
  product.b.first = {room, round_up(problem_.n, kPanel) * size, size, dtype};
  product.b.high = unpacked_bytes();
  product.b.used = true;
  return product;
}

}  // namespace samebit::cuda
