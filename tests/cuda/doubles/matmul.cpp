#include "cuda/doubles/matmul.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <numbers>
#include <vector>

#include "core/scalar.hpp"

namespace samebit::test::cuda {
namespace {

LtMatrix read_layout(cublasLtMatrixLayout_t layout) {
  LtMatrix matrix = {};
  const auto get = [&]<class T>(T& value, cublasLtMatrixLayoutAttribute_t name) {
    value = attribute<T>("cublasLtMatrixLayoutGetAttribute", layout, name);
  };
  get(matrix.type, CUBLASLT_MATRIX_LAYOUT_TYPE);
  get(matrix.order, CUBLASLT_MATRIX_LAYOUT_ORDER);
  get(matrix.rows, CUBLASLT_MATRIX_LAYOUT_ROWS);
  get(matrix.cols, CUBLASLT_MATRIX_LAYOUT_COLS);
  get(matrix.leading, CUBLASLT_MATRIX_LAYOUT_LD);
  get(matrix.count, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT);
  get(matrix.stride, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
  get(matrix.mode, CUBLASLT_MATRIX_LAYOUT_BATCH_MODE);
  return matrix;
}

DType dtype_of(const LtMatrix& matrix) {
  return matrix.type == CUDA_R_32F   ? DType::f32
         : matrix.type == CUDA_R_16F ? DType::f16
                                     : DType::bf16;
}

float rounded(float value, DType dtype) {
  if (dtype == DType::f32) return value;
  return dtype == DType::f16 ? widen(to_f16(value)) : widen(to_bf16(value));
}

/// The rows of a factor, one after another. TF32 keeps ten bits of each mantissa.
std::vector<float> gather(const Matrix& matrix, Index rows, Index depth, bool tf32) {
  std::vector<float> values(rows * depth);
  for (Index i = 0; i < rows * depth; ++i) {
    const float value = load(matrix, i / depth, i % depth);
    values[i] = tf32 ? Scalar::from_bits(Scalar::bits(value) & ~0x1FFFU) : value;
  }
  return values;
}

float activated(float x, std::uint32_t epilogue) {
  if (epilogue & CUBLASLT_EPILOGUE_RELU) return std::max(x, 0.0F);
  if (!(epilogue & CUBLASLT_EPILOGUE_GELU)) return x;
  const double inner = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
  return static_cast<float>(0.5 * x * (1 + std::tanh(inner)));
}

}  // namespace

LtMatmul::LtMatmul(cublasLtMatmulDesc_t operation,
                   const std::array<cublasLtMatrixLayout_t, 4>& layouts) {
  std::ranges::transform(layouts, matrices.begin(), read_layout);
  const auto get = [&]<class T>(T& value, cublasLtMatmulDescAttributes_t name) {
    value = attribute<T>("cublasLtMatmulDescGetAttribute", operation, name);
  };
  get(compute_type, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE);
  get(scale_type, CUBLASLT_MATMUL_DESC_SCALE_TYPE);
  get(pointer_mode, CUBLASLT_MATMUL_DESC_POINTER_MODE);
  get(transpose_a, CUBLASLT_MATMUL_DESC_TRANSA);
  get(transpose_b, CUBLASLT_MATMUL_DESC_TRANSB);
  get(epilogue, CUBLASLT_MATMUL_DESC_EPILOGUE);
  get(bias, CUBLASLT_MATMUL_DESC_BIAS_POINTER);
  get(bias_stride, CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE);
  get(bias_type, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE);
}

std::string LtMatmul::broken_rule() const {
  const auto& [a, b, c, d] = matrices;
  for (const LtMatrix& matrix : matrices) {
    if (matrix.type != CUDA_R_32F && matrix.type != CUDA_R_16F && matrix.type != CUDA_R_16BF)
      return "a type that the double lacks";
    if (matrix.order != CUBLASLT_ORDER_COL) return "an order that the double lacks";
    if (matrix.rows - 1 >= INT_MAX || matrix.cols - 1 >= INT_MAX || matrix.leading > INT_MAX)
      return "sizes are positive, and have 32 bits";
    const bool repeats = &matrix == &c && matrix.leading == 0;
    if (matrix.leading < static_cast<Index>(matrix.rows) && !repeats) return "columns overlap";
    if (matrix.count < 1 || matrix.count != d.count || matrix.mode != d.mode || matrix.stride < 0)
      return "the batches do not match";
  }
  if (a.type != b.type || c.type != d.type || (d.type != a.type && d.type != CUDA_R_32F))
    return "no such mix of types";
  if (compute_type != CUBLAS_COMPUTE_32F &&
      (compute_type != CUBLAS_COMPUTE_32F_FAST_TF32 || a.type != CUDA_R_32F)) {
    return "no such compute type for these factors";
  }
  if (scale_type != CUDA_R_32F || pointer_mode != CUBLASLT_POINTER_MODE_HOST)
    return "alpha and beta are floats on the host";
  if ((transpose_a ? a.cols : a.rows) != d.rows || (transpose_b ? b.rows : b.cols) != d.cols ||
      (transpose_a ? a.rows : a.cols) != (transpose_b ? b.cols : b.rows) || c.rows != d.rows ||
      c.cols != d.cols) {
    return "the shapes do not match";
  }
  const std::uint32_t activation = epilogue & ~CUBLASLT_EPILOGUE_BIAS;
  if (epilogue != CUBLASLT_EPILOGUE_DEFAULT && epilogue != CUBLASLT_EPILOGUE_BIAS &&
      activation != CUBLASLT_EPILOGUE_RELU && activation != CUBLASLT_EPILOGUE_GELU) {
    return "no such epilogue";
  }
  if (epilogue != CUBLASLT_EPILOGUE_DEFAULT && d.mode == CUBLASLT_BATCH_MODE_POINTER_ARRAY)
    return "pointer arrays take no epilogue";
  if ((epilogue & CUBLASLT_EPILOGUE_BIAS) && !bias) return "the bias has no pointer";
  if (bias_type != -1 && bias_type != static_cast<std::int32_t>(d.type))
    return "the bias has the output's type";
  return "";
}

cudaError_t LtMatmul::compute(const LtOperands& operands, int item, int device,
                              const std::array<std::uint32_t, 4>& alignments,
                              bool narrow_sums) const {
  std::array<Matrix, 4> found = {};
  for (int i = 0; i < 4; ++i) {
    if (i == 2 && operands.beta == 0) continue;
    const LtMatrix& matrix = matrices[i];
    const Index size = matrix.element_size();
    auto* first = static_cast<std::byte*>(const_cast<void*>(operands.data[i]));
    if (matrix.mode == CUBLASLT_BATCH_MODE_POINTER_ARRAY) {
      if (!reachable(first, matrix.count * sizeof(void*), device)) return cudaErrorIllegalAddress;
      first = read<std::byte*>(first + item * sizeof(void*));
    } else {
      first += item * matrix.stride * size;
    }
    if (!reachable(first, ((matrix.cols - 1) * matrix.leading + matrix.rows) * size, device))
      return cudaErrorIllegalAddress;
    if (reinterpret_cast<std::uintptr_t>(first) % alignments[i]) return cudaErrorMisalignedAddress;
    found[i] = {first, size, matrix.leading * size, dtype_of(matrix)};
  }
  const auto& [a, b, c, d] = found;
  const auto m = static_cast<Index>(matrices[3].rows);
  const auto n = static_cast<Index>(matrices[3].cols);
  const auto k = static_cast<Index>(transpose_a ? matrices[0].rows : matrices[0].cols);
  Matrix biases = {nullptr, d.row_stride, 0, d.dtype};
  if (epilogue & CUBLASLT_EPILOGUE_BIAS) {
    biases.data = static_cast<std::byte*>(const_cast<void*>(bias));
    biases.data += item * bias_stride * d.row_stride;
    if (!reachable(biases.data, m * d.row_stride, device)) return cudaErrorIllegalAddress;
  }

  const bool tf32 = compute_type == CUBLAS_COMPUTE_32F_FAST_TF32;
  const std::vector<float> left = gather(transpose_a ? transposed(a) : a, m, k, tf32);
  const std::vector<float> right = gather(transpose_b ? b : transposed(b), n, k, tf32);
  for (Index col = 0; col < n; ++col) {
    for (Index row = 0; row < m; ++row) {
      float sum = 0;
      for (Index i = 0; i < k; ++i) {
        sum += left[row * k + i] * right[col * k + i];
        if (narrow_sums) sum = rounded(sum, d.dtype);
      }
      sum *= operands.alpha;
      if (c.data) sum += operands.beta * load(c, row, col);
      if (biases.data) sum += load(biases, row, 0);
      store(d, row, col, activated(sum, epilogue));
    }
  }
  return cudaSuccess;
}

}  // namespace samebit::test::cuda
