// The C interface: attention, and the operations along rows.
#include "api/c/handles.hpp"

using namespace samebit;
using namespace samebit::c;

namespace {

template <class Value, class T>
Strided<Value> strided_of(const c::Kind<T>& kind, const T* given, const Path& path) {
  const T from = load(kind, given, path);
  return {static_cast<const Value*>(from.data),
          from.rows,
          from.cols,
          from.row_stride,
          from.col_stride,
          axes_of(from),
          storage_in(from.tensor)};
}

BlockView block_view_of(const samebit_block_view* given, const Path& path) {
  const samebit_block_view from = load(kBlockView, given, path);
  return {const_cast<void*>(from.data),
          static_cast<Format>(from.format),
          from.rows,
          from.cols,
          from.row_stride,
          axes_of(from),
          storage_in(from.tensor)};
}

CacheView cache_view_of(const samebit_cache* given, const Path& path) {
  const samebit_cache from = load(kCache, given, path);
  if (!from.floats == !from.blocks) {
    refuse(path, from.floats ? " has both floats and blocks" : " has neither floats nor blocks",
           ", but needs exactly one");
  }
  if (from.floats) return view_of(from.floats, {"floats", &path});
  return ConstBlockView(block_view_of(from.blocks, {"blocks", &path}));
}

AttentionOptions options_of(const samebit_attention_options* given, const Path& path) {
  if (!given) return {};
  const samebit_attention_options from = load(kAttentionOptions, given, path);
  AttentionOptions to = {.scale = if_set(from.scale),
                         .causal = from.causal != 0,
                         .mask = optional_view_of(from.mask, {"mask", &path}),
                         .mask_scales = optional_view_of(from.mask_scales, {"mask_scales", &path}),
                         .slopes = optional_view_of(from.slopes, {"slopes", &path}),
                         .sinks = optional_view_of(from.sinks, {"sinks", &path})};
  if (from.window != 0) to.window = from.window;
  // By its bits, since the calling thread may be treating subnormals as 0.
  if (std::bit_cast<std::uint32_t>(from.softcap) << 1 != 0) to.softcap = from.softcap;
  if (from.visible) to.visible = strided_of<bool>(kBoolView, from.visible, {"visible", &path});
  if (from.key_rows) {
    to.key_rows = strided_of<std::int64_t>(kIndexView, from.key_rows, {"key_rows", &path});
  }
  return to;
}

NormOptions options_of(const samebit_norm_options* given, const Path& path) {
  if (!given) return {};
  const samebit_norm_options from = load(kNormOptions, given, path);
  return {optional_view_of(from.weight, {"weight", &path}),
          optional_view_of(from.bias, {"bias", &path}), if_set(from.eps)};
}

RopeOptions options_of(const samebit_rope_options* given, const Path& path) {
  if (!given) return {};
  const samebit_rope_options from = load(kRopeOptions, given, path);
  RopeOptions to = {.pairing = static_cast<Pairing>(from.pairing),
                    .dims = from.dims,
                    .base = from.base,
                    .scale = from.scale,
                    .amplitude = from.amplitude,
                    .factors = optional_view_of(from.factors, {"factors", &path})};
  if (from.yarn) {
    const samebit_yarn yarn = load(kYarn, from.yarn, {"yarn", &path});
    to.yarn = Yarn{yarn.original_context, yarn.beta_fast, yarn.beta_slow, yarn.truncate != 0};
  }
  return to;
}

ElementwiseOptions options_of(const samebit_elementwise_options* given, const Path& path) {
  if (!given) return {};
  const samebit_elementwise_options from = load(kElementwiseOptions, given, path);
  return {optional_view_of(from.gate, {"gate", &path}),
          optional_view_of(from.exponent, {"exponent", &path})};
}

}  // namespace

