// ggml's flash attention and its operations along rows. The mode "serial" keeps to one thread,
// which spares a small operation the barrier after it.
#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "ggml.hpp"
#include "worker.hpp"

namespace samebit::bench {
namespace {

// A model's operation is one node among hundreds, which share the cost of starting a graph.
constexpr int small_repeats = 64;
constexpr std::size_t most_nodes = 3 * small_repeats + 8;

class Graphs {
 public:
  Graphs(const LayerWork& work, const LayerOperands& in)
      : work_(work),
        in_(in),
        context_(ggml_init({work.cache().copies() * (most_nodes * ggml_tensor_overhead() +
                                                     ggml_graph_overhead_custom(most_nodes, false)),
                            nullptr, true}),
                 ggml_free),
        positions_(in.positions.begin(), in.positions.end()),
        x_(tensor(in.x.data(), GGML_TYPE_F32, work.width, work.heads * work.group, work.m)),
        factor_(tensor(in.factor.data(), GGML_TYPE_F32, work.width, 1, work.gated ? work.m : 1)),
        bias_(tensor(in.bias.data(), GGML_TYPE_F32, work.width)),
        position_list_(tensor(positions_.data(), GGML_TYPE_I32, work.m)) {
    // One token sees every key, and ggml is quicker without a mask.
    if (work.kind != LayerKind::attention || work.m == 1) return;
    mask_memory_ = Buffer(work.m * work.keys * sizeof(ggml_fp16_t));
    for (std::int64_t i = 0; i < work.m; ++i) {
      ggml_fp16_t* row = mask_memory_.as<ggml_fp16_t>() + i * work.keys;
      std::fill(row, row + work.keys, ggml_fp32_to_fp16(-INFINITY));
      std::fill(row, row + work.keys - work.m + i + 1, ggml_fp32_to_fp16(0));
    }
    mask_ = tensor(mask_memory_.data(), GGML_TYPE_F16, work.keys, work.m);
  }

  ggml_cgraph* graph(std::size_t copy, int repeats) {
    ggml_cgraph* nodes = ggml_new_graph_custom(context_.get(), most_nodes, false);
    for (int i = 0; i < repeats; ++i) ggml_build_forward_expand(nodes, in_y(operation(copy)));
    return nodes;
  }

 private:
  ggml_tensor* tensor(void* data, ggml_type type, std::int64_t cols, std::int64_t rows = 1,
                      std::int64_t matrices = 1) {
    ggml_tensor* made = ggml_new_tensor_3d(context_.get(), type, cols, rows, matrices);
    made->data = data;
    return made;
  }

  // Each step works in place, as ggml's allocator would have it.
  ggml_tensor* in_y(ggml_tensor* step) const {
    step->data = in_.y.data();
    return step;
  }

  ggml_tensor* operation(std::size_t copy) {
    ggml_context* c = context_.get();
    switch (work_.kind) {
      case LayerKind::attention: {
        const auto half = [&](std::size_t i) {
          return tensor(in_.caches.data() + (2 * copy + i) * work_.bytes() / 2,
                        type_of(work_.format), work_.width, work_.keys, work_.heads);
        };
        return ggml_flash_attn_ext(c, ggml_permute(c, x_, 0, 2, 1, 3), half(0), half(1), mask_,
                                   1 / std::sqrt(static_cast<float>(work_.width)), 0, 0);
      }
      case LayerKind::softmax:
        return ggml_soft_max(c, x_);
      case LayerKind::rms_norm:
        return ggml_mul(c, in_y(ggml_rms_norm(c, x_, LayerWork::eps)), factor_);
      case LayerKind::layer_norm:
        return ggml_add(c, in_y(ggml_mul(c, in_y(ggml_norm(c, x_, LayerWork::eps)), factor_)),
                        bias_);
      case LayerKind::rope:
        return ggml_rope(
            c, x_, position_list_, static_cast<int>(work_.width),
            work_.pairing == Pairing::halves ? GGML_ROPE_TYPE_NEOX : GGML_ROPE_TYPE_NORMAL);
      case LayerKind::elementwise:
        break;
    }
    const auto either = [&](auto alone, auto gated) {
      return work_.gated ? gated(c, x_, factor_) : alone(c, x_);
    };
    if (work_.function == Function::relu) return either(ggml_relu, ggml_reglu_split);
    if (work_.function == Function::gelu) return either(ggml_gelu_erf, ggml_geglu_erf_split);
    if (work_.function == Function::gelu_tanh) return either(ggml_gelu, ggml_geglu_split);
    return either(ggml_silu, ggml_swiglu_split);
  }

  LayerWork work_;
  LayerOperands in_;
  std::shared_ptr<ggml_context> context_;
  std::vector<std::int32_t> positions_;
  Buffer mask_memory_;
  ggml_tensor* x_;
  ggml_tensor* factor_;
  ggml_tensor* bias_;
  ggml_tensor* position_list_;
  ggml_tensor* mask_ = nullptr;
};

}  // namespace

LayerContender load_layer(const Setup& setup, const LayerWork& work, const LayerOperands& in) {
  const bool serial = setup.mode == "serial";
  if (serial && setup.threads == 1) return {};
  static ggml_backend* const backend = start_backend(serial ? 1 : setup.threads);
  const int repeats = work.kind != LayerKind::attention && work.m == 1 ? small_repeats : 1;
  const auto owner = std::make_shared<Graphs>(work, in);
  std::vector<ggml_cgraph*> graphs(work.cache().copies());
  for (std::size_t copy = 0; copy < graphs.size(); ++copy)
    graphs[copy] = owner->graph(copy, repeats);
  return {.call = [owner,
                   graphs](std::size_t copy) { ggml_backend_graph_compute(backend, graphs[copy]); },
          .repeats = repeats};
}

}  // namespace samebit::bench
