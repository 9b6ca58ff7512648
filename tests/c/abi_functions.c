// Compiles only if every C function is declared as released. Lines may be added, but never changed.
// tests/install checks that the libraries export exactly these.
#include "samebit/blas.h"
#include "samebit/io.h"
#include "samebit/samebit.h"

// NOLINTBEGIN(readability-redundant-declaration)
void cblas_sgemm_batch_strided(int, int, int, int, int, int, float, const float*, int, int,
                               const float*, int, int, float, float*, int, int, int);
const char* samebit_activation_name(samebit_activation);
samebit_status samebit_attention(samebit_runtime*, const samebit_view*, const samebit_cache*,
                                 const samebit_cache*, const samebit_view*,
                                 const samebit_attention_options*, const samebit_call_options*);
void samebit_attention_options_init(samebit_attention_options*, size_t);
samebit_status samebit_attention_scratch_size(samebit_runtime*, const samebit_view*,
                                              const samebit_cache*, const samebit_cache*,
                                              const samebit_view*, const samebit_attention_options*,
                                              const samebit_call_options*, size_t*);
void samebit_block_view_init(samebit_block_view*, size_t);
void samebit_blocks_init(samebit_blocks*, size_t);
void samebit_bool_view_init(samebit_bool_view*, size_t);
samebit_status samebit_borrow_blocks(samebit_runtime*, const samebit_blocks*, void (*)(void*),
                                     void*, samebit_weights**);
samebit_status samebit_borrow_packed(samebit_runtime*, const samebit_packed_memory*,
                                     void (*)(void*), void*, samebit_weights**);
void samebit_cache_init(samebit_cache*, size_t);
void samebit_call_options_init(samebit_call_options*, size_t);
int samebit_can_pack_floats(samebit_format);
samebit_status samebit_cast(samebit_runtime*, const samebit_view*, const samebit_view*,
                            const samebit_call_options*);
samebit_status samebit_commit(samebit_runtime*, samebit_event*);
samebit_status samebit_completed_value(samebit_runtime*, uint64_t*);
void samebit_counters_init(samebit_counters*, size_t);
samebit_status samebit_dequantize(samebit_runtime*, const samebit_weights*, const samebit_view*,
                                  const int64_t*, int64_t, const samebit_call_options*);
samebit_status samebit_device_at(size_t, samebit_device_info*);
samebit_status samebit_device_count(size_t*);
void samebit_device_info_init(samebit_device_info*, size_t);
void samebit_device_memory_init(samebit_device_memory*, size_t);
const char* samebit_dtype_name(samebit_dtype);
samebit_status samebit_elementwise(samebit_runtime*, samebit_function, const samebit_view*,
                                   const samebit_view*, const samebit_elementwise_options*,
                                   const samebit_call_options*);
void samebit_elementwise_options_init(samebit_elementwise_options*, size_t);
void samebit_epilogue_init(samebit_epilogue*, size_t);
const char* samebit_error_message(void);
void samebit_event_init(samebit_event*, size_t);
void samebit_executor_init(samebit_executor*, size_t);
samebit_status samebit_file_blocks(const samebit_file*, size_t, int64_t, samebit_blocks*, void**);
samebit_status samebit_file_find(const samebit_file*, const char*, size_t*);
void samebit_file_free(samebit_file*);
samebit_status samebit_file_key_at(const samebit_file*, size_t, const char**);
samebit_status samebit_file_key_count(const samebit_file*, size_t*);
const char* samebit_file_kind(const samebit_file*);
samebit_status samebit_file_matrix(const samebit_file*, size_t, int64_t, samebit_view*, void**);
samebit_status samebit_file_open(const char*, samebit_file**);
void samebit_file_release(void*);
samebit_status samebit_file_tensor_at(const samebit_file*, size_t, samebit_file_tensor_info*);
size_t samebit_file_tensor_count(const samebit_file*);
void samebit_file_tensor_info_init(samebit_file_tensor_info*, size_t);
samebit_status samebit_file_value(const samebit_file*, const char*, samebit_value**);
const char* samebit_format_name(samebit_format);
const char* samebit_function_name(samebit_function);
void samebit_index_view_init(samebit_index_view*, size_t);
samebit_status samebit_lane_at(size_t, samebit_lane_info*);
samebit_status samebit_lane_count(size_t*);
void samebit_lane_info_init(samebit_lane_info*, size_t);
samebit_status samebit_last_signaled(samebit_runtime*, samebit_event*);
samebit_status samebit_layer_norm(samebit_runtime*, const samebit_view*, const samebit_view*,
                                  const samebit_norm_options*, const samebit_call_options*);
