// samebit.Tensor, and the ways to make and copy one.
#pragma once

#include "calls/threads.hpp"

namespace samebit::python {

/// Elements of a library tensor, along any number of axes.
struct Resident {
  Engine engine;
  Tensor tensor;
  std::byte* data;  ///< On the device.
  Dims shape;
  Dims strides;  ///< In bytes.
};

/// As the readers in frameworks.hpp.
bool read_resident(Array& array);

/// An array whose owner is a new, uninitialized samebit.Tensor.
Array new_resident(const Engine& engine, const Dims& shape, Item item);

/// Runtime.wrap and Runtime.wrap_memory.
Resident wrap_array(const Engine& engine, nb::handle object);
Resident wrap_memory(const Engine& engine, const DeviceMemory& memory, const Dims& shape,
                     Item item);

/// Copies between arrays of one shape, which a Turn has admitted. It needs no GIL.
void copy(Team& team, const Array& from, const Array& to);
/// The same as a call of its own, which needs the GIL.
void assign(const Engine& engine, Array& from, Array& to);

/// A new samebit.Tensor with `from`'s values.
nb::object copy_of(const Engine& engine, Array from, Item item);

}  // namespace samebit::python
