// The names in samebit._core.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cfenv>
#include <string>

#include "arrays/frameworks.hpp"
#include "bind.hpp"
#include "calls/products.hpp"
#include "docstrings.hpp"
#include "samebit/error.hpp"

namespace samebit::python {
namespace {

using namespace nb::literals;
using Name = std::optional<std::string_view>;

/// The library calls its outputs d and y.
std::string in_python_terms(const char* message) {
  std::istringstream words(message);
  std::string text;
  for (std::string word; std::getline(words, word, ' ');) {
    text.append(text.empty() ? "" : " ").append(word == "d" || word == "y" ? "out" : word);
  }
  return text;
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const ErrorCode code = error.code();
    const bool bad_value = code == ErrorCode::invalid_argument || code == ErrorCode::unsupported;
    PyObject* type = bad_value                          ? PyExc_ValueError
                     : code == ErrorCode::out_of_memory ? PyExc_MemoryError
                                                        : PyExc_RuntimeError;
    const std::string text = in_python_terms(error.what());
    // A message may quote an environment variable, which need not be UTF-8.
    PyErr_Format(type, "%s", text.c_str());
  }
}

void bind_weights(nb::module_& module) {
  nb::class_<Packed>(module, "Weights", docs::kWeights)
      .def_prop_ro(
          "shape",
          [](const Packed& self) { return nb::make_tuple(self.weights.n(), self.weights.k()); },
          "(n, k): the outputs, and the length of an input row.")
      .def_prop_ro(
          "format", [](const Packed& self) { return samebit::name(self.weights.format()); },
          "The format's name, in lower case.")
      .def_prop_ro(
          "nbytes", [](const Packed& self) { return self.weights.nbytes(); },
          "The size of the matrix in memory.")
      .def_prop_ro(
          "device", [](const Packed& self) { return self.weights.device(); },
          "The name of the device whose memory holds them.")
      .def_prop_ro(
          "runtime", [](const Packed& self) { return self.engine; },
          "The runtime that linear uses for these weights.")
      .def(
          "dequantize",
          [](const Packed& self, nb::handle out) { return dequantize(self, out, std::nullopt); },
          nb::kw_only(), "out"_a = nb::none(), docs::kDequantize)
      .def("__repr__",
           [](nb::handle self) {
             return nb::str("Weights(shape={0.shape}, format={0.format!r}, nbytes={0.nbytes})")
                 .format(self);
           })
      .def("__getstate__",
           [](const Packed& self) {
             return nb::make_tuple(stored_blocks(self), samebit::name(self.weights.format()),
                                   self.weights.k(), shared_like(self.engine));
           })
      .def("__setstate__",
           [](Packed* self, const nb::tuple& state) {
             const nb::object blocks = state[0];
             new (self) Packed(restore(blocks, nb::cast<std::string_view>(state[1]),
                                       nb::cast<std::int64_t>(state[2]),
                                       nb::cast<const Engine&>(state[3])));
           })
      .def("__deepcopy__", [](nb::object self, nb::handle /*memo*/) { return self; });

  module.def("pack", pack, "w"_a.none(), "format"_a = nb::none(), nb::kw_only(),
             "runtime"_a = nb::none(), docs::kPack);
  module.def(
      "from_gguf",
      [](nb::handle blocks, nb::handle format, bool borrow, const Engine* runtime) {
        const std::string text = text_of(nb::getattr(format, "name", format));
        return from_blocks(blocks, parse_format(text), std::nullopt, borrow, runtime);
      },
      "blocks"_a.none(), "format"_a, nb::kw_only(), "borrow"_a = false, "runtime"_a = nb::none(),
      docs::kFromGguf);
}

/// What only samebit.torch calls.
void bind_for_torch(nb::module_& module) {
  module.def("grouped_linear", grouped_linear);
  module.def("stored_blocks", stored_blocks);
  module.def("restore", restore);
  module.def("dequantize_rows", [](const Packed& packed, const std::vector<std::int64_t>& rows,
                                   nb::handle out) { return dequantize(packed, out, rows); });
}

/// Rounds a number to the nearest f32, whatever rounding and flushing the caller has set.
float to_float(const char* argument, nb::handle number) {
  if (PyFloat_CheckExact(number.ptr()) && PyFloat_AS_DOUBLE(number.ptr()) == 1) return 1;
  std::fenv_t callers;
  std::fegetenv(&callers);
  std::fesetenv(FE_DFL_ENV);
  // Being volatile keeps the conversion between the two changes of mode.
  const volatile auto value = static_cast<float>(PyFloat_AsDouble(number.ptr()));
  std::fesetenv(&callers);
  if (PyErr_Occurred()) {
    PyErr_Clear();
    refuse(PyExc_TypeError, argument, " is ", nb::repr(number).c_str(), ", but must be a float");
  }
  return value;
}

nb::object checked_linear(nb::handle x, nb::handle weights, const Keywords& keywords,
                          const Engine* runtime) {
  const Packed* packed = nullptr;
  if (!nb::try_cast(weights, packed, false) || !packed) {
    refuse(PyExc_TypeError, "weights is of type ", nb::inst_name(weights).c_str(),
           ", but must come from samebit.pack or samebit.from_gguf");
  }
  return linear(x, *packed, keywords, runtime);
}

template <auto product>
void bind_product(nb::module_& module, const char* name, const char* first, const char* second,
                  const char* doc) {
  module.def(
      name,
      [](nb::handle left, nb::handle right, nb::handle out, nb::handle c, nb::handle alpha,
         nb::handle beta, nb::handle bias, Name activation, nb::handle gate, nb::handle out_dtype,
         const Engine* runtime) {
        const auto given_beta =
            beta.is_none() ? std::nullopt : std::optional(to_float("beta", beta));
        return product(
            left, right,
            {out, c, to_float("alpha", alpha), given_beta, bias, activation, gate, out_dtype},
            runtime);
      },
      nb::arg(first).none(), nb::arg(second).none(), nb::kw_only(), "out"_a = nb::none(),
      "c"_a = nb::none(), "alpha"_a = 1.0, "beta"_a = nb::none(), "bias"_a = nb::none(),
      "activation"_a = nb::none(), "gate"_a = nb::none(), "out_dtype"_a = nb::none(),
      "runtime"_a = nb::none(), doc);
}

}  // namespace
}  // namespace samebit::python

/// threadpoolctl tells this library from others that are called _core by this symbol.
extern "C" NB_EXPORT void samebit_python_module() {}

NB_MODULE(_core, module) {
  using namespace samebit::python;
  // Objects that a program still holds at exit are not its users' concern.
  nb::set_leak_warnings(false);
  import_numpy();
  watch_forks();
  nb::register_exception_translator(translate);
  module.attr("__version__") = samebit::version();
  bind_tensor(module);
  bind_runtime(module);
  bind_weights(module);
  bind_product<matmul>(module, "matmul", "a", "b", docs::kMatmul);
  bind_product<checked_linear>(module, "linear", "x", "weights", docs::kLinear);
  bind_for_torch(module);
  // Pickles name a class by its module, which must be one that never moves.
  for (const char* name : {"Counters", "Event", "Runtime", "Tensor", "Weights"}) {
    module.attr(name).attr("__module__") = "samebit";
  }
}
