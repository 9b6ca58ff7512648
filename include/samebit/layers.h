// The C interface of attention, and of the operations along rows. Include samebit/samebit.h.
//
// docs/numerics-layers.md defines their bits. Every struct of options
// may be null, for the defaults, and so may every pointer in one.
#ifndef SAMEBIT_LAYERS_H
#define SAMEBIT_LAYERS_H

#include "samebit/c_types.h"
#include "samebit/export.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Which two columns are rotated together.
typedef int32_t samebit_pairing;
enum {
  SAMEBIT_PAIRING_HALVES = 0,     ///< i and i + dims / 2, as in GPT-NeoX and transformers' Llama.
  SAMEBIT_PAIRING_NEIGHBOURS = 1  ///< 2i and 2i + 1, as in GPT-J and llama.cpp's Llama.
};

/// What samebit_elementwise applies. The first five are the epilogue's activations.
typedef int32_t samebit_function;
enum {
  SAMEBIT_FUNCTION_NONE = 0,
  SAMEBIT_FUNCTION_RELU = 1,
  SAMEBIT_FUNCTION_GELU = 2,
  SAMEBIT_FUNCTION_GELU_TANH = 3,
  SAMEBIT_FUNCTION_SILU = 4,
  SAMEBIT_FUNCTION_EXP = 5,
  SAMEBIT_FUNCTION_LOG = 6,
  SAMEBIT_FUNCTION_TANH = 7,
  SAMEBIT_FUNCTION_SIGMOID = 8,
  SAMEBIT_FUNCTION_SIN = 9,
  SAMEBIT_FUNCTION_COS = 10,
  SAMEBIT_FUNCTION_POW = 11
};

/// A borrowed matrix of booleans, or a batch of them. Its strides, their
/// defaults and its tensor are as a samebit_view's.
typedef struct samebit_bool_view {
  samebit_header header;
  const void* data;  ///< One byte for each, of which 0 is false.
  int64_t rows;
  int64_t cols;
  int64_t row_stride;
  int64_t col_stride;
  int64_t batch_count[3];
  int64_t batch_stride[3];
  const samebit_tensor* tensor;
} samebit_bool_view;

/// Likewise of whole numbers. Each place in the batch has one row.
typedef struct samebit_index_view {
  samebit_header header;
  const int64_t* data;
  int64_t rows;
  int64_t cols;
  int64_t row_stride;
  int64_t col_stride;
  int64_t batch_count[3];
  int64_t batch_stride[3];
  const samebit_tensor* tensor;
} samebit_index_view;

/// Borrowed rows of q8_0 or q4_0 blocks, as a quantized cache holds them, or a
/// batch of them. **Its strides count bytes.**
typedef struct samebit_block_view {
  samebit_header header;
  /// At any alignment. It is written through if the view is an output.
  const void* data;
  samebit_format format;  ///< q8_0 by default.
  int64_t rows;
  int64_t cols;  ///< Values in a row, whose size samebit_row_bytes gives.
  int64_t row_stride;
  int64_t batch_count[3];  ///< 1 by default.
  int64_t batch_stride[3];
  const samebit_tensor* tensor;  ///< As a samebit_view's.
} samebit_block_view;

/// Attention's keys or values, with a row for each. Set exactly one of the two.
typedef struct samebit_cache {
  samebit_header header;
  const samebit_view* floats;
  const samebit_block_view* blocks;
} samebit_cache;

/// The queries are the last positions: of q queries over n keys, query i is at `n - q + i`.
/// Each view here repeats along any axis where its size is 1, the batch's included.
typedef struct samebit_attention_options {
  samebit_header header;
  /// Until it is set, it holds a NaN that means `1 / sqrt(depth)`.
  float scale;
  /// Unless it is 0, turns each score s into `softcap * tanh(s / softcap)`.
  float softcap;
  /// Unless it is 0, hides the keys after a query's position.
  int32_t causal;
  /// Unless it is 0, hides the keys that are this far from a query's position, or further.
  int64_t window;
  /// `[queries, keys]`. Hides a key where it is false.
  const samebit_bool_view* visible;
  /// `[queries, keys]`, added to the scores. Hides a key where it is -inf.
  const samebit_view* mask;
  /// `[queries, 1]`. Multiplies `mask`, for ALiBi with the distances in the mask, as ggml has it.
  const samebit_view* mask_scales;
  /// `[queries, 1]`. ALiBi: takes the slope times the distance between positions from each score.
  const samebit_view* slopes;
  /// `[queries, 1]`. The score of one more key, which has no value.
  const samebit_view* sinks;
  /// `[1, keys]`. The rows of a shared or paged cache that hold each sequence's keys, in order of
  /// position. A shorter sequence's list is padded at its end with -1, which its n does not count.
  const samebit_index_view* key_rows;
} samebit_attention_options;

/// `weight` and `bias` have the input's shape, or 1 along any axis to repeat over it.
typedef struct samebit_norm_options {
  samebit_header header;
  /// Until it is set, it holds a NaN that means 1e-6 for rms_norm and 1e-5 for layer_norm.
  float eps;
  const samebit_view* weight;
  const samebit_view* bias;
} samebit_norm_options;

/// YaRN scales the positions of the slow pairs alone, and raises the amplitude to suit.
typedef struct samebit_yarn {
  samebit_header header;
  /// The turns in the original context from which a pair is left alone, and up to which it is
  /// wholly scaled: 32 and 1 by default.
  float beta_fast;
  float beta_slow;
  /// Whether the ramp between those starts and ends at whole pairs. 1 by default.
  int32_t truncate;
  int64_t original_context;  ///< It must be set.
} samebit_yarn;

