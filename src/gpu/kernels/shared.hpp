// The kernels that CUDA and Metal share. A back end wraps each in an entry point of its name.
#pragma once

#include "gpu/kernels/attention.hpp"
#include "gpu/kernels/cast.hpp"
#include "gpu/kernels/few_floats.hpp"
#include "gpu/kernels/one_quantized.hpp"
#include "gpu/kernels/rows.hpp"

/// PLAIN(name, arguments, groups) or SHARING(name, arguments, groups, shared memory) for each. On
/// CUDA, so many groups must fit on a multiprocessor, which limits their registers.
#define SAMEBIT_SHARED_KERNELS(PLAIN, SHARING)             \
  PLAIN(cast, Arguments, 4)                                \
  PLAIN(dequantize, Arguments, 4)                          \
  PLAIN(round_blocks, Arguments, 4)                        \
  SHARING(round_rows, Arguments, 4, RoundRowsShared)       \
  SHARING(few_floats, Arguments, 2, FewFloatsShared)       \
  SHARING(few_quantized, Arguments, 2, FewQuantizedShared) \
  SHARING(one_quantized, Arguments, 2, OneQuantizedShared) \
  PLAIN(sum_rows, RowArguments, 4)                         \
  SHARING(softmax, RowArguments, 4, Tally)                 \
  PLAIN(rope, RowArguments, 4)                             \
  PLAIN(elementwise, RowArguments, 4)                      \
  PLAIN(quantize, RowArguments, 3)                         \
  PLAIN(attention_scores, AttentionArguments, 3)           \
  SHARING(attention_weights, AttentionArguments, 4, Tally) \
  PLAIN(attention_values, AttentionArguments, 4)           \
  PLAIN(attention_results, AttentionArguments, 4)
