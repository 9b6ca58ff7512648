// The members of samebit.Runtime, and what they return.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <string>

#include "bind.hpp"
#include "calls/streams.hpp"
#include "calls/tensor.hpp"
#include "docstrings.hpp"

namespace samebit::python {
namespace {

using namespace nb::literals;
using Name = std::optional<std::string_view>;

/// samebit.Event.
struct Point {
  Event event;
  Engine engine;  ///< The event's handle lives as long as it does.
};

std::uintptr_t address_of(const void* handle) { return reinterpret_cast<std::uintptr_t>(handle); }

/// A handle that was given as an integer, or as an object of PyTorch's that has it as `attribute`.
std::uintptr_t parse_handle(const char* argument, nb::handle object, const char* attribute,
                            const char* expected) {
  std::uintptr_t address = 0;
  if (PyBool_Check(object.ptr()) ||
      !nb::try_cast(nb::getattr(object, attribute, object), address)) {
    refuse(PyExc_TypeError, argument, " is ", nb::repr(object).c_str(), ", but must be ", expected);
  }
  return address;
}

void* parse_stream(nb::handle stream) {
  if (stream.is_none()) return nullptr;
  const nb::object protocol = nb::getattr(stream, "__cuda_stream__", nb::none());
  const nb::object named = protocol.is_none() ? nb::borrow(stream) : nb::object(protocol()[1]);
  return stream_at(parse_handle("stream", named, "cuda_stream", "a CUDA stream or an address"));
}

Dims parse_shape(nb::handle shape) {
  const nb::object counts =
      PySequence_Check(shape.ptr()) ? nb::borrow(shape) : nb::make_tuple(shape);
  Dims dims;
  for (const nb::handle given : counts) {
    std::int64_t count = 0;
    const bool whole = nb::try_cast(given, count);
    if (!whole || count < 0 || dims.size() == kMostAxes) {
      refuse(whole ? PyExc_ValueError : PyExc_TypeError, "shape is ", nb::repr(shape).c_str(),
             ", but must be up to ", kMostAxes, " integers, none of them negative");
    }
    dims.push_back(count);
  }
  return dims;
}

void open(Engine* self, Name device, std::optional<int> threads, Name lane, std::string_view math,
          nb::handle stream) {
  const RuntimeOptions options = {.device = std::string(device.value_or("")),
                                  .lane = std::string(lane.value_or("")),
                                  .threads = threads.value_or(0),
                                  .math = parse_math(math),
                                  .stream = parse_stream(stream)};
  const auto owner = stream.is_none() ? nullptr : share(nb::borrow(stream));
  const Unlocked unlocked;
  new (self) Engine(options, owner);
}

void wait_for(const Engine& self, nb::handle given, std::uint64_t value) {
  Event event = {self.runtime.kind(), nullptr, value};
  if (nb::isinstance<Point>(given)) {
    if (value != 0) refuse(PyExc_ValueError, "value is given, but an Event has its own");
    event = nb::cast<const Point&>(given).event;
  } else {
    if (nb::hasattr(given, "cuda_event")) event.kind = DeviceKind::cuda;
    event.handle = pointer_at(parse_handle("event", given, "cuda_event", "an event or an address"));
  }
  const Unlocked unlocked;
  self.runtime.wait_for(event);
}

/// A member that may wait for the device, or for another thread's turn on it.
template <auto member>
auto unlocked(const Engine& self) {
  return without_gil([&] { return (self.runtime.*member)(); });
}

template <auto member>
Point point_of(const Engine& self) {
  return {unlocked<member>(self), self};
}

void bind_results(nb::module_& module) {
  nb::class_<Point>(module, "Event", "A point on a runtime's timeline.")
      .def_prop_ro(
          "handle", [](const Point& self) { return address_of(self.event.handle); }, docs::kHandle)
      .def_prop_ro(
          "value", [](const Point& self) { return self.event.value; },
          "The commit's number, from 1.")
      .def("__repr__",
           [](const Point& self) { return nb::str("Event(value={})").format(self.event.value); });

  nb::class_<Counters>(module, "Counters", "What a runtime had done when it was asked.")
      .def_ro("calls", &Counters::calls, "The operations that it was given.")
      .def_ro("bytes_to_device", &Counters::bytes_to_device, "The bytes copied from the host.")
      .def_ro("bytes_from_device", &Counters::bytes_from_device, "The bytes copied to the host.")
      .def_ro("device_seconds", &Counters::device_seconds,
              "The length of a GPU's finished submissions.")
      .def_ro("vendor_products", &Counters::vendor_products, "The products that cuBLASLt took.")
      .def("__repr__", [](nb::handle self) {
        return nb::str(
                   "Counters(calls={0.calls}, bytes_to_device={0.bytes_to_device}, "
                   "bytes_from_device={0.bytes_from_device}, device_seconds={0.device_seconds}, "
                   "vendor_products={0.vendor_products})")
            .format(self);
      });
}

void bind_tensors(nb::class_<Engine>& type) {
  type.def(
          "allocate",
          [](const Engine& self, nb::handle shape, nb::handle dtype) {
            return new_resident(self, parse_shape(shape), parse_item("dtype", dtype)).owner;
          },
          "shape"_a, "dtype"_a = "float32", "Return an uninitialized Tensor.")
      .def(
          "tensor",
          [](const Engine& self, nb::handle array, nb::handle dtype) {
            Array from = input("array", array, Use::source);
            const Item item = dtype.is_none() ? from.item : parse_item("dtype", dtype);
            return copy_of(self, std::move(from), item);
          },
          "array"_a.none(), "dtype"_a = nb::none(),
          "Return a Tensor with a copy of array's values, in dtype if that is given.")
      .def("wrap", wrap_array, "array"_a.none(), docs::kWrap)
      .def(
          "wrap_memory",
          [](const Engine& self, std::uintptr_t handle, std::size_t size, nb::handle shape,
             nb::handle dtype, std::size_t offset, nb::handle owner) {
            return wrap_memory(
                self,
                {self.runtime.kind(), pointer_at(handle), size, offset, share(nb::borrow(owner))},
                parse_shape(shape), parse_item("dtype", dtype));
          },
          "handle"_a, "size"_a, "shape"_a, "dtype"_a = "float32", nb::kw_only(), "offset"_a = 0,
          "owner"_a = nb::none(), docs::kWrapMemory);
}

void bind_timeline(nb::class_<Engine>& type) {
  type.def("commit", point_of<&Runtime::commit>,
           "Submit the work so far, and return the Event that follows it.")
      .def("synchronize", unlocked<&Runtime::synchronize>, "Wait until the work so far is done.")
      .def("wait_for", wait_for, "event"_a, "value"_a = 0, docs::kWaitFor)
      .def_prop_ro("last_signaled", point_of<&Runtime::last_signaled>,
                   "The last commit's Event, or one of value 0.")
      .def_prop_ro("completed_value", unlocked<&Runtime::completed_value>,
                   "The value of the last commit whose work is done.");
}

void bind_lists(nb::module_& module) {
  module.def(
      "lanes",
      [](std::string_view math) {
        const bool exact = parse_math(math) == Math::exact;
        nb::list names;
        for (const LaneInfo& lane : without_gil(lanes)) {
          if (exact ? lane.exact : lane.available) names.append(lane.name.c_str());
        }
        return names;
      },
      "math"_a = "exact", docs::kLanes);
  module.def(
      "devices",
      [] {
        nb::dict found;
        for (const DeviceInfo& device : without_gil(devices)) {
          found[device.name.c_str()] = device.description.c_str();
        }
        return found;
      },
      docs::kDevices);
}

}  // namespace

void bind_runtime(nb::module_& module) {
  bind_results(module);
  nb::class_<Engine> type(module, "Runtime", docs::kRuntime);
  type.def("__init__", open, "device"_a = nb::none(), "threads"_a = nb::none(),
           "lane"_a = nb::none(), "math"_a = "exact", nb::kw_only(), "stream"_a = nb::none())
      .def_prop_ro(
          "device", [](const Engine& self) { return self.runtime.device(); }, "The device's name.")
      .def_prop_ro("threads", threads_of, "The most threads that one call uses.")
      .def_prop_ro(
          "lane", [](const Engine& self) { return self.runtime.lane(); }, "The lane's name.")
      .def_prop_ro(
          "math", [](const Engine& self) { return samebit::name(self.runtime.math()); },
          "'exact' or 'fast'.")
      .def_prop_ro(
          "stream",
          [](const Engine& self) {
            const void* stream = self.runtime.stream();
            return stream ? std::optional(address_of(stream)) : std::nullopt;
          },
          "The address of its cudaStream_t or MTL4CommandQueue, or None on the CPU.")
      .def_prop_ro("counters", unlocked<&Runtime::counters>, "What it has done since it opened.")
      .def(
          "wants",
          [](const Engine& self, std::int64_t m, std::int64_t n, std::int64_t k) {
            return self.runtime.wants(m, n, k);
          },
          "m"_a, "n"_a, "k"_a,
          "Advise whether (m, k) @ (k, n) in the host's memory is worth the trip to this device.")
      .def("__repr__",
           [](nb::handle self) {
             return nb::str(
                        "Runtime(device={0.device!r}, threads={0.threads}, lane={0.lane!r}, "
                        "math={0.math!r})")
                 .format(self);
           })
      // The machine that loads it may have other lanes and cores, and gives the same bits anyway.
      .def("__reduce__",
           [](const Engine& self) {
             const Runtime& runtime = self.runtime;
             const auto threads = self.chosen_threads ? runtime.threads() : 0;
             return nb::make_tuple(nb::type<Engine>(),
                                   nb::make_tuple(runtime.device(), threads, nb::none(),
                                                  samebit::name(runtime.math())));
           })
      .def("__deepcopy__", [](nb::object self, nb::handle /*memo*/) { return self; });
  bind_tensors(type);
  bind_timeline(type);
  bind_lists(module);
  module.def("default_threads", [] { return engine_or_default(nullptr).runtime.threads(); });
  module.def("thread_limit", thread_limit);
  module.def("limit_threads", limit_threads);
}

}  // namespace samebit::python
