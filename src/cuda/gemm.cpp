#include "cuda/gemm.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

namespace samebit::cuda {
namespace {

/// Its sizes are 64-bit, but the header warns that most kernels take no more than this.
constexpr Index kLongest = std::numeric_limits<std::int32_t>::max();
/// Its kernels put the batch on an axis of the grid that ends here.
constexpr Index kMostMatrices = 65535;
/// Past this many calls, our own kernels' single launch is the better guess.
constexpr Index kMostCalls = 64;

Index element_size(const Matrices& operand) {
  return static_cast<Index>(size_of(operand.first.dtype));
}

std::array<Matrices*, 5> operands(Problem& problem) {
  return {&problem.a, &problem.b, &problem.c, &problem.d, &problem.bias};
}

/// Joins the axes that follow on in every operand, and puts the longest last.
void gather_batch(Problem& problem) {
  BatchIndex& counts = problem.batch;
  for (int pass = 0; pass < 2; ++pass) {
    for (int inner = 0; inner < 3; ++inner) {
      for (int outer = 0; outer < 3; ++outer) {
        const auto follows = [&](const Matrices* operand) {
          return operand->batch[outer] == operand->batch[inner] * counts[inner];
        };
        if (inner == outer || counts[inner] == 1 || counts[outer] == 1) continue;
        if (!std::ranges::all_of(operands(problem), follows)) continue;
        counts[inner] *= std::exchange(counts[outer], 1);
        for (Matrices* operand : operands(problem)) operand->batch[outer] = 0;
      }
    }
  }
  const auto longest = std::ranges::max_element(counts) - counts.begin();
  std::swap(counts[longest], counts[2]);
  for (Matrices* operand : operands(problem)) std::swap(operand->batch[longest], operand->batch[2]);
}

/// dᵀ = bᵀ · aᵀ
Problem flipped(Problem problem) {
  for (Matrices* operand : operands(problem)) operand->first = transposed(operand->first);
  std::swap(problem.a, problem.b);
  std::swap(problem.m, problem.n);
  return problem;
}

std::uint32_t alignment(const Matrices& operand, Index leading) {
  // Where the entries of a pointer array point is known only on the device.
  if (operand.indirect) return element_size(operand);
  const auto& [first, second, third] = operand.batch;
  const std::uint64_t offsets = reinterpret_cast<std::uintptr_t>(operand.first.data) | first |
                                second | third | leading * element_size(operand) | 256;
  return 1U << std::countr_zero(offsets);
}

/// The operand as a column-major matrix, if it is one. With `may_repeat`, one column may be all.
std::optional<GemmLayout> layout_of(const Matrices& operand, Index rows, Index cols,
                                    bool may_repeat = false) {
  const Index size = element_size(operand);
  const Index leading = cols == 1 ? rows : operand.first.col_stride / size;
  if (rows > 1 && operand.first.row_stride != size) return std::nullopt;
  if (leading > kLongest || (leading < rows && !(may_repeat && leading == 0))) return std::nullopt;
  if (operand.indirect ? operand.batch[2] != sizeof(void*) : operand.batch[2] < 0)
    return std::nullopt;
  const Index stride = operand.indirect ? 0 : operand.batch[2] / size;
  return GemmLayout{operand.first.dtype, rows, cols, leading, stride, alignment(operand, leading)};
}

/// A factor may be stored as its transpose. A single row is best taken so, as one long column.
std::optional<GemmLayout> factor_of(Matrices operand, Index rows, Index cols, bool& transpose) {
  const auto plain = layout_of(operand, rows, cols);
  operand.first = transposed(operand.first);
  const auto other = layout_of(operand, cols, rows);
  transpose = other && (!plain || rows == 1);
  return transpose ? other : plain;
}

std::optional<cublasLtEpilogue_t> epilogue_of(Activation activation, bool bias) {
  switch (activation) {
    case Activation::none:
      return bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
    case Activation::relu:
      return bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
    case Activation::gelu_tanh:
      return bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
    case Activation::gelu:
    case Activation::silu:
      break;
  }
  return std::nullopt;
}

/// Its bias is a packed vector of the output's type, with one element for each row.
bool takes_bias(const Problem& problem) {
  const Matrices& bias = problem.bias;
  return !bias.indirect && bias.first.dtype == problem.d.first.dtype &&
         (problem.m == 1 || bias.first.row_stride == element_size(bias)) &&
         (problem.n == 1 || bias.first.col_stride == 0) && bias.batch[2] >= 0;
}

/// The problem as it stands, whose output must be column-major.
std::optional<Gemm> as_it_stands(const Problem& problem) {
  GemmShape shape = {};
  const auto a = factor_of(problem.a, problem.m, problem.k, shape.transpose_a);
  const auto b = factor_of(problem.b, problem.k, problem.n, shape.transpose_b);
  const auto c = layout_of(problem.c, problem.m, problem.n, true);
  const auto d = layout_of(problem.d, problem.m, problem.n);
  const auto epilogue = epilogue_of(problem.activation, problem.bias.used);
  if (!a || !b || !c || !d || !epilogue || c->dtype != d->dtype) return std::nullopt;
  // The library refuses that pair.
  if (problem.d.indirect && *epilogue != CUBLASLT_EPILOGUE_DEFAULT) return std::nullopt;
  shape.a = *a;
  shape.b = *b;
  shape.c = *c;
  shape.d = *d;
  shape.c_apart = problem.c.first.data != problem.d.first.data;
  shape.indirect = problem.d.indirect;
  shape.count = static_cast<std::int32_t>(problem.batch[2]);
  shape.epilogue = *epilogue;
  if (problem.bias.used) {
    if (!takes_bias(problem)) return std::nullopt;
    shape.bias_stride = problem.bias.batch[2] / element_size(problem.bias);
    shape.d.alignment = std::min(shape.d.alignment, alignment(problem.bias, 0));
  }
  return Gemm{shape, problem};
}

}  // namespace

bool gemm_takes(DType a, DType b, DType d) { return a == b && (d == a || d == DType::f32); }

std::optional<Gemm> as_gemm(const Problem& problem) {
  if (problem.weights || problem.a_rows || problem.d_rows || problem.gate.used || problem.k == 0 ||
      std::max({problem.m, problem.n, problem.k}) > kLongest ||
      !gemm_takes(problem.a.first.dtype, problem.b.first.dtype, problem.d.first.dtype)) {
    return std::nullopt;
  }
  Problem plain = problem;
  if (!plain.bias.used) plain.bias = {};
  if (!plain.c.used) {
    plain.c = plain.d;
    plain.beta = 0;
  }
  gather_batch(plain);
  if (plain.batch[2] > kMostMatrices || plain.batch[0] * plain.batch[1] > kMostCalls)
    return std::nullopt;
  // NVIDIA shows pointer arrays only for all four matrices at once, and for a real batch.
  const int arrays = plain.a.indirect + plain.b.indirect + plain.c.indirect + plain.d.indirect;
  if (arrays != 0 && (arrays != 4 || plain.batch[2] == 1)) return std::nullopt;

  // An output of one row or column is column-major either way, but its bias may suit only one.
  if (plain.m == 1) plain = flipped(plain);
  const std::optional<Gemm> gemm = as_it_stands(plain);
  return gemm ? gemm : as_it_stands(flipped(plain));
}

}  // namespace samebit::cuda
