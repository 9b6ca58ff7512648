// Compiles only if the headers are strict C99, and every type, layout and constant is as released.
// A struct may grow, and lines may be added. Nothing else here may change.
#include "samebit/io.h"
#include "samebit/samebit.h"

#define PIN(name, holds) typedef char pinned_##name[(holds) ? 1 : -1]
#define SAME(one, other) __builtin_types_compatible_p(one, other)
#define TYPE(name, is) PIN(name, SAME(samebit_##name, is))
#define SIZE(type, bytes) PIN(type, sizeof(samebit_##type) == (bytes))
#define FIELD(type, field, offset, is)                               \
  PIN(type##_##field, offsetof(samebit_##type, field) == (offset) && \
                          SAME(__typeof__(((samebit_##type*)0)->field), is))
#define VALUE(name, value) PIN(name, SAMEBIT_##name == (value))

TYPE(status, int32_t);
TYPE(dtype, int32_t);
TYPE(format, int32_t);
TYPE(activation, int32_t);
TYPE(math, int32_t);
TYPE(device_kind, int32_t);
TYPE(pairing, int32_t);
TYPE(function, int32_t);
TYPE(task_body, void (*)(void*, int64_t, int));

SIZE(header, 8);
FIELD(header, size, 0, uint32_t);
FIELD(header, tag, 4, uint32_t);

SIZE(view, 120);
FIELD(view, data, 8, const void*);
FIELD(view, dtype, 16, samebit_dtype);
FIELD(view, rows, 24, int64_t);
FIELD(view, cols, 32, int64_t);
FIELD(view, row_stride, 40, int64_t);
FIELD(view, col_stride, 48, int64_t);
FIELD(view, batch_count, 56, int64_t[3]);
FIELD(view, batch_stride, 80, int64_t[3]);
FIELD(view, pointers, 104, const void* const*);
FIELD(view, tensor, 112, const samebit_tensor*);

SIZE(epilogue, 48);
FIELD(epilogue, alpha, 8, float);
FIELD(epilogue, beta, 12, float);
FIELD(epilogue, activation, 16, samebit_activation);
FIELD(epilogue, c, 24, const samebit_view*);
FIELD(epilogue, bias, 32, const samebit_view*);
FIELD(epilogue, gate, 40, const samebit_view*);

SIZE(product, 40);
FIELD(product, a, 8, const samebit_view*);
FIELD(product, b, 16, const samebit_view*);
FIELD(product, d, 24, const samebit_view*);
FIELD(product, epilogue, 32, const samebit_epilogue*);

SIZE(projection, 64);
FIELD(projection, weights, 8, const samebit_weights*);
FIELD(projection, y, 16, const samebit_view*);
FIELD(projection, epilogue, 24, const samebit_epilogue*);
FIELD(projection, x_rows, 32, const int64_t*);
FIELD(projection, x_row_count, 40, int64_t);
FIELD(projection, y_rows, 48, const int64_t*);
FIELD(projection, y_row_count, 56, int64_t);

SIZE(executor, 32);
FIELD(executor, max_workers, 8, int32_t);
FIELD(executor, run, 16, int (*)(void*, int64_t, samebit_task_body, void*));
FIELD(executor, context, 24, void*);

SIZE(runtime_options, 48);
FIELD(runtime_options, device, 8, const char*);
FIELD(runtime_options, lane, 16, const char*);
FIELD(runtime_options, threads, 24, int32_t);
FIELD(runtime_options, math, 28, samebit_math);
FIELD(runtime_options, executor, 32, const samebit_executor*);
FIELD(runtime_options, stream, 40, void*);

SIZE(call_options, 48);
FIELD(call_options, math, 8, samebit_math);
FIELD(call_options, executor, 16, const samebit_executor*);
FIELD(call_options, scratch, 24, void*);
FIELD(call_options, scratch_size, 32, size_t);
FIELD(call_options, scratch_tensor, 40, const samebit_tensor*);

SIZE(blocks, 48);
FIELD(blocks, data, 8, const void*);
FIELD(blocks, size, 16, size_t);
FIELD(blocks, format, 24, samebit_format);
FIELD(blocks, n, 32, int64_t);
FIELD(blocks, k, 40, int64_t);

SIZE(packed_memory, 48);
FIELD(packed_memory, data, 8, void*);
FIELD(packed_memory, size, 16, size_t);
FIELD(packed_memory, format, 24, samebit_format);
FIELD(packed_memory, n, 32, int64_t);
FIELD(packed_memory, k, 40, int64_t);

SIZE(device_memory, 40);
FIELD(device_memory, kind, 8, samebit_device_kind);
FIELD(device_memory, handle, 16, void*);
FIELD(device_memory, size, 24, size_t);
FIELD(device_memory, offset, 32, size_t);

SIZE(event, 32);
FIELD(event, kind, 8, samebit_device_kind);
FIELD(event, handle, 16, void*);
FIELD(event, value, 24, uint64_t);

SIZE(counters, 48);
FIELD(counters, calls, 8, uint64_t);
FIELD(counters, bytes_to_device, 16, uint64_t);
FIELD(counters, bytes_from_device, 24, uint64_t);
FIELD(counters, device_seconds, 32, double);
FIELD(counters, vendor_products, 40, uint64_t);

SIZE(lane_info, 1104);
FIELD(lane_info, name, 8, char[32]);
FIELD(lane_info, device, 40, char[32]);
FIELD(lane_info, available, 72, int32_t);
FIELD(lane_info, exact, 76, int32_t);
FIELD(lane_info, reason, 80, char[1024]);

SIZE(device_info, 296);
FIELD(device_info, name, 8, char[32]);
FIELD(device_info, description, 40, char[256]);

SIZE(file_tensor_info, 88);
FIELD(file_tensor_info, name, 8, const char*);
FIELD(file_tensor_info, name_size, 16, size_t);
FIELD(file_tensor_info, type, 24, const char*);
FIELD(file_tensor_info, format, 32, samebit_format);
FIELD(file_tensor_info, readable, 36, int32_t);
FIELD(file_tensor_info, shape, 40, const int64_t*);
FIELD(file_tensor_info, rank, 48, int64_t);
FIELD(file_tensor_info, slices, 56, int64_t);
FIELD(file_tensor_info, rows, 64, int64_t);
FIELD(file_tensor_info, cols, 72, int64_t);
FIELD(file_tensor_info, nbytes, 80, size_t);

SIZE(bool_view, 104);
FIELD(bool_view, data, 8, const void*);
FIELD(bool_view, rows, 16, int64_t);
FIELD(bool_view, cols, 24, int64_t);
FIELD(bool_view, row_stride, 32, int64_t);
FIELD(bool_view, col_stride, 40, int64_t);
FIELD(bool_view, batch_count, 48, int64_t[3]);
FIELD(bool_view, batch_stride, 72, int64_t[3]);
FIELD(bool_view, tensor, 96, const samebit_tensor*);

SIZE(index_view, 104);
FIELD(index_view, data, 8, const int64_t*);
FIELD(index_view, rows, 16, int64_t);
FIELD(index_view, cols, 24, int64_t);
FIELD(index_view, row_stride, 32, int64_t);
FIELD(index_view, col_stride, 40, int64_t);
FIELD(index_view, batch_count, 48, int64_t[3]);
FIELD(index_view, batch_stride, 72, int64_t[3]);
FIELD(index_view, tensor, 96, const samebit_tensor*);

SIZE(block_view, 104);
FIELD(block_view, data, 8, const void*);
FIELD(block_view, format, 16, samebit_format);
FIELD(block_view, rows, 24, int64_t);
FIELD(block_view, cols, 32, int64_t);
FIELD(block_view, row_stride, 40, int64_t);
FIELD(block_view, batch_count, 48, int64_t[3]);
FIELD(block_view, batch_stride, 72, int64_t[3]);
FIELD(block_view, tensor, 96, const samebit_tensor*);

SIZE(cache, 24);
FIELD(cache, floats, 8, const samebit_view*);
FIELD(cache, blocks, 16, const samebit_block_view*);

SIZE(attention_options, 80);
FIELD(attention_options, scale, 8, float);
FIELD(attention_options, softcap, 12, float);
FIELD(attention_options, causal, 16, int32_t);
FIELD(attention_options, window, 24, int64_t);
FIELD(attention_options, visible, 32, const samebit_bool_view*);
FIELD(attention_options, mask, 40, const samebit_view*);
FIELD(attention_options, mask_scales, 48, const samebit_view*);
FIELD(attention_options, slopes, 56, const samebit_view*);
FIELD(attention_options, sinks, 64, const samebit_view*);
FIELD(attention_options, key_rows, 72, const samebit_index_view*);

SIZE(norm_options, 32);
FIELD(norm_options, eps, 8, float);
FIELD(norm_options, weight, 16, const samebit_view*);
FIELD(norm_options, bias, 24, const samebit_view*);

SIZE(yarn, 32);
FIELD(yarn, beta_fast, 8, float);
FIELD(yarn, beta_slow, 12, float);
FIELD(yarn, truncate, 16, int32_t);
FIELD(yarn, original_context, 24, int64_t);

SIZE(rope_options, 48);
FIELD(rope_options, pairing, 8, samebit_pairing);
FIELD(rope_options, base, 12, float);
FIELD(rope_options, scale, 16, float);
FIELD(rope_options, amplitude, 20, float);
FIELD(rope_options, dims, 24, int64_t);
FIELD(rope_options, factors, 32, const samebit_view*);
FIELD(rope_options, yarn, 40, const samebit_yarn*);

SIZE(elementwise_options, 24);
FIELD(elementwise_options, gate, 8, const samebit_view*);
FIELD(elementwise_options, exponent, 16, const samebit_view*);

VALUE(OK, 0);
VALUE(ERROR_INVALID_ARGUMENT, 1);
VALUE(ERROR_UNSUPPORTED, 2);
VALUE(ERROR_UNAVAILABLE, 3);
VALUE(ERROR_OUT_OF_MEMORY, 4);
VALUE(ERROR_IO, 5);
VALUE(ERROR_DEVICE, 6);
VALUE(ERROR_EXECUTOR, 100);
VALUE(ERROR_INTERNAL, 101);
VALUE(DTYPE_F32, 0);
VALUE(DTYPE_F16, 1);
VALUE(DTYPE_BF16, 2);
VALUE(FORMAT_NONE, -1);
VALUE(FORMAT_F32, 0);
VALUE(FORMAT_F16, 1);
VALUE(FORMAT_BF16, 2);
VALUE(FORMAT_I8, 3);
VALUE(FORMAT_Q8_0, 4);
VALUE(FORMAT_Q4_0, 5);
VALUE(FORMAT_Q4_1, 6);
VALUE(FORMAT_Q5_0, 7);
VALUE(FORMAT_Q5_1, 8);
VALUE(FORMAT_Q4_K, 9);
VALUE(FORMAT_Q5_K, 10);
VALUE(FORMAT_Q6_K, 11);
VALUE(FORMAT_IQ4_NL, 12);
VALUE(FORMAT_IQ4_XS, 13);
VALUE(FORMAT_MXFP4, 14);
VALUE(FORMAT_Q3_K, 15);
VALUE(FORMAT_Q2_K, 16);
VALUE(FORMAT_IQ3_S, 17);
VALUE(FORMAT_IQ3_XXS, 18);
VALUE(FORMAT_IQ2_XXS, 19);
VALUE(FORMAT_IQ2_XS, 20);
VALUE(FORMAT_IQ2_S, 21);
VALUE(FORMAT_IQ1_S, 22);
VALUE(FORMAT_IQ1_M, 23);
VALUE(FORMAT_TQ1_0, 24);
VALUE(FORMAT_TQ2_0, 25);
VALUE(FORMAT_Q1_0, 26);
VALUE(FORMAT_Q2_0, 27);
VALUE(FORMAT_NVFP4, 28);
VALUE(FORMAT_F8_E4M3, 29);
VALUE(ACTIVATION_NONE, 0);
VALUE(ACTIVATION_RELU, 1);
VALUE(ACTIVATION_GELU, 2);
VALUE(ACTIVATION_GELU_TANH, 3);
VALUE(ACTIVATION_SILU, 4);
VALUE(MATH_DEFAULT, -1);
VALUE(MATH_EXACT, 0);
VALUE(MATH_FAST, 1);
VALUE(DEVICE_CPU, 0);
VALUE(DEVICE_CUDA, 1);
VALUE(DEVICE_METAL, 2);
VALUE(NO_LIST, -1);
VALUE(PAIRING_HALVES, 0);
VALUE(PAIRING_NEIGHBOURS, 1);
VALUE(FUNCTION_NONE, 0);
VALUE(FUNCTION_RELU, 1);
VALUE(FUNCTION_GELU, 2);
VALUE(FUNCTION_GELU_TANH, 3);
VALUE(FUNCTION_SILU, 4);
VALUE(FUNCTION_EXP, 5);
VALUE(FUNCTION_LOG, 6);
VALUE(FUNCTION_TANH, 7);
VALUE(FUNCTION_SIGMOID, 8);
VALUE(FUNCTION_SIN, 9);
VALUE(FUNCTION_COS, 10);
VALUE(FUNCTION_POW, 11);
