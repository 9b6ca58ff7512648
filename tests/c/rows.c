// The operations along rows and a gated pair from C, against their definitions in double.
#include "check.h"

enum { kRows = 3, kCols = 32, kCount = kRows * kCols, kBlockBytes = 34 };

static samebit_runtime* runtime;
static float x[kCount], y[kCount], weight[kCols], bias[kCols];
static samebit_view x_view, y_view, weight_view, bias_view;

static double silu(double value) { return value / (1 + exp(-value)); }

static void softmax_and_sums(void) {
  float plain[kRows], weighted[kRows];
  const samebit_view plain_view = random_matrix(plain, kRows, 1);
  const samebit_view weighted_view = random_matrix(weighted, kRows, 1);
  OK(samebit_softmax(runtime, &x_view, &y_view, NULL));
  OK(samebit_row_sums(runtime, &x_view, &plain_view, NULL, NULL));
  OK(samebit_row_sums(runtime, &x_view, &weighted_view, &weight_view, NULL));
  for (int i = 0; i < kRows; ++i) {
    double sum = 0, dot = 0, total = 0;
    for (int j = 0; j < kCols; ++j) {
      const double value = x[i * kCols + j];
      sum += value;
      dot += value * weight[j];
      total += exp(value);
    }
    CHECK(is_near(plain[i], sum) && is_near(weighted[i], dot));
    for (int j = i * kCols; j < (i + 1) * kCols; ++j)
      CHECK(is_near(y[j] * total, exp((double)x[j])));
  }
}

static void check_norm(int centred, const samebit_norm_options* how, double eps) {
  // Values this small show which eps was used.
  float small[kCount];
  const samebit_view view = random_matrix(small, kRows, kCols);
  for (int i = 0; i < kCount; ++i) small[i] /= 256;
  OK((centred ? samebit_layer_norm : samebit_rms_norm)(runtime, &view, &y_view, how, NULL));
  for (int i = 0; i < kCount; i += kCols) {
    double mean = 0, square = 0;
    for (int j = 0; centred && j < kCols; ++j) mean += (double)small[i + j] / kCols;
    for (int j = 0; j < kCols; ++j) square += pow(small[i + j] - mean, 2) / kCols;
    for (int j = 0; j < kCols; ++j) {
      const double normal = (small[i + j] - mean) / sqrt(square + eps);
      CHECK(is_near(y[i + j], how ? normal * weight[j] + bias[j] : normal));
    }
  }
}

static void norms(void) {
  for (int centred = 0; centred < 2; ++centred) {
    MAKE(norm_options, how);
    how.weight = &weight_view;
    how.bias = &bias_view;
    check_norm(centred, NULL, centred ? 1e-5 : 1e-6);
    check_norm(centred, &how, centred ? 1e-5 : 1e-6);
    how.eps = 0;
    check_norm(centred, &how, 0);
  }
}

/// How much of the scale YaRN gives a pair.
static double ramp(const samebit_rope_options* how, double dims, int pair) {
  const double turns = (double)how->yarn->original_context / (2 * acos(-1));
  double low = dims * log(turns / how->yarn->beta_fast) / (2 * log((double)how->base));
  double high = dims * log(turns / how->yarn->beta_slow) / (2 * log((double)how->base));
  if (how->yarn->truncate) {
    low = floor(low);
    high = ceil(high);
  }
  return fmin(fmax((pair - low) / (high - low), 0), 1);
}

static void check_rope(const samebit_rope_options* given, const samebit_rope_options* how) {
  const int64_t list[kRows] = {7, 0, 2};
  const samebit_index_view positions = samebit_indices(list, kRows);
  OK(samebit_rope(runtime, &x_view, &positions, &y_view, given, NULL));
  const int dims = how->dims ? (int)how->dims : kCols;
  const int halves = how->pairing == SAMEBIT_PAIRING_HALVES;
  const double amplitude = how->amplitude * (how->yarn ? 1 - 0.1 * log((double)how->scale) : 1);
  for (int i = 0; i < kRows; ++i) {
    for (int pair = 0; pair < dims / 2; ++pair) {
      double angle = (double)list[i] * pow(how->base, -2.0 * pair / dims);
      angle *= 1 + (how->scale - 1) * (how->yarn ? ramp(how, dims, pair) : 1);
      if (how->factors) angle /= ((const float*)how->factors->data)[pair];
      const int a = i * kCols + (halves ? pair : 2 * pair);
      const int b = a + (halves ? dims / 2 : 1);
      CHECK(is_near(y[a], amplitude * (x[a] * cos(angle) - x[b] * sin(angle))));
      CHECK(is_near(y[b], amplitude * (x[a] * sin(angle) + x[b] * cos(angle))));
    }
    for (int j = dims; j < kCols; ++j) CHECK(y[i * kCols + j] == x[i * kCols + j]);
  }
}

