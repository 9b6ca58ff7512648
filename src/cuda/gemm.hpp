// A problem in cuBLASLt's terms, in which matrices are column-major. No library is called here.
#pragma once

#include <cublasLt.h>

#include <array>
#include <compare>
#include <cstdint>
#include <optional>

#include "ops/matmul/problem.hpp"

namespace samebit::cuda {

/// A matrix as it is stored, in elements.
struct GemmLayout {
  DType dtype;
  Index rows;
  Index cols;
  Index leading;
  Index batch_stride;
  std::uint32_t alignment;  ///< Bytes, of every column of every matrix, up to 256.

  auto operator<=>(const GemmLayout&) const = default;
};

/// All that the choice of an algorithm depends on.
struct GemmShape {
  GemmLayout a;
  GemmLayout b;
  GemmLayout c;  ///< That of `d` if there is no c.
  GemmLayout d;  ///< Its alignment is the bias's too.
  bool transpose_a;
  bool transpose_b;
  bool c_apart;   ///< From d.
  bool indirect;  ///< All four are arrays of pointers.
  std::int32_t count;
  cublasLtEpilogue_t epilogue;
  Index bias_stride;

  auto operator<=>(const GemmShape&) const = default;
};

/// One call of cublasLtMatmul for each place along the first two axes of the problem's batch.
struct Gemm {
  GemmShape shape;
  Problem problem;  ///< The same work as the original. Its `c` is `d` if beta is 0.
};

/// Whether cuBLASLt multiplies factors of these types into this output, with f32 sums.
bool gemm_takes(DType a, DType b, DType d);

/// Nothing if cuBLASLt has no way to say the same.
std::optional<Gemm> as_gemm(const Problem& problem);

}  // namespace samebit::cuda
