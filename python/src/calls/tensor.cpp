#include "calls/tensor.hpp"

#include "calls/stack.hpp"
#include "calls/streams.hpp"

namespace samebit::python {
namespace {

/// Row-major, in the tensor that `make(dtype, count)` gives.
template <class Make>
Resident laid_out(const Engine& engine, const Dims& shape, Item item, const Make& make) {
  Array form("tensor");
  form.item = item;
  form.shape = form.strides = shape;
  const std::int64_t count = form.lay_out(false) / size_of(item);
  const Tensor tensor = without_gil([&] { return make(form.dtype(), count); });
  return {engine, tensor, static_cast<std::byte*>(tensor.data()), shape, form.strides};
}

std::size_t offset_of(const Array& array) {
  return array.data - static_cast<std::byte*>(array.tensor->data());
}

/// Moves the bytes as they are, if that is all that it takes.
bool transfer(const Runtime& runtime, const Array& from, const Array& to) {
  if (from.item != to.item || !from.contiguous() || !to.contiguous()) return false;
  std::size_t size = size_of(from.item);
  for (const std::int64_t count : from.shape) size *= count;
  const auto resident = [&](const Array& array) {
    return array.tensor && array.tensor->device() == runtime.device();
  };
  if (resident(to) && !from.on_gpu) {
    runtime.write(*to.tensor, {from.data, size}, offset_of(to));
  } else if (resident(from) && !to.on_gpu) {
    runtime.read(*from.tensor, {to.data, size}, offset_of(from));
  } else {
    return false;
  }
  return true;
}

}  // namespace

bool read_resident(Array& array) {
  if (!nb::isinstance<Resident>(array.owner)) return false;
  const auto& resident = nb::cast<const Resident&>(array.owner);
  array.kind = Kind::samebit;
  array.item = static_cast<Item>(resident.tensor.dtype());
  array.data = resident.data;
  array.shape = resident.shape;
  array.strides = resident.strides;
  array.on_gpu = resident.engine.runtime.kind() != DeviceKind::cpu;
  array.tensor = resident.tensor;
  array.home = &resident.engine;
  return true;
}

Array new_resident(const Engine& engine, const Dims& shape, Item item) {
  const auto allocate = [&](DType dtype, std::int64_t count) {
    return engine.runtime.allocate(dtype, 1, count);
  };
  return {"out", nb::cast(laid_out(engine, shape, item, allocate)), Use::output};
}

Resident wrap_memory(const Engine& engine, const DeviceMemory& memory, const Dims& shape,
                     Item item) {
  return laid_out(engine, shape, item, [&](DType dtype, std::int64_t count) {
    return engine.runtime.wrap(memory, dtype, 1, count);
  });
}

Resident wrap_array(const Engine& engine, nb::handle object) {
  const std::shared_ptr<Array> array = share(Array("array", object, Use::output));
  if (array->home) refuse(PyExc_TypeError, "array is already a Tensor");
  if (!array->plain()) {
    refuse(PyExc_ValueError, "array must be aligned and in native byte order to be wrapped");
  }
  // The caller's own tensor could be given other memory, as by an assignment to its `data`.
  if (array->kind == Kind::torch) array->owner = array->owner.attr("detach")();
  Turn turn(engine);
  turn.admit(*array);
  DeviceMemory memory = array->memory();
  memory.owner = array;
  const auto count = static_cast<std::int64_t>(memory.size) / size_of(array->item);
  Tensor tensor;
  turn.run([&] { tensor = engine.runtime.wrap(memory, array->dtype(), 1, count); });
  return {engine, tensor, array->data, array->shape, array->strides};
}

void copy(Team& team, const Array& from, const Array& to) {
  const Runtime& runtime = team.runtime();
  if (to.empty() || transfer(runtime, from, to)) return;
  const auto extent = [&](int back) {
    Extent axis = {back < to.shape.size() ? to.shape.last(back) : 1, {}};
    axis.steps[kA] = step_of(from, back);
    axis.steps[kOut] = step_of(to, back);
    return axis;
  };
  Stack stack;
  for (int back = to.shape.size() - 1; back > 0; --back) stack.add(extent(back));
  stack.keep_inner(4);
  const Extent cols = extent(0);
  for (std::int64_t position = 0; position < stack.positions(); ++position) {
    const auto view = [&](const Array& array, Role role) {
      const auto axis = [&](int i) {
        return Axis{stack.inner(i).count, stack.inner(i).steps[role]};
      };
      return array
          .view(stack.offsets(position)[role], axis(0).count, cols.count, axis(0).stride,
                cols.steps[role])
          .batched(axis(1), axis(2), axis(3));
    };
    runtime.cast(view(from, kA), view(to, kOut), team.options());
  }
}

void assign(const Engine& engine, Array& from, Array& to) {
  Turn turn(engine);
  turn.admit(from);
  turn.admit(to);
  Team team(engine, from);
  if (from.near(to)) {
    const Array between = new_resident(engine, to.shape, to.item);
    turn.run([&] {
      copy(team, from, between);
      copy(team, between, to);
    });
  } else {
    turn.run([&] { copy(team, from, to); });
  }
  to.write_back();
}

nb::object copy_of(const Engine& engine, Array from, Item item) {
  Array to = new_resident(engine, from.shape, item);
  assign(engine, from, to);
  return to.owner;
}

}  // namespace samebit::python
