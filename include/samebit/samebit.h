// The C interface of the core library, for C99 and later. Attention and the operations along rows
// are in samebit/layers.h, which this includes. The file readers are in samebit/io.h.
//
// Nothing is thrown across it. A function that refuses a call has written nothing, and
// samebit_error_message says why. `epilogue` and `options` may be null, for the defaults.
// An output may be uninitialized. It must share no element with another output, nor with an input
// unless that is its own `c` or `gate`.
//
// A GPU runs calls in order, and later. It is done with the host's memory when a call returns, so
// a call with an output there waits. Runtimes of one device take turns on a tensor by themselves.
#ifndef SAMEBIT_SAMEBIT_H
#define SAMEBIT_SAMEBIT_H

#include "samebit/c_types.h"
#include "samebit/export.h"
#include "samebit/layers.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The library's version, such as "0.1.0".
SAMEBIT_API const char* samebit_version(void);

/// Why this thread's last failed call failed, or "". It is valid until the thread's next failure.
SAMEBIT_API const char* samebit_error_message(void);

/// Replaces this thread's message with a copy of `message`, for libraries that extend this one.
SAMEBIT_API void samebit_set_error_message(const char* message);

// Structs. Each function sets the header and the defaults. `size` is the struct's `sizeof`; with a
// size that no struct could have, it writes nothing.

SAMEBIT_API void samebit_view_init(samebit_view* view, size_t size);
SAMEBIT_API void samebit_epilogue_init(samebit_epilogue* epilogue, size_t size);
SAMEBIT_API void samebit_product_init(samebit_product* product, size_t size);
SAMEBIT_API void samebit_projection_init(samebit_projection* projection, size_t size);
SAMEBIT_API void samebit_executor_init(samebit_executor* executor, size_t size);
SAMEBIT_API void samebit_runtime_options_init(samebit_runtime_options* options, size_t size);
SAMEBIT_API void samebit_call_options_init(samebit_call_options* options, size_t size);
SAMEBIT_API void samebit_blocks_init(samebit_blocks* blocks, size_t size);
SAMEBIT_API void samebit_packed_memory_init(samebit_packed_memory* memory, size_t size);
SAMEBIT_API void samebit_device_memory_init(samebit_device_memory* memory, size_t size);
SAMEBIT_API void samebit_event_init(samebit_event* event, size_t size);
SAMEBIT_API void samebit_counters_init(samebit_counters* counters, size_t size);
SAMEBIT_API void samebit_lane_info_init(samebit_lane_info* info, size_t size);
SAMEBIT_API void samebit_device_info_init(samebit_device_info* info, size_t size);

/// An initialized view of one row-major matrix with no gaps.
static inline samebit_view samebit_matrix(const void* data, samebit_dtype dtype, int64_t rows,
                                          int64_t cols) {
  samebit_view view;
  samebit_view_init(&view, sizeof view);
  view.data = data;
  view.dtype = dtype;
  view.rows = rows;
  view.cols = cols;
  view.row_stride = cols;
  return view;
}

/// The transpose of `view`, over the same memory.
static inline samebit_view samebit_transposed(samebit_view view) {
  samebit_view result = view;
  result.rows = view.cols;
  result.cols = view.rows;
  result.row_stride = view.col_stride;
  result.col_stride = view.row_stride;
  return result;
}

// Names and formats.

/// The constant's name in lower case, or null if it has none. Each kind is numbered from 0 with no
/// gaps, so these also list them.
SAMEBIT_API const char* samebit_dtype_name(samebit_dtype dtype);
SAMEBIT_API const char* samebit_format_name(samebit_format format);
SAMEBIT_API const char* samebit_activation_name(samebit_activation activation);
SAMEBIT_API const char* samebit_math_name(samebit_math math);

/// The constant called `text`, in any letter case. The error lists the choices.
SAMEBIT_API samebit_status samebit_parse_dtype(const char* text, samebit_dtype* dtype);
SAMEBIT_API samebit_status samebit_parse_format(const char* text, samebit_format* format);
SAMEBIT_API samebit_status samebit_parse_activation(const char* text,
                                                    samebit_activation* activation);
SAMEBIT_API samebit_status samebit_parse_math(const char* text, samebit_math* math);

/// 1 if samebit_pack can make `format` from floats, or else 0.
SAMEBIT_API int samebit_can_pack_floats(samebit_format format);

/// The bytes that one row of `k` weights takes in stored form. Fails if `format` cannot hold it.
SAMEBIT_API samebit_status samebit_row_bytes(samebit_format format, int64_t k, size_t* size);

