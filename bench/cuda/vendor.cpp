#include "cuda/vendor.hpp"

#include <cublas_v2.h>

#include <stdexcept>
#include <string>

namespace samebit::bench {
namespace {

constexpr std::uint64_t kWorkspaceBytes = 32 << 20;
constexpr float kOne = 1;
constexpr float kZero = 0;

/// A row-major matrix is its transpose in column-major order.
auto layout_of(const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  const auto type = dtype == DType::f32   ? CUDA_R_32F
                    : dtype == DType::f16 ? CUDA_R_16F
                                          : CUDA_R_16BF;
  return own(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy, type, tensor.cols(),
             tensor.rows(), tensor.cols());
}

}  // namespace

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(std::string("cuBLAS: ") + cublasLtGetStatusName(status));
}

Call sgemm(const Stream& stream, const Tensor& x, const Tensor& w, const Tensor& y) {
  const auto m = static_cast<int>(x.rows());
  const auto n = static_cast<int>(w.rows());
  const auto k = static_cast<int>(x.cols());
  const auto blas = own(cublasCreate, cublasDestroy);
  check(cublasSetStream(blas.get(), stream.get()));
  return [=] {
    check(cublasSgemm(blas.get(), CUBLAS_OP_T, CUBLAS_OP_N, n, m, k, &kOne,
                      static_cast<float*>(w.data()), k, static_cast<float*>(x.data()), k, &kZero,
                      static_cast<float*>(y.data()), n));
  };
}

Call lt_matmul(const Stream& stream, const Tensor& x, const Tensor& w, const Tensor& y) {
  const auto lt = own(cublasLtCreate, cublasLtDestroy);
  const auto workspace = own(cudaMalloc, cudaFree, kWorkspaceBytes);
  const bool f32 = x.dtype() == DType::f32;
  const auto operation = own(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy,
                             f32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F);
  const std::int32_t transposed = CUBLAS_OP_T;
  check(cublasLtMatmulDescSetAttribute(operation.get(), CUBLASLT_MATMUL_DESC_TRANSA, &transposed,
                                       sizeof transposed));
  const auto a = layout_of(w);
  const auto b = layout_of(x);
  const auto d = layout_of(y);
  const auto preference = own(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy);
  check(cublasLtMatmulPreferenceSetAttribute(preference.get(),
                                             CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                             &kWorkspaceBytes, sizeof kWorkspaceBytes));
  cublasLtMatmulHeuristicResult_t best = {};
  int found = 0;
  const cublasStatus_t status =
      cublasLtMatmulAlgoGetHeuristic(lt.get(), operation.get(), a.get(), b.get(), d.get(), d.get(),
                                     preference.get(), 1, &best, &found);
  if (status != CUBLAS_STATUS_SUCCESS || found == 0) return {};
  return [=, on = stream.get()] {
    check(cublasLtMatmul(lt.get(), operation.get(), &kOne, w.data(), a.get(), x.data(), b.get(),
                         &kZero, y.data(), d.get(), y.data(), d.get(), &best.algo, workspace.get(),
                         kWorkspaceBytes, on));
  };
}

}  // namespace samebit::bench
