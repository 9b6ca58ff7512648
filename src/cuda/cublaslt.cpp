#include "cuda/cublaslt.hpp"

#include <mutex>

#include "core/fail.hpp"
#include "platform/shared_library.hpp"

namespace samebit::cuda {

// The functions that end in _internal are what the header's inline ones, which fill a descriptor
// in the caller's memory, come down to.
struct CublasLtLibrary {
  const std::string name = "libcublasLt.so." + std::to_string(CUBLAS_VER_MAJOR);
  const SharedLibrary file{name.c_str()};
  SAMEBIT_IMPORT(create, cublasLtCreate);
  SAMEBIT_IMPORT(status_name, cublasLtGetStatusName);
  SAMEBIT_IMPORT(init_operation, cublasLtMatmulDescInit_internal);
  SAMEBIT_IMPORT(set_operation, cublasLtMatmulDescSetAttribute);
  SAMEBIT_IMPORT(init_layout, cublasLtMatrixLayoutInit_internal);
  SAMEBIT_IMPORT(set_layout, cublasLtMatrixLayoutSetAttribute);
  SAMEBIT_IMPORT(init_preference, cublasLtMatmulPreferenceInit_internal);
  SAMEBIT_IMPORT(set_preference, cublasLtMatmulPreferenceSetAttribute);
  SAMEBIT_IMPORT(heuristic, cublasLtMatmulAlgoGetHeuristic);
  SAMEBIT_IMPORT(matmul, cublasLtMatmul);
};

namespace {

/// A device's handle is never destroyed. That would wait for the whole device, and at exit the
/// library's own statics may be gone by then.
cublasLtHandle_t handle_of(const CublasLtLibrary& library, const Context& context) {
  struct Handles {
    std::mutex mutex;
    std::map<int, cublasLtHandle_t> by_device;
  };
  static Handles& all = *new Handles;
  const std::lock_guard lock(all.mutex);
  cublasLtHandle_t& handle = all.by_device[context.index];
  if (handle) return handle;
  cublasLtHandle_t made = nullptr;
  const cublasStatus_t status = library.create(&made);
  if (status == CUBLAS_STATUS_SUCCESS) return handle = made;
  fail(status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorCode::out_of_memory : ErrorCode::unavailable,
       "cuBLASLt cannot start on ", context.name, ": ", library.status_name(status));
}

cudaDataType type_of(DType dtype) {
  return dtype == DType::f32 ? CUDA_R_32F : dtype == DType::f16 ? CUDA_R_16F : CUDA_R_16BF;
}

/// The descriptors of one shape. Each attribute is given the type that the header states.
class Descriptors {
 public:
  Descriptors(const CublasLtLibrary& library, const GemmShape& shape) : library_(library) {
    const auto compute =
        shape.a.dtype == DType::f32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    note(library.init_operation(&operation, sizeof operation, compute, CUDA_R_32F));
    set<std::int32_t>(CUBLASLT_MATMUL_DESC_TRANSA, shape.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N);
    set<std::int32_t>(CUBLASLT_MATMUL_DESC_TRANSB, shape.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N);
    set<std::uint32_t>(CUBLASLT_MATMUL_DESC_EPILOGUE, shape.epilogue);
    set<std::int64_t>(CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE, shape.bias_stride);
    describe(a, shape.a, shape);
    describe(b, shape.b, shape);
    describe(c, shape.c, shape);
    describe(d, shape.d, shape);
  }

  void set_bias(const void* bias) { set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias); }

  cublasLtMatmulPreferenceOpaque_t preference(const GemmShape& shape, std::uint64_t workspace) {
    cublasLtMatmulPreferenceOpaque_t made = {};
    note(library_.init_preference(&made, sizeof made));
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      note(library_.set_preference(&made, attribute, &value, sizeof value));
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, shape.a.alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, shape.b.alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, shape.c.alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, shape.d.alignment);
    // The other schemes add the parts of a split k in the output's type.
    if (shape.d.dtype != DType::f32) {
      prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
             std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    }
    return made;
  }

  cublasLtMatmulDescOpaque_t operation = {};
  cublasLtMatrixLayoutOpaque_t a = {}, b = {}, c = {}, d = {};
  bool accepted = true;  ///< Whether the library has taken everything so far.