static void rope(void) {
  MAKE(rope_options, how);
  CHECK(how.base == 10000 && how.scale == 1 && how.amplitude == 1);
  check_rope(NULL, &how);
  check_rope(&how, &how);
  const float list[] = {1, 2, 1, 3, 1, 1.5F, 4, 1};
  const samebit_view factors = samebit_matrix(list, SAMEBIT_DTYPE_F32, 1, 8);
  how.pairing = SAMEBIT_PAIRING_NEIGHBOURS;
  how.dims = 16;
  how.base = 500;
  how.scale = 0.25F;
  how.amplitude = 1.5F;
  how.factors = &factors;
  check_rope(&how, &how);
  MAKE(yarn, yarn);
  CHECK(yarn.beta_fast == 32 && yarn.beta_slow == 1 && yarn.truncate == 1);
  yarn.original_context = 512;
  how.yarn = &yarn;
  check_rope(&how, &how);
  yarn.truncate = 0;
  check_rope(&how, &how);
}

static void elementwise(void) {
  OK(samebit_elementwise(runtime, SAMEBIT_FUNCTION_EXP, &x_view, &y_view, NULL, NULL));
  for (int i = 0; i < kCount; ++i) CHECK(is_near(y[i], exp((double)x[i])));
  MAKE(elementwise_options, operands);
  operands.exponent = &bias_view;
  operands.gate = &weight_view;
  OK(samebit_elementwise(runtime, SAMEBIT_FUNCTION_POW, &y_view, &y_view, &operands, NULL));
  for (int i = 0; i < kCount; ++i)
    CHECK(is_near(y[i], exp((double)x[i] * bias[i % kCols]) * weight[i % kCols]));
}

static samebit_block_view blocks_in(void* memory) {
  MAKE(block_view, blocks);
  blocks.data = memory;
  blocks.rows = kRows;
  blocks.cols = kCols;
  blocks.row_stride = kBlockBytes;
  return blocks;
}

static void quantize_writes_what_pack_does(samebit_format format) {
  unsigned char cache[kRows][kBlockBytes], packed[kBlockBytes];
  samebit_block_view to = blocks_in(cache);
  to.format = format;
  const int64_t to_rows[kRows] = {2, 0, 1};
  OK(samebit_quantize(runtime, &x_view, &to, to_rows, kRows, NULL));
  samebit_weights* weights;
  size_t size;
  OK(samebit_pack(runtime, &x_view, format, NULL, &weights));
  OK(samebit_row_bytes(format, kCols, &size));
  for (int i = 0; i < kRows; ++i) {
    OK(samebit_read_rows(runtime, weights, i, packed, size, NULL));
    CHECK(same_bytes(cache[to_rows[i]], packed, size));
  }
  samebit_weights_free(weights);
}

static void a_gated_pair_is_one_call(void) {
  float w[2][kCols * kCols];
  samebit_weights* weights[2];
  samebit_projection pair[2];
  for (int i = 0; i < 2; ++i) {
    const samebit_view view = random_matrix(w[i], kCols, kCols);
    OK(samebit_pack(runtime, &view, SAMEBIT_FORMAT_NONE, NULL, &weights[i]));
    samebit_projection_init(&pair[i], sizeof pair[i]);
    pair[i].weights = weights[i];
    pair[i].y = &y_view;
  }
  MAKE(epilogue, gated);
  gated.activation = SAMEBIT_ACTIVATION_SILU;
  gated.gate = &y_view;
  pair[1].epilogue = &gated;
  OK(samebit_linear_group(runtime, &x_view, pair, 2, NULL));
  for (int i = 0; i < kCount; ++i) {
    double up = 0, gate = 0;
    for (int p = 0; p < kCols; ++p) {
      const double input = x[i - i % kCols + p];
      up += input * w[0][i % kCols * kCols + p];
      gate += input * w[1][i % kCols * kCols + p];
    }
    CHECK(is_near(y[i], silu(gate) * up));
  }
  samebit_weights_free(weights[0]);
  samebit_weights_free(weights[1]);
}

