// What attention and the operations along rows share: their output, and the axes that they repeat
// along.
#pragma once

#include <initializer_list>

#include "calls/call.hpp"

namespace samebit::python {

struct ResultKeywords {
  nb::handle out;
  nb::handle out_dtype;
  const Engine* runtime;
};

/// It is one call of the library for each position along the stack's outer axes.
class LayerCall {
 public:
  /// The axes before an operand's last `own_axes` are stacked, and must broadcast to the result's.
  struct Operand {
    Array* array;  ///< It may hold nothing.
    int own_axes;
  };

  /// The result is for the first input's library, and of `item` unless the keywords name another.
  LayerCall(std::initializer_list<Operand> inputs, const Dims& shape, int own_axes, Item item,
            const ResultKeywords& keywords);

  [[nodiscard]] const Array& out() const { return out_; }

  /// Calls `body(runtime, options)` at each position, without the GIL, leaving it `inner` of the
  /// stack's axes. Returns the Python function's result.
  template <class Body>
  [[nodiscard]] nb::object run(int inner, const Body& body) {
    plan(inner);
    Team team(turn_.engine(), *operands_[1].array);
    turn_.run([&] {
      for (std::int64_t position = 0; position < stack_.positions(); ++position) {
        offsets_ = stack_.offsets(position);
        body(team.runtime(), team.options());
      }
    });
    return finish();
  }

  // For `body`.

  /// An operand's inner axis that is `back` from the last.
  [[nodiscard]] Axis axis(const Array& array, int back) const;
  /// An operand's matrix at this position.
  [[nodiscard]] View view(const Array& array, Axis rows, Axis cols) const;

 private:
  [[nodiscard]] std::size_t place_of(const Array& array) const;
  [[nodiscard]] const Engine& find_engine(const Engine* given) const;
  /// Computes into new memory, and copies from there. On a GPU it refuses, saying what `out` needs.
  void move_out(const char* need);
  void plan(int inner);
  [[nodiscard]] nb::object finish() const;

  nb::handle given_out_;
  Array out_;
  std::array<Operand, kMostOperands> operands_;  ///< The output is the first.
  std::size_t count_;
  Turn turn_;
  Stack stack_;
  Steps offsets_ = {};
};

/// All but the last `count`.
inline Dims without_last(const Dims& shape, int count) {
  Dims rest;
  rest.assign(shape.begin(), std::max(shape.size() - count, 0));
  return rest;
}

/// `array`'s axis that is `back` from its last, or one item if it has none.
inline Axis axis_of(const Array& array, int back) {
  return {back < array.shape.size() ? array.shape.last(back) : 1, step_of(array, back)};
}

/// The view of an array that holds T.
template <class T>
Strided<T> strided(const View& view) {
  return {static_cast<const T*>(view.data),
          view.rows,
          view.cols,
          view.row_stride,
          view.col_stride,
          view.batch,
          view.tensor};
}

/// The view of an array of adjacent bytes, whose rows hold `cols` values each.
inline BlockView as_blocks(const View& bytes, Format format, std::int64_t cols) {
  return {bytes.data, format, bytes.rows, cols, bytes.row_stride, bytes.batch, bytes.tensor};
}

}  // namespace samebit::python
