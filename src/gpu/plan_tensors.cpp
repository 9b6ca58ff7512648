#include "gpu/plan_tensors.hpp"

#include <climits>
#include <optional>

#include "gpu/kernels/metal_tiles.hpp"

namespace samebit::gpu {
namespace {

using kernels::Run;

struct Product {
  DType a;
  Format b;
  Math math;
  const char* kernels[3];  ///< For each Run.
};

#define SAMEBIT_PRODUCT(name, a, b, math) \
  {DType::a,                              \
   Format::b,                             \
   Math::math,                            \
   {"tensor_" #name "_along_k", "tensor_" #name "_along_n", "tensor_" #name "_packed"}},
constexpr Product kProducts[] = {SAMEBIT_TENSOR_PRODUCTS(SAMEBIT_PRODUCT)};

/// Whether the matrix has rows of `length` neighbours, apart from each other, and near enough for a
/// tensor of a chunk of them to count its bytes in an int.
bool is_tensor(const Matrix& matrix, Index length) {
  const auto size = static_cast<Index>(size_of(matrix.dtype));
  return matrix.col_stride == size && matrix.row_stride / size >= length &&
         matrix.row_stride <= INT_MAX / kChunk;
}

std::optional<Run> run_of_b(const Problem& problem) {
  if (problem.weights) return Run::packed;
  if (is_tensor(transposed(problem.b.first), problem.k)) return Run::along_k;
  if (is_tensor(problem.b.first, problem.n)) return Run::along_n;
  return {};
}

}  // namespace

const char* tensor_kernel(const Problem& problem, Math math) {
  if (math == Math::exact && problem.k % kernels::kExactTensorStep != 0) return nullptr;
  const std::optional<Run> run = run_of_b(problem);
  if (!run || problem.a_rows || !is_tensor(problem.a.first, problem.k)) return nullptr;
  const Format b =
      problem.weights ? problem.weights->format->format : format_of(problem.b.first.dtype);
  for (const Product& product : kProducts) {
    if (product.a == problem.a.first.dtype && product.b == b && product.math == math) {
      return product.kernels[static_cast<int>(*run)];
    }
  }
  return nullptr;
}

}  // namespace samebit::gpu
