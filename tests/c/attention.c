// Attention from C, against its definition in double.
#include "check.h"

enum { kHeads = 4, kCacheHeads = 2, kQueries = 3, kKeys = 9, kDepth = 32, kBlockBytes = 34 };

static samebit_runtime* runtime;
static float q[kHeads * kQueries * kDepth], y[kHeads * kQueries * kDepth];
static float k[kCacheHeads * kKeys * kDepth], v[kCacheHeads * kKeys * kDepth];
static samebit_view q_view, k_view, v_view, y_view;
static samebit_cache keys, values;

static samebit_view random_heads(float* data, int64_t heads, int64_t rows) {
  samebit_view view = random_matrix(data, heads * rows, kDepth);
  view.rows = rows;
  view.batch_count[1] = heads;
  view.batch_stride[1] = rows * kDepth;
  return view;
}

static double at(const samebit_view* view, int64_t i, int64_t j) {
  return ((const float*)view->data)[i * view->row_stride + j * view->col_stride];
}

static int is_hidden(const samebit_attention_options* how, int64_t i, int64_t j, int64_t distance) {
  const samebit_bool_view* visible = how->visible;
  return (how->causal && distance < 0) || (how->window && llabs(distance) >= how->window) ||
         (visible &&
          !((const char*)visible->data)[i * visible->row_stride + j * visible->col_stride]);
}

static void check_query(const samebit_attention_options* how, int64_t head, int64_t i) {
  const int64_t* list =
      how->key_rows ? how->key_rows->data + head * how->key_rows->batch_stride[1] : NULL;
  int64_t n = list ? how->key_rows->cols : kKeys;
  while (list && list[n - 1] < 0) --n;
  const int64_t query = (head * kQueries + i) * kDepth;
  double sums[kDepth] = {0};
  double total = how->sinks ? exp(at(how->sinks, i, 0)) : 0;
  for (int64_t j = 0; j < n; ++j) {
    const int64_t distance = n - kQueries + i - j;
    if (is_hidden(how, i, j, distance)) continue;
    const int64_t key = (head / (kHeads / kCacheHeads) * kKeys + (list ? list[j] : j)) * kDepth;
    double score = 0;
    for (int p = 0; p < kDepth; ++p) score += (double)q[query + p] * k[key + p];
    score *= isnan(how->scale) ? 1 / sqrt(kDepth) : how->scale;
    if (how->softcap != 0) score = how->softcap * tanh(score / how->softcap);
    if (how->mask)
      score += at(how->mask, i, j) * (how->mask_scales ? at(how->mask_scales, i, 0) : 1);
    if (how->slopes) score -= at(how->slopes, i, 0) * (double)llabs(distance);
    total += exp(score);
    for (int p = 0; p < kDepth; ++p) sums[p] += exp(score) * v[key + p];
  }
  for (int p = 0; p < kDepth; ++p) CHECK(is_near(y[query + p], sums[p] / total));
}

static samebit_status attend(const samebit_attention_options* how,
                             const samebit_call_options* options) {
  memset(y, 0xff, sizeof y);
  return samebit_attention(runtime, &q_view, &keys, &values, &y_view, how, options);
}

static void check_result(const samebit_attention_options* how) {
  for (int i = 0; i < kHeads * kQueries; ++i) check_query(how, i / kQueries, i % kQueries);
}

#define AGREES(how) (OK(attend(&(how), NULL)), check_result(&(how)))

static void each_option_has_its_effect(void) {
  MAKE(attention_options, how);
  OK(attend(NULL, NULL));
  check_result(&how);
  AGREES(how);
  how.scale = 0;
  AGREES(how);
  how.scale = 0.5F;
  how.causal = 1;
  AGREES(how);
  how.window = 5;
  how.softcap = 1.5F;
  AGREES(how);

  unsigned char flags[kKeys * kQueries];
  for (int i = 0; i < kKeys * kQueries; ++i) flags[i] = i % 4 * 85;
  MAKE(bool_view, visible);
  visible.data = flags;
  visible.rows = visible.col_stride = kQueries;
  visible.cols = kKeys;
  visible.row_stride = 1;
  how.visible = &visible;
  AGREES(how);

  float added[kQueries * kKeys], each[3][kQueries];
  const samebit_view mask = random_matrix(added, kQueries, kKeys);
  const samebit_view mask_scales = random_matrix(each[0], kQueries, 1);
  const samebit_view slopes = random_matrix(each[1], kQueries, 1);
  const samebit_view sinks = random_matrix(each[2], kQueries, 1);
  how.mask = &mask;
  added[5] = -INFINITY;
  AGREES(how);
  added[5] = 0;
  how.mask_scales = &mask_scales;
  how.slopes = &slopes;
  how.sinks = &sinks;
  AGREES(how);
}

static void each_sequence_has_its_key_rows(void) {
  const int64_t lists[kHeads][5] = {
      {8, 2, 5, 0, 1}, {3, 4, 7, -1, -1}, {6, 6, 1, 0, -1}, {4, 3, 2, 1, 0}};
  samebit_index_view key_rows = samebit_indices(lists[0], 5);
  MAKE(attention_options, how);
  how.causal = 1;
  how.key_rows = &key_rows;
  AGREES(how);
  key_rows.batch_count[1] = kHeads;
  key_rows.batch_stride[1] = 5;
  AGREES(how);
}

