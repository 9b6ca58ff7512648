#include "cuda/slab.hpp"

#include <algorithm>

#include "cuda/gemm.hpp"

namespace samebit::cuda {
namespace {

/// Unpacking moves each weight three times. By data sheets, that takes as long as our own kernel
/// needs for 50 to 100 rows.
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

Index Slab::unpacked_bytes() const { return problem_.n * row_size(problem_); }

Dequantize Slab::unpacking(std::byte* room) const {
  Matrices out = unpacked(room).b;
  out.first = transposed(out.first);
  return {&weights_, problem_.b, problem_.n, {}, out, ""};
}

Problem Slab::unpacked(std::byte* room) const {
  const DType dtype = problem_.a.first.dtype;
  Problem product = problem_;
  product.weights = nullptr;
  product.b = {};
  product.b.first = {room, static_cast<Index>(size_of(dtype)), row_size(problem_), dtype};
  product.b.high = unpacked_bytes();
  product.b.used = true;
  return product;
}

}  // namespace samebit::cuda
