// The members of samebit.Tensor.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <string>

#include "arrays/frameworks.hpp"
#include "bind.hpp"
#include "calls/call.hpp"
#include "docstrings.hpp"

namespace samebit::python {
namespace {

using namespace nb::literals;
using Self = nb::pointer_and_handle<Resident>;
/// DLPack's device type, and the device's number.
using DlDevice = std::pair<int, int>;

constexpr DlDevice kHost = {nb::device::cpu::value, 0};

Array array_of(Self self) { return {"the tensor", self.h, Use::operand}; }

nb::tuple tuple_of(const Dims& dims) {
  nb::list counts;
  for (const std::int64_t count : dims) counts.append(count);
  return nb::tuple(counts);
}

Resident transposed(Resident self) {
  for (Dims* dims : {&self.shape, &self.strides}) {
    for (int axis = 0; axis < dims->size() / 2; ++axis) {
      std::swap((*dims)[axis], (*dims)[dims->size() - 1 - axis]);
    }
  }
  return self;
}

void write(Self self, nb::handle array) {
  Array from = input("array", array, Use::source);
  if (from.shape != self.p->shape) {
    refuse(PyExc_ValueError, "array has shape ", from.shape, ", but the tensor's is ",
           self.p->shape);
  }
  Array to = output(self.h, from.shape);
  assign(self.p->engine, from, to);
}

nb::object read(Self self, nb::handle out) {
  Array from = array_of(self);
  nb::object result = out.is_none() ? new_numpy(from.shape, from.item) : nb::borrow(out);
  Array to = output(result, from.shape);
  assign(self.p->engine, from, to);
  return result;
}

nb::object to_numpy(Self self, nb::handle dtype, std::optional<bool> copy) {
  if (copy == false) {
    refuse(PyExc_ValueError, "this would copy the tensor; to share it, use numpy.from_dlpack");
  }
  const nb::object values = read(self, nb::none());
  return dtype.is_none() ? values : values.attr("astype")(dtype, "copy"_a = false);
}

DlDevice place_of(const Resident& self) {
  const Runtime& runtime = self.engine.runtime;
  if (runtime.kind() == DeviceKind::cpu) return kHost;
  const std::string_view device = runtime.device();
  return {runtime.kind() == DeviceKind::cuda ? nb::device::cuda::value : nb::device::metal::value,
          std::stoi(std::string(device.substr(device.find(':') + 1)))};
}

/// Makes the runtime's work so far come before whatever is next queued on a consumer's CUDA stream.
void hand_over(const Runtime& runtime, std::intptr_t stream) {
  constexpr std::intptr_t kNoWait = -1;
  // A runtime is for any thread, so none can be on one thread's own stream.
  if (stream == kPerThreadStream) return without_gil([&] { runtime.synchronize(); });
  const bool ordered = stream == kNoWait || pointer_at(stream) == runtime.stream();
  const Engine* consumer =
      ordered ? nullptr : &engine_on(runtime.device(), pointer_at(stream), runtime.math());
  const Unlocked unlocked;
  const Event done = runtime.commit();
  if (consumer) follow(consumer->runtime, done);
}

nb::object lend(Self self, std::optional<std::intptr_t> stream, nb::handle max_version,
                std::optional<DlDevice> dl_device, std::optional<bool> copy) {
  const DlDevice own = place_of(*self.p);
  const DlDevice place = dl_device.value_or(own);
  if (place != own && (place != kHost || copy == false)) {
    refuse(PyExc_BufferError, "the tensor is on ", self.p->tensor.device(),
           ", and can go only there or, by a copy, to the CPU");
  }
  if (place.first == nb::device::metal::value) {
    refuse(PyExc_BufferError, "a tensor on Metal cannot be shared through DLPack; read it instead");
  }
  if (stream && stream != -1 && (place == kHost || stream < 1)) {
    refuse(PyExc_ValueError, "stream is ", *stream, ", but must be None",
           place == kHost ? " on the CPU" : ", -1, 1, 2 or a stream's address");
  }
  Array array = array_of(self);
  if (place != own || copy == true) {
    const Engine& engine = place == own ? self.p->engine : engine_or_default(nullptr);
    Array twin = new_resident(engine, array.shape, array.item);
    assign(self.p->engine, array, twin);
    array = std::move(twin);
  }
  if (array.on_gpu) hand_over(self.p->engine.runtime, stream.value_or(kLegacyStream));
  // This keeps it out of the runtime's pool, as the consumer may let go with its work still queued.
  std::ignore = array.tensor->memory();
  return producer_of(array, place.first, place.second)
      .attr("__dlpack__")("max_version"_a = max_version);
}

}  // namespace

void bind_tensor(nb::module_& module) {
  nb::class_<Resident>(module, "Tensor", docs::kTensor)
      .def_prop_ro(
          "shape", [](const Resident& self) { return tuple_of(self.shape); },
          "The length of each axis.")
      .def_prop_ro(
          "dtype",
          [](const Resident& self) { return name(static_cast<Item>(self.tensor.dtype())); },
          "'float32', 'float16' or 'bfloat16'.")
      .def_prop_ro(
          "nbytes", [](const Resident& self) { return self.tensor.nbytes(); },
          "The size of the memory that it spans.")
      .def_prop_ro(
          "device", [](const Resident& self) { return self.tensor.device(); }, "The device's name.")
      .def_prop_ro(
          "external", [](const Resident& self) { return self.tensor.external(); },
          "Whether it was wrapped from the caller's memory.")
      .def_prop_ro(
          "runtime", [](const Resident& self) { return self.engine; }, "The runtime that made it.")
      .def_prop_ro("T", transposed, "The same memory, with the axes reversed.")
      .def("write", write, "array"_a.none(),
           "Copy in an array of the same shape, rounding to the tensor's dtype.")
      .def("read", read, nb::kw_only(), "out"_a = nb::none(),
           "Return the values as a new NumPy array, waiting for them, or write them to out.")
      .def(
          "cast",
          [](Self self, nb::handle dtype) {
            return copy_of(self.p->engine, array_of(self), parse_item("dtype", dtype));
          },
          "dtype"_a, "Return a row-major copy in another dtype, rounded to nearest even.")
      .def("__array__", to_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack__", lend, nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
           "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", place_of)
      .def("__repr__", [](nb::handle self) {
        return nb::str("Tensor(shape={0.shape}, dtype={0.dtype!r}, device={0.device!r})")
            .format(self);
      });
}

}  // namespace samebit::python