// Lanes, devices and runtimes.

/// Every lane in this build, from the plainest to the fastest of each device. This starts the first
/// GPU of each kind, to test it. The second function gives what this thread last counted, and its
/// `info` must be initialized.
SAMEBIT_API samebit_status samebit_lane_count(size_t* count);
SAMEBIT_API samebit_status samebit_lane_at(size_t index, samebit_lane_info* info);

/// The devices that a runtime can open here. `info` must be initialized.
SAMEBIT_API samebit_status samebit_device_count(size_t* count);
SAMEBIT_API samebit_status samebit_device_at(size_t index, samebit_device_info* info);

/// Threads start when a call first needs them.
SAMEBIT_API samebit_status samebit_runtime_open(const samebit_runtime_options* options,
                                                samebit_runtime** runtime);

/// Handles may be null here, and may be freed in any order, on any thread, once no call uses them.
/// Work that a GPU has yet to do keeps what it needs.
SAMEBIT_API void samebit_runtime_free(samebit_runtime* runtime);
SAMEBIT_API void samebit_weights_free(samebit_weights* weights);
SAMEBIT_API void samebit_tensor_free(samebit_tensor* tensor);

/// What the runtime chose. Strings live as long as it does. The CPU's stream is null.
/// A null runtime gives "", 0 or SAMEBIT_MATH_DEFAULT.
SAMEBIT_API const char* samebit_runtime_device(const samebit_runtime* runtime);
SAMEBIT_API const char* samebit_runtime_lane(const samebit_runtime* runtime);
SAMEBIT_API int32_t samebit_runtime_threads(const samebit_runtime* runtime);
SAMEBIT_API samebit_math samebit_runtime_math(const samebit_runtime* runtime);
SAMEBIT_API samebit_device_kind samebit_runtime_kind(const samebit_runtime* runtime);
SAMEBIT_API void* samebit_runtime_stream(const samebit_runtime* runtime);

/// `counters` must be initialized.
SAMEBIT_API samebit_status samebit_runtime_counters(const samebit_runtime* runtime,
                                                    samebit_counters* counters);

/// Advice: 1 if `[m, k] · [k, n]` in the host's memory is worth the trip to this device, or else 0.
SAMEBIT_API int samebit_wants(const samebit_runtime* runtime, int64_t m, int64_t n, int64_t k);

// Tensors.

/// An uninitialized matrix.
SAMEBIT_API samebit_status samebit_tensor_allocate(samebit_runtime* runtime, samebit_dtype dtype,
                                                   int64_t rows, int64_t cols,
                                                   samebit_tensor** tensor);

/// Room for scratch or a pointer array: one row of f32, of `size` bytes or just over.
SAMEBIT_API samebit_status samebit_tensor_allocate_bytes(samebit_runtime* runtime, size_t size,
                                                         samebit_tensor** tensor);

/// The matrix that starts at `memory->offset`, without a copy. It must be on this device, be
/// aligned to its elements, and end within the buffer. Once the tensor is freed and no work uses
/// the buffer, `release(owner)` is called unless `release` is null. That may be within a later
/// call, on any thread, so it must not call this library. If this call fails, it is never called.
SAMEBIT_API samebit_status samebit_tensor_wrap(samebit_runtime* runtime,
                                               const samebit_device_memory* memory,
                                               samebit_dtype dtype, int64_t rows, int64_t cols,
                                               void (*release)(void* owner), void* owner,
                                               samebit_tensor** tensor);

/// Copies `size` bytes into or out of a tensor, from its byte `offset` on, after the work so far.
/// `bytes` is free again on return, so reading waits.
SAMEBIT_API samebit_status samebit_tensor_write(samebit_runtime* runtime,
                                                const samebit_tensor* tensor, const void* bytes,
                                                size_t size, size_t offset);
SAMEBIT_API samebit_status samebit_tensor_read(samebit_runtime* runtime,
                                               const samebit_tensor* tensor, void* bytes,
                                               size_t size, size_t offset);

/// The tensor's type, shape, size in memory and device. A null tensor gives 0 or "".
SAMEBIT_API samebit_dtype samebit_tensor_dtype(const samebit_tensor* tensor);
SAMEBIT_API int64_t samebit_tensor_rows(const samebit_tensor* tensor);
SAMEBIT_API int64_t samebit_tensor_cols(const samebit_tensor* tensor);
SAMEBIT_API size_t samebit_tensor_nbytes(const samebit_tensor* tensor);
SAMEBIT_API const char* samebit_tensor_device(const samebit_tensor* tensor);

