// The operations over an array's last axis.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <cstring>

#include "arrays/frameworks.hpp"
#include "bind.hpp"
#include "calls/layer.hpp"
#include "docstrings.hpp"

namespace samebit::python {
namespace {

using namespace nb::literals;

/// A view's rows and its batch.
constexpr int kRowAxes = 4;

View rows_of(const LayerCall& call, const Array& array, Axis cols) {
  return call.view(array, call.axis(array, 0), cols)
      .batched(call.axis(array, 3), call.axis(array, 2), call.axis(array, 1));
}

View rows_of(const LayerCall& call, const Array& array) {
  return rows_of(call, array, axis_of(array, 0));
}

std::optional<ConstView> rows_if_any(const LayerCall& call, const Array& array) {
  if (!array) return std::nullopt;
  return rows_of(call, array);
}

nb::object softmax(nb::handle rows, const ResultKeywords& result) {
  Array x = with_rows("x", rows);
  LayerCall call({{&x, 1}}, x.shape, 1, x.item, result);
  return call.run(kRowAxes, [&](const Runtime& runtime, const CallOptions& how) {
    runtime.softmax(rows_of(call, x), rows_of(call, call.out()), how);
  });
}

nb::object row_sums(nb::handle rows, nb::handle given_factor, const ResultKeywords& result) {
  Array x = with_rows("x", rows);
  Array factor = repeating("factor", given_factor, x.shape, "x's");
  const Dims shape = without_last(x.shape, 1);
  LayerCall call({{&x, 1}, {&factor, 1}}, shape, 0, x.item, result);
  return call.run(kRowAxes, [&](const Runtime& runtime, const CallOptions& how) {
    runtime.row_sums(rows_of(call, x), rows_of(call, call.out(), {}), rows_if_any(call, factor),
                     how);
  });
}

nb::object normalize(decltype(&Runtime::rms_norm) norm, nb::handle rows, nb::handle given_weight,
                     nb::handle given_bias, float eps, const ResultKeywords& result) {
  Array x = with_rows("x", rows);
  Array weight = repeating("weight", given_weight, x.shape, "x's");
  Array bias = repeating("bias", given_bias, x.shape, "x's");
  LayerCall call({{&x, 1}, {&weight, 1}, {&bias, 1}}, x.shape, 1, x.item, result);
  return call.run(kRowAxes, [&](const Runtime& runtime, const CallOptions& how) {
    (runtime.*norm)(rows_of(call, x), rows_of(call, call.out()),
                    {rows_if_any(call, weight), rows_if_any(call, bias), eps}, how);
  });
}

nb::object rms_norm(nb::handle x, nb::handle weight, nb::handle eps, const ResultKeywords& result) {
  return normalize(&Runtime::rms_norm, x, weight, nb::none(), to_float("eps", eps), result);
}

nb::object layer_norm(nb::handle x, nb::handle weight, nb::handle bias, nb::handle eps,
                      const ResultKeywords& result) {
  return normalize(&Runtime::layer_norm, x, weight, bias, to_float("eps", eps), result);
}

std::optional<Yarn> parse_yarn(nb::handle given) {
  if (given.is_none()) return std::nullopt;
  Yarn yarn;
  bool valid =
      nb::isinstance<nb::dict>(given) && nb::borrow<nb::dict>(given).contains("original_context");
  for (const auto [key, value] : valid ? nb::borrow<nb::dict>(given) : nb::dict()) {
    const std::string field = text_of(key);
    if (field == "beta_fast") {
      yarn.beta_fast = to_float("beta_fast", value);
    } else if (field == "beta_slow") {
      yarn.beta_slow = to_float("beta_slow", value);
    } else if (field == "truncate") {
      valid = valid && nb::try_cast(value, yarn.truncate);
    } else {
      valid = valid && field == "original_context" && nb::try_cast(value, yarn.original_context);
    }
  }
  if (valid) return yarn;
  refuse(PyExc_TypeError, "yarn is ", nb::repr(given).c_str(),
         ", but must be a dict of an integer original_context, and optionally beta_fast, beta_slow "
         "and a boolean truncate");
}

Array positions_for(nb::handle object, const Array& x) {
  Array positions = indices("positions", object);
  const Dims rows = without_last(x.shape, 1);
  // NumPy's rule alone would take (batch, tokens) for (heads, tokens) whenever the sizes agreed.
  bool clear = true;
  for (int back = 1; back < positions.shape.size() && positions.shape.size() < rows.size();
       ++back) {
    clear = clear && positions.shape.last(back) == 1;
  }
  if (clear && broadcasts(positions, rows)) return positions;
  refuse(PyExc_ValueError, "positions has shape ", positions.shape, " and x has shape ", x.shape,
         ", but positions must be (tokens,), or have all the axes of ", rows,
         " and broadcast to it");
}

nb::object rope(nb::handle rows, nb::handle given_positions, std::string_view pairing,
                std::optional<std::int64_t> dims, nb::handle base, nb::handle scale,
                nb::handle amplitude, nb::handle given_factors, nb::handle yarn,
                const ResultKeywords& result) {
  RopeOptions options = {.pairing = parse_pairing(pairing),
                         .dims = dims.value_or(0),
                         .base = to_float("base", base),
                         .scale = to_float("scale", scale),
                         .amplitude = to_float("amplitude", amplitude),
                         .yarn = parse_yarn(yarn)};
  if (dims == 0) refuse(PyExc_ValueError, "dims is 0, but must be 2 or more, or None for all");
  Array x = with_rows("x", rows);
  Array positions = positions_for(given_positions, x);
  Array factors = given_factors.is_none() ? Array("factors") : input("factors", given_factors);
  if (const Dims pairs = {dims.value_or(x.shape.last()) / 2}; factors && factors.shape != pairs) {
    refuse(PyExc_ValueError, "factors has shape ", factors.shape, ", but must be ", pairs,
           ", for the pairs that are rotated");
  }
  LayerCall call({{&x, 1}, {&positions, 0}, {&factors, 1}}, x.shape, 1, x.item, result);
  return call.run(kRowAxes, [&](const Runtime& runtime, const CallOptions& how) {
    if (factors) options.factors = call.view(factors, {}, axis_of(factors, 0));
    runtime.rope(rows_of(call, x), strided<std::int64_t>(rows_of(call, positions, {}).t()),
                 rows_of(call, call.out()), options, how);
  });
}

/// A Python number as an array with no axes. Anything else is left as it is.
nb::object array_if_number(const char* argument, nb::handle object) {
  if (!PyFloat_Check(object.ptr()) && !PyLong_Check(object.ptr())) return nb::borrow(object);
  const float value = to_float(argument, object);
  const Array scalar(argument, new_numpy({}, Item::f32), Use::output);
  std::memcpy(scalar.data, &value, sizeof value);
  return scalar.owner;
}

nb::object elementwise(nb::handle values, std::string_view function, nb::handle given_gate,
                       nb::handle given_exponent, const ResultKeywords& result) {
  const Function chosen = parse_function(function);
  Array x = input("x", values);
  Array gate = repeating("gate", given_gate, x.shape, "x's");
  Array exponent =
      repeating("exponent", array_if_number("exponent", given_exponent), x.shape, "x's");
  LayerCall call({{&x, 1}, {&gate, 1}, {&exponent, 1}}, x.shape, 1, x.item, result);
  return call.run(kRowAxes, [&](const Runtime& runtime, const CallOptions& how) {
    runtime.elementwise(chosen, rows_of(call, x), rows_of(call, call.out()),
                        {rows_if_any(call, gate), rows_if_any(call, exponent)}, how);
  });
}

nb::object quantize(nb::handle rows, std::string_view name, nb::handle out, const Engine* engine) {
  const Format format = parse_format(name);
  Array x = with_rows("x", rows);
  Dims shape = x.shape;
  shape[shape.size() - 1] = static_cast<std::int64_t>(row_bytes(format, x.shape.last()));
  LayerCall call({{&x, 1}}, shape, 1, Item::byte, {out, nb::none(), engine});
  return call.run(kRowAxes, [&](const Runtime& runtime, const CallOptions& how) {
    runtime.quantize(rows_of(call, x), as_blocks(rows_of(call, call.out()), format, x.shape.last()),
                     std::nullopt, how);
  });
}

/// Binds `function`, which takes `Own...` and then ResultKeywords.
template <auto function, class... Own, class... Names>
void bind_row_operation(nb::module_& module, const char* name, const char* doc,
                        const Names&... names) {
  module.def(
      name,
      [](Own... own, nb::handle out, nb::handle out_dtype, const Engine* runtime) {
        return function(own..., {out, out_dtype, runtime});
      },
      names..., "out"_a = nb::none(), "out_dtype"_a = nb::none(), "runtime"_a = nb::none(), doc);
}

}  // namespace

void bind_rows(nb::module_& module) {
  using Any = nb::handle;
  bind_row_operation<softmax, Any>(module, "softmax", docs::kSoftmax, "x"_a.none(), nb::kw_only());
  bind_row_operation<row_sums, Any, Any>(module, "row_sums", docs::kRowSums, "x"_a.none(),
                                         "factor"_a = nb::none(), nb::kw_only());
  bind_row_operation<rms_norm, Any, Any, Any>(module, "rms_norm", docs::kRmsNorm, "x"_a.none(),
                                              "weight"_a = nb::none(), nb::kw_only(),
                                              "eps"_a = 1e-6);
  bind_row_operation<layer_norm, Any, Any, Any, Any>(
      module, "layer_norm", docs::kLayerNorm, "x"_a.none(), "weight"_a = nb::none(),
      "bias"_a = nb::none(), nb::kw_only(), "eps"_a = 1e-5);
  bind_row_operation<rope, Any, Any, std::string_view, std::optional<std::int64_t>, Any, Any, Any,
                     Any, Any>(module, "rope", docs::kRope, "x"_a.none(), "positions"_a.none(),
                               nb::kw_only(), "pairing"_a = "halves", "dims"_a = nb::none(),
                               "base"_a = 10000.0, "scale"_a = 1.0, "amplitude"_a = 1.0,
                               "factors"_a = nb::none(), "yarn"_a = nb::none());
  bind_row_operation<elementwise, Any, std::string_view, Any, Any>(
      module, "elementwise", docs::kElementwise, "x"_a.none(), "function"_a, nb::kw_only(),
      "gate"_a = nb::none(), "exponent"_a = nb::none());
  module.def("quantize", quantize, "x"_a.none(), "format"_a, nb::kw_only(), "out"_a = nb::none(),
             "runtime"_a = nb::none(), docs::kQuantize);
}

}  // namespace samebit::python