/// Pair i turns by `position * scale * base^(-2i / dims) / factors[i]`.
typedef struct samebit_rope_options {
  samebit_header header;
  samebit_pairing pairing;
  float base;       ///< 10,000 by default.
  float scale;      ///< 1 by default. `1 / f` stretches the context by f.
  float amplitude;  ///< 1 by default. It multiplies the rotated columns.
  /// The first columns, which are rotated: an even number up to 1,024. The rest are copied.
  /// 0 means all of them.
  int64_t dims;
  const samebit_view* factors;  ///< `[1, dims / 2]`.
  const samebit_yarn* yarn;
} samebit_rope_options;

/// Both have the input's shape, or 1 along any axis to repeat over it.
typedef struct samebit_elementwise_options {
  samebit_header header;
  const samebit_view* gate;      ///< Multiplies each result. It may be the output itself.
  const samebit_view* exponent;  ///< For pow, which alone takes it.
} samebit_elementwise_options;

// Structs and names, as in samebit/samebit.h.

SAMEBIT_API void samebit_bool_view_init(samebit_bool_view* view, size_t size);
SAMEBIT_API void samebit_index_view_init(samebit_index_view* view, size_t size);
SAMEBIT_API void samebit_block_view_init(samebit_block_view* view, size_t size);
SAMEBIT_API void samebit_cache_init(samebit_cache* cache, size_t size);
SAMEBIT_API void samebit_attention_options_init(samebit_attention_options* options, size_t size);
SAMEBIT_API void samebit_norm_options_init(samebit_norm_options* options, size_t size);
SAMEBIT_API void samebit_yarn_init(samebit_yarn* yarn, size_t size);
SAMEBIT_API void samebit_rope_options_init(samebit_rope_options* options, size_t size);
SAMEBIT_API void samebit_elementwise_options_init(samebit_elementwise_options* options,
                                                  size_t size);

SAMEBIT_API const char* samebit_function_name(samebit_function function);
SAMEBIT_API const char* samebit_pairing_name(samebit_pairing pairing);
SAMEBIT_API samebit_status samebit_parse_function(const char* text, samebit_function* function);
SAMEBIT_API samebit_status samebit_parse_pairing(const char* text, samebit_pairing* pairing);

/// An initialized view of one list.
static inline samebit_index_view samebit_indices(const int64_t* data, int64_t count) {
  samebit_index_view view;
  samebit_index_view_init(&view, sizeof view);
  view.data = data;
  view.rows = 1;
  view.cols = count;
  view.row_stride = count;
  return view;
}

// Attention.

/// `y[queries, value depth]` from `q[queries, depth]`, for each matrix in y's batch. Along any axis
/// of the batch, `k` and `v` may have a count that divides y's: each of their matrices then serves
/// neighbouring ones, as grouped heads need.
/// A query's result depends on the set of keys that it sees, and not on their order or places.
SAMEBIT_API samebit_status samebit_attention(samebit_runtime* runtime, const samebit_view* q,
                                             const samebit_cache* k, const samebit_cache* v,
                                             const samebit_view* y,
                                             const samebit_attention_options* attention,
                                             const samebit_call_options* options);

/// Its scratch: under 8 MB for each worker up to 131,072 keys, and in proportion to more.
/// The views' data may be null.
SAMEBIT_API samebit_status samebit_attention_scratch_size(
    samebit_runtime* runtime, const samebit_view* q, const samebit_cache* k, const samebit_cache* v,
    const samebit_view* y, const samebit_attention_options* attention,
    const samebit_call_options* options, size_t* size);

// Operations along rows. They need no scratch, and `y` may be `x` itself if it has the same shape.

/// A row whose every element is -inf gives zeros.
SAMEBIT_API samebit_status samebit_softmax(samebit_runtime* runtime, const samebit_view* x,
                                           const samebit_view* y,
                                           const samebit_call_options* options);

/// `y[rows, 1]` gets the sum of each row of `x`, or of `x * factor` unless that is null. It has x's
/// shape, or 1 along any axis to repeat over it.
SAMEBIT_API samebit_status samebit_row_sums(samebit_runtime* runtime, const samebit_view* x,
                                            const samebit_view* y, const samebit_view* factor,
                                            const samebit_call_options* options);

SAMEBIT_API samebit_status samebit_rms_norm(samebit_runtime* runtime, const samebit_view* x,
                                            const samebit_view* y, const samebit_norm_options* norm,
                                            const samebit_call_options* options);
SAMEBIT_API samebit_status samebit_layer_norm(samebit_runtime* runtime, const samebit_view* x,
                                              const samebit_view* y,
                                              const samebit_norm_options* norm,
                                              const samebit_call_options* options);

/// Rotates row i of `x` by `positions[0, i]`. The positions repeat along any axis where their size
/// is 1, as they do over heads.
SAMEBIT_API samebit_status samebit_rope(samebit_runtime* runtime, const samebit_view* x,
                                        const samebit_index_view* positions, const samebit_view* y,
                                        const samebit_rope_options* rope,
                                        const samebit_call_options* options);

/// `y = function(x) * gate`.
SAMEBIT_API samebit_status samebit_elementwise(samebit_runtime* runtime, samebit_function function,
                                               const samebit_view* x, const samebit_view* y,
                                               const samebit_elementwise_options* operands,
                                               const samebit_call_options* options);

/// Writes each row of `from` as blocks, with the bytes that samebit_pack would make: to the listed
/// row of `to`, or with null and SAMEBIT_NO_LIST, to the same row. A block that cannot be quantized
/// becomes all NaN.
SAMEBIT_API samebit_status samebit_quantize(samebit_runtime* runtime, const samebit_view* from,
                                            const samebit_block_view* to, const int64_t* to_rows,
                                            int64_t to_row_count,
                                            const samebit_call_options* options);

#ifdef __cplusplus
}
#endif

#endif