/// Rounds each row to values that a q8_0 block holds exactly, so that the reference still applies.
static void make_exact_in_blocks(float* data, int count) {
  for (int i = 0; i < count; ++i) data[i] = (i % kDepth == 0 ? 127 : roundf(data[i] * 127)) / 128;
}

static samebit_block_view quantized(const samebit_view* from, unsigned char* memory) {
  MAKE(block_view, blocks);
  blocks.data = memory;
  blocks.rows = kKeys;
  blocks.cols = kDepth;
  blocks.row_stride = kBlockBytes;
  blocks.batch_count[1] = kCacheHeads;
  blocks.batch_stride[1] = kKeys * kBlockBytes;
  OK(samebit_quantize(runtime, from, &blocks, NULL, SAMEBIT_NO_LIST, NULL));
  return blocks;
}

static void the_cache_may_be_q8_0(void) {
  make_exact_in_blocks(q, kHeads * kQueries * kDepth);
  make_exact_in_blocks(k, kCacheHeads * kKeys * kDepth);
  make_exact_in_blocks(v, kCacheHeads * kKeys * kDepth);
  unsigned char memory[2][kCacheHeads * kKeys * kBlockBytes];
  const samebit_block_view k_blocks = quantized(&k_view, memory[0]);
  const samebit_block_view v_blocks = quantized(&v_view, memory[1]);
  MAKE(cache, k_cache);
  MAKE(cache, v_cache);
  k_cache.blocks = &k_blocks;
  v_cache.blocks = &v_blocks;
  MAKE(attention_options, how);
  how.causal = 1;
  memset(y, 0xff, sizeof y);
  OK(samebit_attention(runtime, &q_view, &k_cache, &v_cache, &y_view, &how, NULL));
  check_result(&how);
}

static int is_unwritten(void) {
  unsigned char fill[sizeof y];
  memset(fill, 0xff, sizeof fill);
  return same_bytes(y, fill, sizeof y);
}

static void it_uses_the_callers_scratch(void) {
  MAKE(attention_options, how);
  MAKE(call_options, options);
  samebit_view shape = q_view;
  shape.data = NULL;
  size_t size = 0;
  OK(samebit_attention_scratch_size(runtime, &shape, &keys, &values, &shape, NULL, NULL, &size));
  REFUSED(samebit_attention_scratch_size(runtime, &shape, &keys, &values, &shape, NULL, NULL, NULL),
          "size is null");
  options.scratch = malloc(size);
  options.scratch_size = size - 1;
  REFUSED(attend(NULL, &options), "scratch");
  CHECK(is_unwritten());
  options.scratch_size = size;
  OK(attend(NULL, &options));
  check_result(&how);
  free(options.scratch);
}

static void check_refusal(const samebit_attention_options* how, const char* words) {
  REFUSED(attend(how, NULL), words);
  CHECK(is_unwritten());
}

static void bad_arguments_are_refused(void) {
  MAKE(attention_options, defaults);
  samebit_attention_options how;
  memset(&how, 0, sizeof how);
  check_refusal(&how, "attention was not initialized: call samebit_attention_options_init");
  how = defaults;
  how.window = -1;
  check_refusal(&how, "window is -1");
  how = defaults;
  how.softcap = -2;
  check_refusal(&how, "softcap is -2");
  how = defaults;
  how.scale = NAN;
  check_refusal(&how, "scale is nan");
  how = defaults;
  how.mask = &q_view;
  check_refusal(&how, "mask is [3, 32]");
  how = defaults;
  const int64_t list[] = {0, 1, kKeys};
  samebit_index_view key_rows = samebit_indices(list, 3);
  how.key_rows = &key_rows;
  check_refusal(&how, "key_rows[2] is 9");
  key_rows.data = NULL;
  check_refusal(&how, "key_rows");
  key_rows.header = q_view.header;
  check_refusal(&how, "attention.key_rows was not initialized");

  MAKE(block_view, blocks);
  values.blocks = &blocks;
  check_refusal(NULL, "v has both floats and blocks");
  values.floats = NULL;
  values.blocks = NULL;
  check_refusal(NULL, "v has neither floats nor blocks");
  values.floats = &v_view;
  REFUSED(samebit_attention(NULL, &q_view, &keys, &values, &y_view, NULL, NULL), "runtime is null");
  REFUSED(samebit_attention(runtime, NULL, &keys, &values, &y_view, NULL, NULL), "q is null");
  REFUSED(samebit_attention(runtime, &q_view, NULL, &values, &y_view, NULL, NULL), "k is null");
  REFUSED(samebit_attention(runtime, &q_view, &keys, &values, NULL, NULL, NULL), "y is null");
  CHECK(is_unwritten());
}

int main(void) {
  OK(samebit_runtime_open(NULL, &runtime));
  q_view = random_heads(q, kHeads, kQueries);
  y_view = random_heads(y, kHeads, kQueries);
  k_view = random_heads(k, kCacheHeads, kKeys);
  v_view = random_heads(v, kCacheHeads, kKeys);
  samebit_cache_init(&keys, sizeof keys);
  samebit_cache_init(&values, sizeof values);
  keys.floats = &k_view;
  values.floats = &v_view;

  each_option_has_its_effect();
  each_sequence_has_its_key_rows();
  the_cache_may_be_q8_0();
  it_uses_the_callers_scratch();
  bad_arguments_are_refused();
  samebit_runtime_free(runtime);
  return 0;
}
