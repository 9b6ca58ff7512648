#include "calls/call.hpp"

#include <algorithm>

namespace samebit::python {

bool broadcasts(const Array& array, const Dims& shape, int own_axes) {
  for (int back = 0; back + own_axes < array.shape.size(); ++back) {
    const std::int64_t count = array.shape.last(back + own_axes);
    if (back >= shape.size() || (count != 1 && count != shape.last(back))) return false;
  }
  return true;
}

Array repeating(const char* argument, nb::handle object, const Dims& shape, const char* whose,
                Item also) {
  Array array = object.is_none() ? Array(argument) : input(argument, object, Use::operand, also);
  if (!broadcasts(array, shape)) {
    refuse(PyExc_ValueError, argument, " has shape ", array.shape, ", which does not broadcast to ",
           whose, " ", shape);
  }
  return array;
}

Array with_rows(const char* argument, nb::handle object) {
  Array array = input(argument, object);
  if (array.shape.size() == 0) {
    refuse(PyExc_ValueError, argument, " is a scalar, but must have at least one axis");
  }
  return array;
}

Item result_item(const Array& out, nb::handle out_dtype, Item usual) {
  if (out_dtype.is_none()) return usual;
  const Item item = parse_item("out_dtype", out_dtype);
  if (out && out.item != item) {
    refuse(PyExc_ValueError, "out has dtype ", name(out.item), ", but out_dtype is ", name(item));
  }
  return item;
}

Array output(nb::handle out, const Dims& shape, Item also) {
  Array array("out", out, Use::output, also);
  if (array.shape != shape) {
    refuse(PyExc_ValueError, "out has shape ", array.shape, ", but the result's is ", shape);
  }
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && array.strides[axis] == 0 && !array.empty()) {
      refuse(PyExc_ValueError, "out repeats one element along axis ", axis);
    }
  }
  if (array.overlaps_itself()) {
    refuse(PyExc_ValueError, "the strides of out give two outputs the same element");
  }
  if (!array.plain()) array.reallocate(false);
  return array;
}

Call::Call(Array& a, Array& b, const Dims& shape, const Keywords& keywords, const Engine* given)
    : keywords_(keywords),
      activation_(keywords.activation ? parse_activation(*keywords.activation) : Activation::none),
      bias_(repeating("bias", keywords.bias, shape)),
      c_(repeating("c", keywords.c, shape)),
      gate_(repeating("gate", keywords.gate, shape)),
      out_(keywords.out.is_none() ? Array("out") : output(keywords.out, shape)),
      arrays_{&a, &b, &out_, &bias_, &c_, &gate_},
      turn_(engine_for(given, arrays_)) {
  for (Array* array : arrays_) turn_.admit(*array);
  const Item item =
      result_item(out_, keywords.out_dtype, b && b.item != a.item ? Item::f32 : a.item);
  if (out_) return;
  out_ = new_array(a, shape, item, engine());
  turn_.admit(out_);
}

Extent Call::extent(int back) const {
  Extent axis = {out_.shape.last(back), {}};
  for (int role = kOut; role < kRoles; ++role) axis.steps[role] = step_of(*arrays_[role], back);
  return axis;
}

Stack Call::plan(int result_axes, int factor_axes, int inner,
                 std::initializer_list<const Array*> borrowed) {
  Stack stack;
  for (int back = out_.shape.size() - 1; back >= result_axes && !empty(); --back) {
    Extent axis = extent(back);
    for (const Role role : {kA, kB}) {
      axis.steps[role] = step_of(*arrays_[role], back - result_axes + factor_axes);
    }
    stack.add(axis);
  }
  stack.keep_inner(inner);
  // The library checks each position alone, so one could overwrite another's input unnoticed.
  const auto is_near = [&](const Array* array) {
    return array && array != &out_ && out_.near(*array);
  };
  if (stack.positions() > 1 &&
      (std::ranges::any_of(arrays_, is_near) || std::ranges::any_of(borrowed, is_near))) {
    if (out_.on_gpu) {
      moved_out_ = std::make_unique<Array>(std::move(out_));
      out_ = new_resident(engine(), moved_out_->shape, moved_out_->item);
    } else {
      out_.reallocate(false);
    }
    stack = plan(result_axes, factor_axes, inner, borrowed);
  }
  return stack;
}

View Call::view(Role role, const Steps& offsets, const Extent& rows, const Extent& cols,
                const Stack* batch) const {
  View view = arrays_[role]->view(offsets[role], rows.count, cols.count, rows.steps[role],
                                  cols.steps[role]);
  for (int axis = 0; batch && axis < std::ssize(view.batch); ++axis) {
    view.batch[axis] = {batch->inner(axis).count, batch->inner(axis).steps[role]};
  }
  return view;
}

Epilogue Call::epilogue(const Steps& offsets, const Extent& rows, const Extent& cols,
                        const Stack* batch) const {
  Epilogue epilogue = {.alpha = keywords_.alpha, .beta = keywords_.beta, .activation = activation_};
  if (bias_) epilogue.bias = view(kBias, offsets, rows, cols, batch);
  if (c_) epilogue.c = view(kC, offsets, rows, cols, batch);
  if (gate_) epilogue.gate = view(kGate, offsets, rows, cols, batch);
  return epilogue;
}

nb::object Call::finish() const {
  if (keywords_.out.is_none()) return deliver(out_, *arrays_[kA]);
  out_.write_back();
  return nb::borrow(keywords_.out);
}

}  // namespace samebit::python
