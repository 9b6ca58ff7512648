#include "coverage.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <mutex>
#include <set>
#include <stdexcept>

#include "buffer.hpp"
#include "ggml-backend-impl.h"
#include "ggml-impl.h"
#include "steps/steps.hpp"

namespace samebit::ggml {
namespace {

template <class T>
bool is_among(T value, std::initializer_list<T> values) {
  return std::ranges::count(values, value) > 0;
}

template <class Test>
bool any_source(const ggml_tensor& node, const Test& test) {
  return std::ranges::any_of(node.src, [&](auto* source) { return source && test(*source); });
}

bool is_quantized(const ggml_tensor& tensor) { return ggml_is_quantized(tensor.type); }

/// Some CPUs flush subnormals on the way to bf16, and most blocks take two steps to decode.
bool converts_exactly(ggml_type from, ggml_type to) {
  return from == to ||
         (is_among(to, {GGML_TYPE_F32, GGML_TYPE_F16, GGML_TYPE_I32}) &&
          (!ggml_is_quantized(from) || is_among(from, {GGML_TYPE_Q8_0, GGML_TYPE_Q4_0})));
}

bool is_strict() {
  const char* text = std::getenv("SAMEBIT_STRICT");
  return text && *text && text != std::string_view("0");
}

bool is_computed_by(ggml_backend_dev_t device, const ggml_tensor& node) {
  if (ggml_backend_dev_type(device) != GGML_BACKEND_DEVICE_TYPE_ACCEL)
    return node.buffer && node.buffer->buft->device == device && !is_on_host(node);
  // An accelerator such as BLAS works in the host's memory, and is asked before the CPU.
  return ggml_backend_dev_supports_op(device, &node) &&
         !any_source(node, [](const ggml_tensor& source) { return !is_on_host(source); });
}

}  // namespace

bool is_idle(const ggml_tensor& node) {
  return ggml_op_is_empty(node.op) || ggml_is_empty(&node) ||
         !(node.flags & GGML_TENSOR_FLAG_COMPUTE);
}

bool takes_packed(const ggml_tensor& node) {
  return (is_product(node) || is_lookup(node)) && is_ours(*node.src[0]);
}

bool needs_unpacking(const ggml_tensor& node) {
  return !ggml_op_is_empty(node.op) && any_source(node, is_ours) && !takes_packed(node);
}

bool is_exact_in_ggml(const ggml_tensor& node) {
  const auto is_whole = [&](int parameter) {
    const float value = ggml_get_op_params_f32(&node, parameter);
    return value == std::trunc(value) && std::abs(value) * static_cast<float>(node.ne[0]) < 0x1p24F;
  };
  switch (node.op) {
    case GGML_OP_DUP:
    case GGML_OP_CPY:
    case GGML_OP_CONT:
    case GGML_OP_GET_ROWS:
    case GGML_OP_SET_ROWS:
      return converts_exactly(node.src[0]->type, node.type);
    case GGML_OP_SCALE:
      return ggml_get_op_params_f32(&node, 1) == 0;  // With a bias it may or may not be fused.
    case GGML_OP_ARANGE:
      return is_whole(2);
    case GGML_OP_POOL_1D:
    case GGML_OP_POOL_2D:
      return ggml_get_op_params_i32(&node, 0) == GGML_OP_POOL_MAX;
    case GGML_OP_UPSCALE:
      return ggml_get_op_params_i32(&node, 0) == GGML_SCALE_MODE_NEAREST;
    case GGML_OP_UNARY:
      return is_among(ggml_get_unary_op(&node),
                      {GGML_UNARY_OP_ABS, GGML_UNARY_OP_SGN, GGML_UNARY_OP_NEG, GGML_UNARY_OP_STEP,
                       GGML_UNARY_OP_RELU, GGML_UNARY_OP_FLOOR, GGML_UNARY_OP_CEIL,
                       GGML_UNARY_OP_ROUND, GGML_UNARY_OP_TRUNC});
    default:
      return is_among(node.op,
                      {GGML_OP_CONCAT, GGML_OP_REPEAT, GGML_OP_SET, GGML_OP_DIAG, GGML_OP_PAD,
                       GGML_OP_PAD_REFLECT_1D, GGML_OP_ROLL, GGML_OP_TRI, GGML_OP_FILL,
                       GGML_OP_IM2COL, GGML_OP_TOP_K_MASK, GGML_OP_ARGMAX, GGML_OP_CLAMP}) ||
             (is_among(node.op, {GGML_OP_ADD, GGML_OP_ADD_ID, GGML_OP_ACC, GGML_OP_SUB, GGML_OP_MUL,
                                 GGML_OP_DIV, GGML_OP_SQR, GGML_OP_SQRT, GGML_OP_LEAKY_RELU}) &&
              !any_source(node, is_quantized));
  }
}

bool depends_on_batch(const ggml_tensor& node) {
  const std::string_view name = node.name;
  // MiniMax's lightning attention and its sparse attention. The layer's number follows.
  return name.starts_with("block_decay-") || name.starts_with("msa_bs-");
}

void report(const ggml_tensor& node, const std::string& detail) {
  const std::string what = ggml_op_desc(&node) + detail;
  if (is_strict()) {
    throw std::runtime_error(what +
                             " is outside the promise of the same bits, and SAMEBIT_STRICT "
                             "is set");
  }
  static std::mutex mutex;
  static std::set<std::string> said;
  const std::lock_guard lock(mutex);
  if (!said.insert(what).second) return;
  GGML_LOG_WARN(
      "samebit: %s (first in '%s') is outside the promise of the same bits, so this model's "
      "results may vary with the batch or the machine. SAMEBIT_STRICT=1 makes that an error.\n",
      what.c_str(), node.name);
}

void report(const ggml_tensor& node) {
  const ggml_tensor* blocks = &node;
  for (const ggml_tensor* source : node.src) {
    if (source && !is_quantized(*blocks)) blocks = source;
  }
  report(node, is_quantized(*blocks) ? std::string(" of ") + ggml_type_name(blocks->type) : "");
}

void report_other_devices(const ggml_cgraph& part) {
  const ggml_hash_set& whole = part.visited_hash_set;
  for (std::size_t i = 0; i < ggml_backend_dev_count(); ++i) {
    ggml_backend_dev_t device = ggml_backend_dev_get(i);
    if (device == buffer_type()->device ||
        ggml_backend_dev_type(device) == GGML_BACKEND_DEVICE_TYPE_CPU) {
      continue;
    }
    for (std::size_t slot = 0; slot < whole.size; ++slot) {
      if (!ggml_bitset_get(whole.used, slot)) continue;
      const ggml_tensor& node = *whole.keys[slot];
      // Any device that is given work is given products, so one line names it.
      if (node.op != GGML_OP_MUL_MAT || is_idle(node) || !is_computed_by(device, node)) continue;
      report(node, std::string(" on ") + ggml_backend_dev_name(device));
      break;
    }
  }
}

}  // namespace samebit::ggml
