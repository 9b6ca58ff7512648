// The constants and structs of the C interface. Include samebit/samebit.h.
//
// A struct starts with a header that its init function fills in, as in
// `samebit_epilogue_init(&epilogue, sizeof epilogue)`, and is refused without it. Later versions
// only add fields at the end, whose default is 0. No call keeps a pointer to a struct.
#ifndef SAMEBIT_C_TYPES_H
#define SAMEBIT_C_TYPES_H

#include <stddef.h>
#include <stdint.h>

/// Treat any value but SAMEBIT_OK as a failure: later versions may add some.
typedef int32_t samebit_status;
enum {
  SAMEBIT_OK = 0,
  SAMEBIT_ERROR_INVALID_ARGUMENT = 1,  ///< Shapes, pointers, sizes or names that cannot be right.
  SAMEBIT_ERROR_UNSUPPORTED = 2,       ///< A well-formed request that the library does not offer.
  SAMEBIT_ERROR_UNAVAILABLE = 3,       ///< A device or lane that this machine or build lacks.
  SAMEBIT_ERROR_OUT_OF_MEMORY = 4,
  SAMEBIT_ERROR_IO = 5,  ///< A file that cannot be read, written or understood.
  /// A GPU has faulted. What its unfinished work wrote is unspecified, and so every later call on
  /// that runtime returns this again.
  SAMEBIT_ERROR_DEVICE = 6,
  SAMEBIT_ERROR_EXECUTOR = 100,  ///< The caller's executor failed. Outputs are unspecified.
  SAMEBIT_ERROR_INTERNAL = 101   ///< A fault in the library. Outputs are unspecified.
};

typedef int32_t samebit_dtype;
enum { SAMEBIT_DTYPE_F32 = 0, SAMEBIT_DTYPE_F16 = 1, SAMEBIT_DTYPE_BF16 = 2 };

/// How weights are stored. From q8_0 on, these are GGUF's block formats.
typedef int32_t samebit_format;
enum {
  SAMEBIT_FORMAT_NONE = -1,
  SAMEBIT_FORMAT_F32 = 0,
  SAMEBIT_FORMAT_F16 = 1,
  SAMEBIT_FORMAT_BF16 = 2,
  SAMEBIT_FORMAT_I8 = 3,  ///< int8 codes with one f32 scale for each row.
  SAMEBIT_FORMAT_Q8_0 = 4,
  SAMEBIT_FORMAT_Q4_0 = 5,
  SAMEBIT_FORMAT_Q4_1 = 6,
  SAMEBIT_FORMAT_Q5_0 = 7,
  SAMEBIT_FORMAT_Q5_1 = 8,
  SAMEBIT_FORMAT_Q4_K = 9,
  SAMEBIT_FORMAT_Q5_K = 10,
  SAMEBIT_FORMAT_Q6_K = 11,
  SAMEBIT_FORMAT_IQ4_NL = 12,
  SAMEBIT_FORMAT_IQ4_XS = 13,
  SAMEBIT_FORMAT_MXFP4 = 14,
  SAMEBIT_FORMAT_Q3_K = 15,
  SAMEBIT_FORMAT_Q2_K = 16,
  SAMEBIT_FORMAT_IQ3_S = 17,
  SAMEBIT_FORMAT_IQ3_XXS = 18,
  SAMEBIT_FORMAT_IQ2_XXS = 19,
  SAMEBIT_FORMAT_IQ2_XS = 20,
  SAMEBIT_FORMAT_IQ2_S = 21,
  SAMEBIT_FORMAT_IQ1_S = 22,
  SAMEBIT_FORMAT_IQ1_M = 23,
  SAMEBIT_FORMAT_TQ1_0 = 24,
  SAMEBIT_FORMAT_TQ2_0 = 25,
  SAMEBIT_FORMAT_Q1_0 = 26,
  SAMEBIT_FORMAT_Q2_0 = 27,
  SAMEBIT_FORMAT_NVFP4 = 28,
  SAMEBIT_FORMAT_F8_E4M3 = 29
};

typedef int32_t samebit_activation;
enum {
  SAMEBIT_ACTIVATION_NONE = 0,
  SAMEBIT_ACTIVATION_RELU = 1,
  SAMEBIT_ACTIVATION_GELU = 2,
  SAMEBIT_ACTIVATION_GELU_TANH = 3,
  SAMEBIT_ACTIVATION_SILU = 4
};