samebit_status samebit_linear(samebit_runtime*, const samebit_view*, const samebit_weights*,
                              const samebit_view*, const samebit_epilogue*,
                              const samebit_call_options*);
samebit_status samebit_linear_group(samebit_runtime*, const samebit_view*,
                                    const samebit_projection*, size_t, const samebit_call_options*);
samebit_status samebit_linear_group_scratch_size(samebit_runtime*, const samebit_view*,
                                                 const samebit_projection*, size_t,
                                                 const samebit_call_options*, size_t*);
samebit_status samebit_linear_scratch_size(samebit_runtime*, const samebit_view*,
                                           const samebit_weights*, const samebit_view*,
                                           const samebit_epilogue*, const samebit_call_options*,
                                           size_t*);
const char* samebit_math_name(samebit_math);
samebit_status samebit_matmul(samebit_runtime*, const samebit_view*, const samebit_view*,
                              const samebit_view*, const samebit_epilogue*,
                              const samebit_call_options*);
samebit_status samebit_matmul_group(samebit_runtime*, const samebit_product*, size_t,
                                    const samebit_call_options*);
samebit_status samebit_matmul_group_scratch_size(samebit_runtime*, const samebit_product*, size_t,
                                                 const samebit_call_options*, size_t*);
samebit_status samebit_matmul_scratch_size(samebit_runtime*, const samebit_view*,
                                           const samebit_view*, const samebit_view*,
                                           const samebit_epilogue*, const samebit_call_options*,
                                           size_t*);
void samebit_norm_options_init(samebit_norm_options*, size_t);
samebit_status samebit_pack(samebit_runtime*, const samebit_view*, samebit_format,
                            const samebit_call_options*, samebit_weights**);
samebit_status samebit_pack_block_rows(samebit_runtime*, const samebit_packed_memory*, int64_t,
                                       const samebit_blocks*, const samebit_call_options*);
samebit_status samebit_pack_blocks(samebit_runtime*, const samebit_blocks*,
                                   const samebit_call_options*, samebit_weights**);
samebit_status samebit_pack_int8(samebit_runtime*, const int8_t*, const float*, int64_t, int64_t,
                                 const samebit_call_options*, samebit_weights**);
samebit_status samebit_pack_rows(samebit_runtime*, const samebit_packed_memory*, int64_t,
                                 const samebit_view*, const samebit_call_options*);
void samebit_packed_memory_init(samebit_packed_memory*, size_t);
samebit_status samebit_packed_size(samebit_runtime*, samebit_format, int64_t, int64_t, size_t*);
const char* samebit_pairing_name(samebit_pairing);
samebit_status samebit_parse_activation(const char*, samebit_activation*);
samebit_status samebit_parse_dtype(const char*, samebit_dtype*);
samebit_status samebit_parse_format(const char*, samebit_format*);
samebit_status samebit_parse_function(const char*, samebit_function*);
samebit_status samebit_parse_math(const char*, samebit_math*);
samebit_status samebit_parse_pairing(const char*, samebit_pairing*);
void samebit_product_init(samebit_product*, size_t);
void samebit_projection_init(samebit_projection*, size_t);
samebit_status samebit_quantize(samebit_runtime*, const samebit_view*, const samebit_block_view*,
                                const int64_t*, int64_t, const samebit_call_options*);
samebit_status samebit_read_rows(samebit_runtime*, const samebit_weights*, int64_t, void*, size_t,
                                 const samebit_call_options*);
samebit_status samebit_rms_norm(samebit_runtime*, const samebit_view*, const samebit_view*,
                                const samebit_norm_options*, const samebit_call_options*);
