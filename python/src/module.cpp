// The names in samebit._core.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays/frameworks.hpp"
#include "bind.hpp"
#include "calls/products.hpp"
#include "docstrings.hpp"
#include "samebit/error.hpp"

namespace samebit::python {
namespace {

using namespace nb::literals;
using Name = std::optional<std::string_view>;

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const ErrorCode code = error.code();
    const bool bad_value = code == ErrorCode::invalid_argument || code == ErrorCode::unsupported;
    PyObject* type = bad_value                          ? PyExc_ValueError
                     : code == ErrorCode::out_of_memory ? PyExc_MemoryError
                                                        : PyExc_RuntimeError;
    // A message may quote an environment variable, which need not be UTF-8.
    PyErr_Format(type, "%s", error.what());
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
      .def("read_rows", read_rows, "first"_a = 0, "count"_a = nb::none(),
           "Return rows as they are stored: uint8 of shape (count, bytes per row).")
      .def("__repr__",
           [](nb::handle self) {
             return nb::str("Weights(shape={0.shape}, format={0.format!r}, nbytes={0.nbytes})")
                 .format(self);
           })
      .def("__getstate__",
           [](const Packed& self) {
             return nb::make_tuple(read_rows(self, 0, std::nullopt),
                                   samebit::name(self.weights.format()), self.weights.k(),
                                   shared_like(self.engine));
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
  module.def("from_gguf", from_gguf, "blocks"_a.none(), "format"_a, nb::kw_only(),
             "borrow"_a = false, "runtime"_a = nb::none(), docs::kFromGguf);
  module.def(
      "formats",
      [] {
        nb::dict table;
        for (const Format format : formats())
          table[nb::cast(samebit::name(format))] = can_pack_floats(format);
        return table;
      },
      "Return each format's name, with whether pack can make it.");
}

/// What only samebit.torch calls.
void bind_for_torch(nb::module_& module) {
  module.def("grouped_linear", grouped_linear);
  module.def("restore", restore);
  module.def("dequantize_rows", [](const Packed& packed, const std::vector<std::int64_t>& rows,
                                   nb::handle out) { return dequantize(packed, out, rows); });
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
        return product(left, right,
                       {out, c, to_float("alpha", alpha), to_optional_float("beta", beta), bias,
                        activation, gate, out_dtype},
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
  bind_attention(module);
  bind_rows(module);
  bind_for_torch(module);
  // Pickles name a class by its module, which must be one that never moves.
  for (const char* name : {"Counters", "Event", "Runtime", "Tensor", "Weights"}) {
    module.attr(name).attr("__module__") = "samebit";
  }
}