/// 1 if it was wrapped from the caller's memory, or else 0.
SAMEBIT_API int samebit_tensor_external(const samebit_tensor* tensor);

/// The first element's address on the device. Only on the CPU may the host follow it.
SAMEBIT_API void* samebit_tensor_data(const samebit_tensor* tensor);

/// The memory, for other libraries, while the tensor lives. `memory` must be initialized.
SAMEBIT_API samebit_status samebit_tensor_memory(const samebit_tensor* tensor,
                                                 samebit_device_memory* memory);

/// An initialized view of the whole matrix. Change its fields for any other layout within it.
static inline samebit_view samebit_tensor_view(const samebit_tensor* tensor) {
  samebit_view view = samebit_matrix(samebit_tensor_data(tensor), samebit_tensor_dtype(tensor),
                                     samebit_tensor_rows(tensor), samebit_tensor_cols(tensor));
  view.tensor = tensor;
  return view;
}

// The timeline. Whatever waits for work commits it first, as does a long run of calls.

/// Submits the work so far. The timeline's next value is signalled after it, and goes to `event`,
/// which must be initialized or null.
SAMEBIT_API samebit_status samebit_commit(samebit_runtime* runtime, samebit_event* event);

/// Waits until all the work so far is done.
SAMEBIT_API samebit_status samebit_synchronize(samebit_runtime* runtime);

/// Makes later work wait for another queue. On the CPU it is this call that waits.
SAMEBIT_API samebit_status samebit_wait_for(samebit_runtime* runtime, const samebit_event* event);

/// The last commit, or value 0. Its handle is the same for as long as the runtime lives.
/// `event` must be initialized.
SAMEBIT_API samebit_status samebit_last_signaled(samebit_runtime* runtime, samebit_event* event);

/// The value of the last commit whose work is done.
SAMEBIT_API samebit_status samebit_completed_value(samebit_runtime* runtime, uint64_t* value);

// Products. On the CPU, a call no larger than earlier ones allocates nothing.

/// `d[m, n] = a[m, k] · b[k, n]`, for each matrix in d's batch.
SAMEBIT_API samebit_status samebit_matmul(samebit_runtime* runtime, const samebit_view* a,
                                          const samebit_view* b, const samebit_view* d,
                                          const samebit_epilogue* epilogue,
                                          const samebit_call_options* options);

/// An array of `count` independent products.
SAMEBIT_API samebit_status samebit_matmul_group(samebit_runtime* runtime,
                                                const samebit_product* group, size_t count,
                                                const samebit_call_options* options);

/// `y[m, n] = x[m, k] · weights[n, k]ᵀ`. The views are single matrices, not batches.
/// With quantized weights, `x` is first rounded to int8.
SAMEBIT_API samebit_status samebit_linear(samebit_runtime* runtime, const samebit_view* x,
                                          const samebit_weights* weights, const samebit_view* y,
                                          const samebit_epilogue* epilogue,
                                          const samebit_call_options* options);

/// An array of `count` weights, or experts, over one input, which is prepared once for them.
/// For a gated MLP, a projection's `gate` may be the `y` of the one just before it.
SAMEBIT_API samebit_status samebit_linear_group(samebit_runtime* runtime, const samebit_view* x,
                                                const samebit_projection* projections, size_t count,
                                                const samebit_call_options* options);

/// The bytes of scratch that the same call needs: on the CPU, under 8 MB for each worker.
/// Only types, shapes and strides matter, so the views' data may be null.
SAMEBIT_API samebit_status samebit_matmul_scratch_size(
    samebit_runtime* runtime, const samebit_view* a, const samebit_view* b, const samebit_view* d,
    const samebit_epilogue* epilogue, const samebit_call_options* options, size_t* size);
SAMEBIT_API samebit_status samebit_matmul_group_scratch_size(samebit_runtime* runtime,
                                                             const samebit_product* group,
                                                             size_t count,
                                                             const samebit_call_options* options,
                                                             size_t* size);
SAMEBIT_API samebit_status samebit_linear_scratch_size(
    samebit_runtime* runtime, const samebit_view* x, const samebit_weights* weights,
    const samebit_view* y, const samebit_epilogue* epilogue, const samebit_call_options* options,
    size_t* size);
SAMEBIT_API samebit_status samebit_linear_group_scratch_size(
    samebit_runtime* runtime, const samebit_view* x, const samebit_projection* projections,
    size_t count, const samebit_call_options* options, size_t* size);

