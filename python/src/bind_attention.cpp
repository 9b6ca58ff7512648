// samebit.attention.
#include <nanobind/stl/optional.h>

#include <utility>

#include "bind.hpp"
#include "calls/layer.hpp"
#include "calls/weights.hpp"
#include "docstrings.hpp"

namespace samebit::python {
namespace {

using namespace nb::literals;

/// The axes that one attention has: heads, tokens and depth.
constexpr int kHeadAxes = 3;

void check_has_tokens(const Array& array) {
  if (array.shape.size() >= 2) return;
  refuse(PyExc_ValueError, array.label, " has shape ", array.shape,
         ", but must be (..., heads, tokens, depth) or (tokens, depth)");
}

/// What `cache_format` says of k, which is 0, or of v.
std::optional<Format> format_of_cache(nb::handle given, int which) {
  const bool pair =
      (nb::isinstance<nb::tuple>(given) || nb::isinstance<nb::list>(given)) && nb::len(given) == 2;
  const nb::object one = pair ? nb::object(given[which]) : nb::borrow(given);
  if (one.is_none()) return std::nullopt;
  if (!nb::isinstance<nb::str>(one)) {
    refuse(PyExc_TypeError, "cache_format is ", nb::repr(given).c_str(),
           ", but must be a format's name, or a pair with a name or None for each of k and v");
  }
  return parse_format(text_of(one));
}

/// The usual advice for bytes, to convert them, would make nonsense of blocks.
Array float_cache(const char* argument, nb::handle object) try {
  return input(argument, object);
} catch (const nb::python_error&) {
  if (!text_of(nb::getattr(object, "dtype", nb::none())).ends_with("uint8")) throw;
  refuse(PyExc_TypeError, argument,
         " has dtype uint8, so cache_format must name its blocks' format");
}

/// The keys or the values.
struct Cache {
  Cache(const char* argument, nb::handle object, std::optional<Format> blocks, const Array& q)
      : array(blocks ? input(argument, object, Use::operand, Item::byte)
                     : float_cache(argument, object)),
        format(blocks) {
    check_has_tokens(array);
    depth = array.shape.last();
    if (!format) return;
    if (array.item != Item::byte) refuse_dtype(array, Use::operand, name(array.item));
    // The last block may be part full, which only q's depth can tell.
    const bool like_q = std::cmp_equal(depth, row_bytes(*format, q.shape.last()));
    depth = like_q ? q.shape.last() : row_length(argument, *format, depth);
    if (step_of(array, 0) == 1 || array.empty()) return;
    if (array.on_gpu)
      refuse(PyExc_ValueError, argument, " is on a GPU, and so must have adjacent bytes");
    array.relocate(false);
  }

  [[nodiscard]] CacheView over(const View& elements) const {
    if (!format) return ConstView(elements);
    return ConstBlockView(as_blocks(elements, *format, depth));
  }