typedef int32_t samebit_math;
enum {
  SAMEBIT_MATH_DEFAULT = -1,  ///< For a call, its runtime's. For a runtime, exact.
  SAMEBIT_MATH_EXACT = 0,     ///< The same bits everywhere.
  SAMEBIT_MATH_FAST = 1       ///< Lets a device round differently. CPU lanes stay exact.
};

/// Which interface a handle belongs to.
typedef int32_t samebit_device_kind;
enum { SAMEBIT_DEVICE_CPU = 0, SAMEBIT_DEVICE_CUDA = 1, SAMEBIT_DEVICE_METAL = 2 };

/// In place of a list's length, says that there is no list. A length of 0 is an empty one.
enum { SAMEBIT_NO_LIST = -1 };

/// A device with its threads and working memory. Many threads may use it at once.
typedef struct samebit_runtime samebit_runtime;

/// An immutable `[n, k]` matrix, for any runtime of its device. A GPU also takes the CPU's weights,
/// which it copies in each call.
typedef struct samebit_weights samebit_weights;

/// A row-major matrix in a device's memory, for any runtime of that device.
typedef struct samebit_tensor samebit_tensor;

/// The size that the caller compiled with, and the struct's type. Only init functions write it.
typedef struct samebit_header {
  uint32_t size;
  uint32_t tag;
} samebit_header;

/// A borrowed matrix, or a batch of them. Element (i, j) is at
/// `data + i * row_stride + j * col_stride`: strides count elements, and may be negative.
typedef struct samebit_view {
  samebit_header header;
  /// Aligned to its element. It is written through if the view is an output.
  const void* data;
  samebit_dtype dtype;
  int64_t rows;
  int64_t cols;
  int64_t row_stride;
  int64_t col_stride;  ///< 1 by default.
  /// Three axes, matched between operands by position. Counts are 1 by default. An input whose
  /// count is 1, or whose stride is 0, serves every output along that axis.
  int64_t batch_count[3];
  int64_t batch_stride[3];
  /// If set, each matrix starts at an entry of this array: `data` is ignored, and the batch's
  /// strides count entries.
  const void* const* pointers;
  /// Null for the host's memory. Otherwise the view must lie in this tensor. With `pointers`, it
  /// says that the matrices are on the tensor's device, and the array is either in the tensor or in
  /// the host's memory.
  const samebit_tensor* tensor;
} samebit_view;

/// What is done to each sum: `activation(alpha * sum + bias + beta * c) * gate`.
/// `c`, `bias` and `gate` are optional. They have the output's shape, or 1 along any axis to
/// repeat over it. `c` and `gate` may be the output itself.
typedef struct samebit_epilogue {
  samebit_header header;
  /// 1 by default. With 0, the two factors are not read.
  float alpha;
  /// Until it is set, it holds a NaN that means 1 with a `c`. With 0, `c` is not read.
  float beta;
  samebit_activation activation;
  const samebit_view* c;
  const samebit_view* bias;
  const samebit_view* gate;
} samebit_epilogue;

/// One member of a group of products, each with sizes of its own: `d = a · b`.
typedef struct samebit_product {
  samebit_header header;
  const samebit_view* a;
  const samebit_view* b;
  const samebit_view* d;
  const samebit_epilogue* epilogue;  ///< Optional.
} samebit_product;

/// One of several weights over one input `x`: `y = x · weightsᵀ`.
typedef struct samebit_projection {
  samebit_header header;
  const samebit_weights* weights;
  const samebit_view* y;
  const samebit_epilogue* epilogue;  ///< Optional.
  /// Makes this an expert, which takes only these rows of `x`. They may repeat, or be none.
  const int64_t* x_rows;
  int64_t x_row_count;  ///< SAMEBIT_NO_LIST by default.
  /// Sends result row i to row `y_rows[i]` of `y`, where `bias`, `c` and `gate` are read too.
  /// No row may be written twice in a call.
  const int64_t* y_rows;
  int64_t y_row_count;  ///< SAMEBIT_NO_LIST by default.
} samebit_projection;

/// The work of one parallel step. It never fails, allocates or waits for another task.
typedef void (*samebit_task_body)(void* body_context, int64_t task, int worker);

/// Runs the library's work on the caller's threads, in place of the library's pool.
typedef struct samebit_executor {
  samebit_header header;
  /// The most tasks that `run` has in progress at once: 1 to 1,024.
  int32_t max_workers;
  /// Calls `body(body_context, task, worker)` once for each task in [0, tasks), in any order, and
  /// returns 0 when all have returned. Tasks in progress together have different workers in
  /// [0, max_workers). To fail the call, it returns another value once no task is in progress.
  int (*run)(void* context, int64_t tasks, samebit_task_body body, void* body_context);
  void* context;
} samebit_executor;