/// Copies `from` to `to`, of the same shape, rounding to nearest even. Needs no scratch.
/// Either may be in the host's memory.
SAMEBIT_API samebit_status samebit_cast(samebit_runtime* runtime, const samebit_view* from,
                                        const samebit_view* to,
                                        const samebit_call_options* options);

// Weights. Of `options`, these use only the executor.

/// Packs `w[n, k]`, which may then be freed. With SAMEBIT_FORMAT_NONE it keeps its own type.
/// Quantizing refuses a weight that is not finite.
SAMEBIT_API samebit_status samebit_pack(samebit_runtime* runtime, const samebit_view* w,
                                        samebit_format format, const samebit_call_options* options,
                                        samebit_weights** weights);

/// Packs weights that already have their format, without loss. The source may then be freed.
SAMEBIT_API samebit_status samebit_pack_blocks(samebit_runtime* runtime,
                                               const samebit_blocks* blocks,
                                               const samebit_call_options* options,
                                               samebit_weights** weights);

/// Packs the caller's own i8 weights: weight (i, j) is `scales[i] * codes[i * k + j]`.
SAMEBIT_API samebit_status samebit_pack_int8(samebit_runtime* runtime, const int8_t* codes,
                                             const float* scales, int64_t n, int64_t k,
                                             const samebit_call_options* options,
                                             samebit_weights** weights);

/// Uses `blocks` where they lie, such as in a mapped file: the same bits and no memory, at some
/// cost in speed. They must stay unchanged until the weights are freed, which calls
/// `release(owner)` unless `release` is null. If this call fails, `release` is never called.
SAMEBIT_API samebit_status samebit_borrow_blocks(samebit_runtime* runtime,
                                                 const samebit_blocks* blocks,
                                                 void (*release)(void* owner), void* owner,
                                                 samebit_weights** weights);

/// The bytes that a packed `[n, k]` matrix takes.
SAMEBIT_API samebit_status samebit_packed_size(samebit_runtime* runtime, samebit_format format,
                                               int64_t n, int64_t k, size_t* size);

/// Packs some rows of a matrix into the caller's memory, starting at row `first_row`.
/// Ranges may come in any order, and different ones from different threads.
SAMEBIT_API samebit_status samebit_pack_rows(samebit_runtime* runtime,
                                             const samebit_packed_memory* memory, int64_t first_row,
                                             const samebit_view* rows,
                                             const samebit_call_options* options);
SAMEBIT_API samebit_status samebit_pack_block_rows(samebit_runtime* runtime,
                                                   const samebit_packed_memory* memory,
                                                   int64_t first_row, const samebit_blocks* rows,
                                                   const samebit_call_options* options);

/// The weights in `memory`, which needs every row packed before they are used and must stay
/// unchanged from then on. `release` and `owner` are as in samebit_borrow_blocks.
SAMEBIT_API samebit_status samebit_borrow_packed(samebit_runtime* runtime,
                                                 const samebit_packed_memory* memory,
                                                 void (*release)(void* owner), void* owner,
                                                 samebit_weights** weights);

/// Fills the `size` bytes at `bytes` with whole rows in stored form, starting at row `first_row`.
/// For weights made from blocks, these are exactly the original bytes.
SAMEBIT_API samebit_status samebit_read_rows(samebit_runtime* runtime,
                                             const samebit_weights* weights, int64_t first_row,
                                             void* bytes, size_t size,
                                             const samebit_call_options* options);

/// Writes the values of the listed rows to `out`, or with null and SAMEBIT_NO_LIST, of all rows.
SAMEBIT_API samebit_status samebit_dequantize(samebit_runtime* runtime,
                                              const samebit_weights* weights,
                                              const samebit_view* out, const int64_t* rows,
                                              int64_t row_count,
                                              const samebit_call_options* options);

/// The matrix's shape, format, size in memory and device, which for borrowed weights is the CPU.
/// Null weights give 0, SAMEBIT_FORMAT_NONE or "".
SAMEBIT_API int64_t samebit_weights_n(const samebit_weights* weights);
SAMEBIT_API int64_t samebit_weights_k(const samebit_weights* weights);
SAMEBIT_API samebit_format samebit_weights_format(const samebit_weights* weights);
SAMEBIT_API size_t samebit_weights_nbytes(const samebit_weights* weights);
SAMEBIT_API const char* samebit_weights_device(const samebit_weights* weights);

#ifdef __cplusplus
}
#endif

#endif
