#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cuda/backend.hpp"
#include "cuda/cublaslt.hpp"
#include "cuda/launcher.hpp"

namespace samebit::cuda {

/// Both lanes on one device: who computes what. The public members are as in gpu/backend.hpp.
class Lanes {
 public:
  Lanes(const Context& context, const cudaDeviceProp& properties);

  std::string why_unavailable(int lane);
  [[nodiscard]] Index scratch_size(gpu::Method method, std::span<const Problem> problems) const;

  /// For these two, the context must be current.
  int multiply(gpu::Method method, std::span<const Problem> problems, std::span<std::byte> scratch,
               cudaStream_t stream);
  void launch(std::span<const gpu::Launch> launches, cudaStream_t stream);

 private:
  /// Our kernels' launches, and then perhaps cuBLASLt for some columns of a problem.
  struct Step {
    std::vector<gpu::Launch> launches;
    std::optional<Gemm> gemm = {};
    cublasLtMatmulAlgo_t algorithm = {};
    const Problem* whole = nullptr;
    Index first_col = 0;
  };

  [[nodiscard]] std::vector<gpu::Launch> plan_alone(Problem problem,
                                                    std::span<std::byte> scratch) const;
  /// Nothing, unless cuBLASLt takes all of the problem.
  std::vector<Step> plan_gemms(const Problem& problem, std::span<std::byte> scratch);
  std::vector<Step> plan(gpu::Method method, std::span<const Problem> problems,
                         std::span<std::byte> scratch);
  /// Returns how many problems cuBLASLt took.
  int run(const std::vector<Step>& steps, std::span<std::byte> scratch, cudaStream_t stream);

  const Context& context_;
  Launcher launcher_;
  Index workspace_size_;
  std::optional<CublasLt> cublaslt_;  ///< Once its lane has been asked about.
};

}  // namespace samebit::cuda
