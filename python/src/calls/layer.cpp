#include "calls/layer.hpp"

#include <algorithm>

namespace samebit::python {

namespace {

std::array<LayerCall::Operand, kMostOperands> joined(
    LayerCall::Operand out, std::initializer_list<LayerCall::Operand> inputs) {
  std::array<LayerCall::Operand, kMostOperands> all = {out};
  std::ranges::copy(inputs, all.begin() + 1);
  return all;
}

}  // namespace

LayerCall::LayerCall(std::initializer_list<Operand> inputs, const Dims& shape, int own_axes,
                     Item item, const ResultKeywords& keywords)
    : given_out_(keywords.out),
      out_(keywords.out.is_none() ? Array("out") : output(keywords.out, shape, item)),
      operands_(joined({&out_, own_axes}, inputs)),
      count_(inputs.size() + 1),
      turn_(find_engine(keywords.runtime)) {
  for (const Operand& operand : inputs) turn_.admit(*operand.array);
  const Array& first = *inputs.begin()->array;
  item = result_item(out_, keywords.out_dtype, item);
  if (!out_) out_ = new_array(first, shape, item, turn_.engine());
  turn_.admit(out_);
  if (item != Item::byte) return;
  if (out_.item != item) refuse_dtype(out_, Use::output, name(out_.item));
  // The library writes blocks only as adjacent bytes, and away from their source.
  if (!out_.empty() && (step_of(out_, 0) != 1 || out_.near(first)))
    move_out("have adjacent bytes, and lie apart from x");
}

const Engine& LayerCall::find_engine(const Engine* given) const {
  std::array<Array*, kMostOperands> arrays;
  // The inputs come first.
  for (std::size_t i = 0; i < count_; ++i) arrays[i] = operands_[(i + 1) % count_].array;
  return engine_for(given, std::span(arrays).first(count_));
}

void LayerCall::move_out(const char* need) {
  if (out_.on_gpu) refuse(PyExc_ValueError, "out is on a GPU, and so must ", need);
  out_.reallocate(false);
}

void LayerCall::plan(int inner) {
  stack_ = {};
  for (int back = out_.shape.size() - operands_[0].own_axes; back-- > 0;) {
    Extent extent = {out_.shape.last(back + operands_[0].own_axes), {}};
    for (std::size_t i = 0; i < count_; ++i) {
      extent.steps[i] = step_of(*operands_[i].array, back + operands_[i].own_axes);
    }
    stack_.add(extent);
  }
  stack_.keep_inner(inner);
  // The library checks each position alone, so one could overwrite another's input, or be refused
  // after another was written.
  if (stack_.positions() <= 1 || given_out_.is_none() || out_.moved() || out_.empty()) return;
  const auto is_near = [&](const Operand& input) { return out_.near(*input.array); };
  if (out_.on_gpu && std::ranges::none_of(std::span(operands_).subspan(1, count_ - 1), is_near))
    return;
  move_out("lie apart from the inputs if it has this many axes");
  plan(inner);
}

std::size_t LayerCall::place_of(const Array& array) const {
  return std::ranges::find(operands_, &array, &Operand::array) - operands_.begin();
}

Axis LayerCall::axis(const Array& array, int back) const {
  const Extent& extent = stack_.inner(stack_.inner_axes() - 1 - back);
  return {extent.count, extent.steps[place_of(array)]};
}

View LayerCall::view(const Array& array, Axis rows, Axis cols) const {
  return array.view(offsets_[place_of(array)], rows.count, cols.count, rows.stride, cols.stride);
}

nb::object LayerCall::finish() const {
  if (given_out_.is_none()) return deliver(out_, *operands_[1].array);
  out_.write_back();
  return nb::borrow(given_out_);
}

}  // namespace samebit::python