  Array array;
  std::optional<Format> format;
  std::int64_t depth = 0;
};

void check_caches(const Array& q, const Cache& k, const Cache& v) {
  const auto refuse_pair = [](const Array& one, const Array& other, const char* rule) {
    refuse(PyExc_ValueError, one.label, " has shape ", one.shape, " and ", other.label,
           " has shape ", other.shape, ", but ", rule);
  };
  if (k.depth != q.shape.last()) refuse_pair(q, k.array, "their depths must match");
  const std::int64_t heads = axis_of(q, 2).count;
  const std::int64_t shared = axis_of(k.array, 2).count;
  if (k.array.shape.last(1) != v.array.shape.last(1) || shared != axis_of(v.array, 2).count) {
    refuse_pair(k.array, v.array, "their heads and tokens must match");
  }
  if (shared != heads && (shared == 0 || heads % shared != 0)) {
    refuse_pair(q, k.array, "q's heads must be a multiple of k's");
  }
  for (const Array* cache : {&k.array, &v.array}) {
    if (broadcasts(*cache, without_last(q.shape, kHeadAxes), kHeadAxes)) continue;
    refuse_pair(q, *cache, "the axes before the heads must broadcast to q's");
  }
}

Array key_lists(nb::handle object, const Array& q) {
  if (object.is_none()) return Array("key_rows");
  Array lists = indices("key_rows", object);
  if (lists.shape.size() == 0 || !broadcasts(lists, without_last(q.shape, kHeadAxes), 1)) {
    refuse(PyExc_ValueError, "key_rows has shape ", lists.shape, " and q has shape ", q.shape,
           ", but key_rows must be (..., keys), with the axes that come before q's heads");
  }
  return lists;
}

nb::object attention(nb::handle queries, nb::handle keys, nb::handle values, nb::handle given_mask,
                     bool causal, std::optional<std::int64_t> window, nb::handle scale,
                     nb::handle softcap, nb::handle given_sinks, nb::handle given_slopes,
                     nb::handle given_rows, nb::handle cache_format, nb::handle out,
                     nb::handle out_dtype, const Engine* engine) {
  AttentionOptions options = {.scale = to_optional_float("scale", scale),
                              .causal = causal,
                              .window = window,
                              .softcap = to_optional_float("softcap", softcap)};
  Array q = input("q", queries);
  check_has_tokens(q);
  Cache k("k", keys, format_of_cache(cache_format, 0), q);
  Cache v("v", values, format_of_cache(cache_format, 1), q);
  check_caches(q, k, v);
  Array key_rows = key_lists(given_rows, q);
  const auto with_last = [&](std::int64_t count) {
    Dims shape = without_last(q.shape, 1);
    shape.push_back(count);
    return shape;
  };
  const Dims scores = with_last(key_rows ? key_rows.shape.last() : k.array.shape.last(1));
  Array mask = repeating("mask", given_mask, scores, "the scores'", Item::boolean);
  const Dims heads = q.shape.size() == 2 ? Dims{1} : without_last(q.shape, 2);
  Array sinks = repeating("sinks", given_sinks, heads, "the heads'");
  Array slopes = repeating("slopes", given_slopes, heads, "the heads'");

  LayerCall call({{&q, kHeadAxes},
                  {&k.array, kHeadAxes},
                  {&v.array, kHeadAxes},
                  {&mask, kHeadAxes},
                  {&sinks, 1},
                  {&slopes, 1},
                  {&key_rows, 1}},
                 with_last(v.depth), kHeadAxes, q.item, {out, out_dtype, engine});
  const auto view = [&](const Array& array, Axis head, Axis rows, Axis cols) {
    return call.view(array, rows, cols).batched(call.axis(array, 1), call.axis(array, 0), head);
  };
  const auto matrices = [&](const Array& array) {
    return view(array, axis_of(array, 2), axis_of(array, 1), axis_of(array, 0));
  };
  return call.run(2, [&](const Runtime& runtime, const CallOptions& how) {
    if (mask.item == Item::boolean) {
      options.visible = strided<bool>(matrices(mask));
    } else if (mask) {
      options.mask = matrices(mask);
    }
    if (sinks) options.sinks = view(sinks, axis_of(sinks, 0), {}, {});
    if (slopes) options.slopes = view(slopes, axis_of(slopes, 0), {}, {});
    if (key_rows)
      options.key_rows = strided<std::int64_t>(view(key_rows, {}, {}, axis_of(key_rows, 0)));
    runtime.attention(matrices(q), k.over(matrices(k.array)), v.over(matrices(v.array)),
                      matrices(call.out()), options, how);
  });
}

}  // namespace

void bind_attention(nb::module_& module) {
  module.def("attention", attention, "q"_a.none(), "k"_a.none(), "v"_a.none(), nb::kw_only(),
             "mask"_a = nb::none(), "causal"_a = false, "window"_a = nb::none(),
             "scale"_a = nb::none(), "softcap"_a = nb::none(), "sinks"_a = nb::none(),
             "slopes"_a = nb::none(), "key_rows"_a = nb::none(), "cache_format"_a = nb::none(),
             "out"_a = nb::none(), "out_dtype"_a = nb::none(), "runtime"_a = nb::none(),
             docs::kAttention);
}

}  // namespace samebit::python