typedef struct samebit_runtime_options {
  samebit_header header;
  /// "cpu", "cuda", "metal", or one of several as in "cuda:1". Null means the device of `lane`, or
  /// else the CPU. "auto" is the device of `lane`, or else the first GPU that passes its self-test,
  /// or else the CPU.
  const char* device;
  /// Null means $SAMEBIT_LANE if it is this device's, or else the fastest lane for the math.
  const char* lane;
  /// Up to 1,024, the caller included. 0 means $SAMEBIT_NUM_THREADS, or else $OMP_NUM_THREADS, or
  /// else one for each usable core.
  int32_t threads;
  samebit_math math;
  /// Replaces the pool, and so `threads`. Its `context` must outlive the runtime's calls.
  const samebit_executor* executor;
  /// The caller's own `cudaStream_t` or `id<MTL4CommandQueue>`, which must outlive the runtime.
  /// With null, the runtime makes one. CUDA's default stream is `cudaStreamLegacy`.
  void* stream;
} samebit_runtime_options;

/// How one call is run. Only `math` can change its bits.
typedef struct samebit_call_options {
  samebit_header header;
  samebit_math math;
  /// Replaces the runtime's threads for this call.
  const samebit_executor* executor;
  /// The caller's working memory, at any alignment. Without it the runtime lends some.
  /// A GPU has no use for it.
  void* scratch;
  size_t scratch_size;
  /// In place of `scratch`, a tensor of the runtime's device.
  const samebit_tensor* scratch_tensor;
} samebit_call_options;

/// `n` rows of `k` weights in stored form: GGUF's blocks as a file holds them, plain elements for a
/// float format, or for i8 an f32 scale and then the row's codes.
typedef struct samebit_blocks {
  samebit_header header;
  const void* data;
  size_t size;  ///< In bytes: exactly `n` times samebit_row_bytes.
  samebit_format format;
  int64_t n;
  int64_t k;
} samebit_blocks;

/// The caller's memory for a packed `[n, k]` matrix, aligned to 4 (64 is faster).
/// Its layout is private and may change with any version, so do not save it.
typedef struct samebit_packed_memory {
  samebit_header header;
  void* data;
  size_t size;  ///< In bytes: samebit_packed_size or more.
  samebit_format format;
  int64_t n;
  int64_t k;
} samebit_packed_memory;

/// A buffer in the device's own terms, and a place in it.
typedef struct samebit_device_memory {
  samebit_header header;
  samebit_device_kind kind;
  /// The buffer's first byte on the CPU or CUDA, and an `id<MTLBuffer>` on Metal.
  void* handle;
  size_t size;    ///< The buffer's bytes.
  size_t offset;  ///< The bytes before the first element.
} samebit_device_memory;

/// A point on some queue's timeline.
typedef struct samebit_event {
  samebit_header header;
  samebit_device_kind kind;
  /// On the CPU, a `uint64_t` that is only read and written atomically, and on Metal an
  /// `id<MTLSharedEvent>`: the point is reached when it holds `value` or more. On CUDA, a
  /// `cudaEvent_t` that has been recorded.
  void* handle;
  uint64_t value;
} samebit_event;

/// What a runtime has done since it was opened.
typedef struct samebit_counters {
  samebit_header header;
  uint64_t calls;  ///< Of matmul, linear, cast, dequantize and samebit/layers.h, unless refused.
  uint64_t bytes_to_device;
  uint64_t bytes_from_device;
  /// From the start to the end of each submission that has finished. The CPU is not timed.
  double device_seconds;
  uint64_t vendor_products;  ///< Those that cuBLASLt took, which only fast math allows.
} samebit_counters;

/// One implementation of the arithmetic, such as "portable" or "avx2".
typedef struct samebit_lane_info {
  samebit_header header;
  char name[32];
  char device[32];  ///< "cpu", or "cuda" or "metal" for the first such device.
  int32_t available;
  int32_t exact;      ///< 1 if it takes exact math here. Otherwise it takes only fast math.
  char reason[1024];  ///< Why it is not available, or else why it is not exact.
} samebit_lane_info;

typedef struct samebit_device_info {
  samebit_header header;
  char name[32];          ///< As samebit_runtime_options names it.
  char description[256];  ///< The hardware's own name.
} samebit_device_info;

#endif