samebit_status samebit_rope(samebit_runtime*, const samebit_view*, const samebit_index_view*,
                            const samebit_view*, const samebit_rope_options*,
                            const samebit_call_options*);
void samebit_rope_options_init(samebit_rope_options*, size_t);
samebit_status samebit_row_bytes(samebit_format, int64_t, size_t*);
samebit_status samebit_row_sums(samebit_runtime*, const samebit_view*, const samebit_view*,
                                const samebit_view*, const samebit_call_options*);
samebit_status samebit_runtime_counters(const samebit_runtime*, samebit_counters*);
const char* samebit_runtime_device(const samebit_runtime*);
void samebit_runtime_free(samebit_runtime*);
samebit_device_kind samebit_runtime_kind(const samebit_runtime*);
const char* samebit_runtime_lane(const samebit_runtime*);
samebit_math samebit_runtime_math(const samebit_runtime*);
samebit_status samebit_runtime_open(const samebit_runtime_options*, samebit_runtime**);
void samebit_runtime_options_init(samebit_runtime_options*, size_t);
void* samebit_runtime_stream(const samebit_runtime*);
int32_t samebit_runtime_threads(const samebit_runtime*);
void samebit_set_error_message(const char*);
samebit_status samebit_softmax(samebit_runtime*, const samebit_view*, const samebit_view*,
                               const samebit_call_options*);
samebit_status samebit_synchronize(samebit_runtime*);
samebit_status samebit_tensor_allocate(samebit_runtime*, samebit_dtype, int64_t, int64_t,
                                       samebit_tensor**);
samebit_status samebit_tensor_allocate_bytes(samebit_runtime*, size_t, samebit_tensor**);
int64_t samebit_tensor_cols(const samebit_tensor*);
void* samebit_tensor_data(const samebit_tensor*);
const char* samebit_tensor_device(const samebit_tensor*);
samebit_dtype samebit_tensor_dtype(const samebit_tensor*);
int samebit_tensor_external(const samebit_tensor*);
void samebit_tensor_free(samebit_tensor*);
samebit_status samebit_tensor_memory(const samebit_tensor*, samebit_device_memory*);
size_t samebit_tensor_nbytes(const samebit_tensor*);
samebit_status samebit_tensor_read(samebit_runtime*, const samebit_tensor*, void*, size_t, size_t);
int64_t samebit_tensor_rows(const samebit_tensor*);
samebit_status samebit_tensor_wrap(samebit_runtime*, const samebit_device_memory*, samebit_dtype,
                                   int64_t, int64_t, void (*)(void*), void*, samebit_tensor**);
samebit_status samebit_tensor_write(samebit_runtime*, const samebit_tensor*, const void*, size_t,
                                    size_t);
samebit_status samebit_value_at(const samebit_value*, size_t, samebit_value**);
samebit_status samebit_value_boolean(const samebit_value*, int32_t*);
void samebit_value_free(samebit_value*);
samebit_status samebit_value_integer(const samebit_value*, int64_t*);
samebit_status samebit_value_number(const samebit_value*, double*);
samebit_status samebit_value_size(const samebit_value*, size_t*);
samebit_status samebit_value_text(const samebit_value*, const char**, size_t*);
const char* samebit_value_type(const samebit_value*);
samebit_status samebit_value_unsigned_integer(const samebit_value*, uint64_t*);
const char* samebit_version(void);
void samebit_view_init(samebit_view*, size_t);
samebit_status samebit_wait_for(samebit_runtime*, const samebit_event*);
int samebit_wants(const samebit_runtime*, int64_t, int64_t, int64_t);
const char* samebit_weights_device(const samebit_weights*);
samebit_format samebit_weights_format(const samebit_weights*);
void samebit_weights_free(samebit_weights*);
int64_t samebit_weights_k(const samebit_weights*);
int64_t samebit_weights_n(const samebit_weights*);
size_t samebit_weights_nbytes(const samebit_weights*);
samebit_status samebit_write_npy(const char*, const samebit_view*, const int64_t*, int64_t);
void samebit_yarn_init(samebit_yarn*, size_t);
// NOLINTEND(readability-redundant-declaration)