 private:
  void note(cublasStatus_t status) { accepted &= status == CUBLAS_STATUS_SUCCESS; }

  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) {
    note(library_.set_operation(&operation, attribute, &value, sizeof value));
  }

  void describe(cublasLtMatrixLayoutOpaque_t& made, const GemmLayout& layout,
                const GemmShape& shape) {
    note(library_.init_layout(&made, sizeof made, type_of(layout.dtype), layout.rows, layout.cols,
                              layout.leading));
    if (shape.count == 1) return;
    const auto give = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
      note(library_.set_layout(&made, attribute, &value, sizeof value));
    };
    give(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, shape.count);
    if (shape.indirect) {
      give(CUBLASLT_MATRIX_LAYOUT_BATCH_MODE, std::uint32_t{CUBLASLT_BATCH_MODE_POINTER_ARRAY});
    } else {
      give(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, layout.batch_stride);
    }
  }

  const CublasLtLibrary& library_;
};

}  // namespace

CublasLt::CublasLt(const Context& context, Index workspace_size)
    : context_(context),
      library_(std::make_unique<CublasLtLibrary>()),
      handle_(handle_of(*library_, context)),
      workspace_size_(workspace_size) {}

CublasLt::~CublasLt() = default;

std::optional<cublasLtMatmulAlgo_t> CublasLt::choose(const Gemm& gemm) {
  if (const auto known = algorithms_.find(gemm.shape); known != algorithms_.end())
    return known->second;
  Descriptors them(*library_, gemm.shape);
  them.set_bias(gemm.problem.bias.first.data);
  auto preference = them.preference(gemm.shape, workspace_size_);
  cublasLtMatmulHeuristicResult_t best = {};
  int found = 0;
  const cublasStatus_t status =
      them.accepted ? library_->heuristic(handle_, &them.operation, &them.a, &them.b, &them.c,
                                          &them.d, &preference, 1, &best, &found)
                    : CUBLAS_STATUS_NOT_SUPPORTED;
  if (status == CUBLAS_STATUS_ALLOC_FAILED) return std::nullopt;  // Next time may be better.
  std::optional<cublasLtMatmulAlgo_t> algorithm;
  if (status == CUBLAS_STATUS_SUCCESS && found > 0 && best.state == CUBLAS_STATUS_SUCCESS)
    algorithm = best.algo;
  // A growing sequence brings new shapes for ever. Those still in use are soon found again.
  if (algorithms_.size() == kMostShapes) algorithms_.clear();
  return algorithms_[gemm.shape] = algorithm;
}

bool CublasLt::run(const Gemm& gemm, const cublasLtMatmulAlgo_t& algorithm, std::byte* workspace,
                   cudaStream_t stream) {
  const Problem& problem = gemm.problem;
  Descriptors them(*library_, gemm.shape);
  for (Index call = 0; call < problem.batch[0] * problem.batch[1]; ++call) {
    const auto at = [&](const Matrices& operand) {
      return operand.first.data + call / problem.batch[1] * operand.batch[0] +
             call % problem.batch[1] * operand.batch[1];
    };
    if (problem.bias.used) them.set_bias(at(problem.bias));
    const cublasStatus_t status = library_->matmul(
        handle_, &them.operation, &problem.alpha, at(problem.a), &them.a, at(problem.b), &them.b,
        &problem.beta, at(problem.c), gemm.shape.c_apart ? &them.c : &them.d, at(problem.d),
        &them.d, &algorithm, workspace, workspace_size_, stream);
    if (status == CUBLAS_STATUS_SUCCESS) continue;
    const bool declined = status == CUBLAS_STATUS_NOT_SUPPORTED ||
                          status == CUBLAS_STATUS_INVALID_VALUE ||
                          status == CUBLAS_STATUS_ARCH_MISMATCH;
    if (call > 0 || !(declined || status == CUBLAS_STATUS_ALLOC_FAILED)) {
      fail(ErrorCode::device, context_.name,
           " has faulted, as cublasLtMatmul reports: ", library_->status_name(status));
    }
    const auto known = algorithms_.find(gemm.shape);
    if (declined && known != algorithms_.end()) known->second.reset();
    return false;
  }
  return true;
}

}  // namespace samebit::cuda