samebit_status samebit_attention(samebit_runtime* runtime, const samebit_view* q,
                                 const samebit_cache* k, const samebit_cache* v,
                                 const samebit_view* y, const samebit_attention_options* attention,
                                 const samebit_call_options* options) {
  return guard([&] {
    const Call call(runtime, options);
    call.runtime.attention(view_of(q, {"q"}), cache_view_of(k, {"k"}), cache_view_of(v, {"v"}),
                           view_of<void>(y, {"y"}), options_of(attention, {"attention"}),
                           call.options);
  });
}

samebit_status samebit_attention_scratch_size(samebit_runtime* runtime, const samebit_view* q,
                                              const samebit_cache* k, const samebit_cache* v,
                                              const samebit_view* y,
                                              const samebit_attention_options* attention,
                                              const samebit_call_options* options, size_t* size) {
  return guard(size, "size", [&] {
    const Call call(runtime, options);
    return call.runtime.scratch_size(view_of(q, {"q"}), cache_view_of(k, {"k"}),
                                     cache_view_of(v, {"v"}), view_of<void>(y, {"y"}),
                                     options_of(attention, {"attention"}), call.options);
  });
}

samebit_status samebit_softmax(samebit_runtime* runtime, const samebit_view* x,
                               const samebit_view* y, const samebit_call_options* options) {
  return guard([&] {
    const Call call(runtime, options);
    call.runtime.softmax(view_of(x, {"x"}), view_of<void>(y, {"y"}), call.options);
  });
}

samebit_status samebit_row_sums(samebit_runtime* runtime, const samebit_view* x,
                                const samebit_view* y, const samebit_view* factor,
                                const samebit_call_options* options) {
  return guard([&] {
    const Call call(runtime, options);
    call.runtime.row_sums(view_of(x, {"x"}), view_of<void>(y, {"y"}),
                          optional_view_of(factor, {"factor"}), call.options);
  });
}

samebit_status samebit_rms_norm(samebit_runtime* runtime, const samebit_view* x,
                                const samebit_view* y, const samebit_norm_options* norm,
                                const samebit_call_options* options) {
  return guard([&] {
    const Call call(runtime, options);
    call.runtime.rms_norm(view_of(x, {"x"}), view_of<void>(y, {"y"}), options_of(norm, {"norm"}),
                          call.options);
  });
}

samebit_status samebit_layer_norm(samebit_runtime* runtime, const samebit_view* x,
                                  const samebit_view* y, const samebit_norm_options* norm,
                                  const samebit_call_options* options) {
  return guard([&] {
    const Call call(runtime, options);
    call.runtime.layer_norm(view_of(x, {"x"}), view_of<void>(y, {"y"}), options_of(norm, {"norm"}),
                            call.options);
  });
}

samebit_status samebit_rope(samebit_runtime* runtime, const samebit_view* x,
                            const samebit_index_view* positions, const samebit_view* y,
                            const samebit_rope_options* rope, const samebit_call_options* options) {
  return guard([&] {
    const Call call(runtime, options);
    call.runtime.rope(view_of(x, {"x"}),
                      strided_of<std::int64_t>(kIndexView, positions, {"positions"}),
                      view_of<void>(y, {"y"}), options_of(rope, {"rope"}), call.options);
  });
}

samebit_status samebit_elementwise(samebit_runtime* runtime, samebit_function function,
                                   const samebit_view* x, const samebit_view* y,
                                   const samebit_elementwise_options* operands,
                                   const samebit_call_options* options) {
  return guard([&] {
    const Call call(runtime, options);
    call.runtime.elementwise(static_cast<Function>(function), view_of(x, {"x"}),
                             view_of<void>(y, {"y"}), options_of(operands, {"operands"}),
                             call.options);
  });
}

samebit_status samebit_quantize(samebit_runtime* runtime, const samebit_view* from,
                                const samebit_block_view* to, const int64_t* to_rows,
                                int64_t to_row_count, const samebit_call_options* options) {
  return guard([&] {
    const Call call(runtime, options);
    call.runtime.quantize(view_of(from, {"from"}), block_view_of(to, {"to"}),
                          list_of(to_rows, to_row_count, {"to_rows"}), call.options);
  });
}