static void bad_arguments_are_refused(void) {
  float before[kCount];
  memcpy(before, y, sizeof y);
  REFUSED(samebit_softmax(NULL, &x_view, &y_view, NULL), "runtime is null");
  REFUSED(samebit_softmax(runtime, NULL, &y_view, NULL), "x is null");
  REFUSED(samebit_row_sums(runtime, &x_view, &y_view, NULL, NULL), "the result is [3, 1]");
  REFUSED(samebit_layer_norm(runtime, &x_view, NULL, NULL, NULL), "y is null");
  MAKE(norm_options, norm);
  norm.eps = NAN;
  REFUSED(samebit_rms_norm(runtime, &x_view, &y_view, &norm, NULL), "eps is nan");
  REFUSED(samebit_elementwise(runtime, 77, &x_view, &y_view, NULL, NULL), "77");
  REFUSED(samebit_elementwise(runtime, SAMEBIT_FUNCTION_POW, &x_view, &y_view, NULL, NULL),
          "pow needs an exponent");

  const int64_t list[kRows] = {0, 1, kRows};
  const samebit_index_view positions = samebit_indices(list, kRows);
  REFUSED(samebit_rope(runtime, &x_view, NULL, &y_view, NULL, NULL), "positions is null");
  MAKE(rope_options, how);
  MAKE(yarn, yarn);
  how.yarn = &yarn;
  REFUSED(samebit_rope(runtime, &x_view, &positions, &y_view, &how, NULL), "original_context is 0");
  how.pairing = 78;
  REFUSED(samebit_rope(runtime, &x_view, &positions, &y_view, &how, NULL), "78");
  yarn.header = how.header;
  REFUSED(samebit_rope(runtime, &x_view, &positions, &y_view, &how, NULL),
          "rope.yarn was not initialized: call samebit_yarn_init");

  samebit_block_view to = blocks_in(y);
  REFUSED(samebit_quantize(runtime, &x_view, NULL, NULL, SAMEBIT_NO_LIST, NULL), "to is null");
  REFUSED(samebit_quantize(runtime, &x_view, &to, NULL, kRows, NULL), "to_rows is null");
  REFUSED(samebit_quantize(runtime, &x_view, &to, list, kRows, NULL), "to_rows[2] is 3");
  to.format = 79;
  REFUSED(samebit_quantize(runtime, &x_view, &to, NULL, SAMEBIT_NO_LIST, NULL), "79");
  CHECK(same_bytes(y, before, sizeof y));
}

static int run_backwards(void* steps, int64_t tasks, samebit_task_body body, void* body_context) {
  ++*(int*)steps;
  while (tasks-- > 0) body(body_context, tasks, (int)(tasks % 3));
  return 0;
}

static void an_executor_runs_the_work(void) {
  enum { kSide = 512 };
  static float shared[kSide * kSide], pooled[kSide * kSide];
  const samebit_view shared_view = random_matrix(shared, kSide, kSide);
  const samebit_view pooled_view = random_matrix(pooled, kSide, kSide);
  int steps = 0;
  MAKE(executor, executor);
  executor.max_workers = 3;
  executor.run = run_backwards;
  executor.context = &steps;
  MAKE(call_options, options);
  options.executor = &executor;
  OK(samebit_softmax(runtime, &shared_view, &pooled_view, NULL));
  OK(samebit_softmax(runtime, &shared_view, &shared_view, &options));
  CHECK(steps > 0 && same_bytes(shared, pooled, sizeof shared));
}

int main(void) {
  OK(samebit_runtime_open(NULL, &runtime));
  x_view = random_matrix(x, kRows, kCols);
  y_view = random_matrix(y, kRows, kCols);
  weight_view = random_matrix(weight, 1, kCols);
  bias_view = random_matrix(bias, 1, kCols);

  softmax_and_sums();
  norms();
  rope();
  elementwise();
  quantize_writes_what_pack_does(SAMEBIT_FORMAT_Q8_0);
  quantize_writes_what_pack_does(SAMEBIT_FORMAT_Q4_0);
  a_gated_pair_is_one_call();
  bad_arguments_are_refused();
  an_executor_runs_the_work();
  samebit_runtime_free(runtime);
  return 0;
}
