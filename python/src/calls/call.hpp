// What matmul and linear share: their keywords, their output, and the views of their operands.
#pragma once

#include <optional>
#include <string_view>

#include "arrays/array.hpp"
#include "calls/stack.hpp"
#include "calls/streams.hpp"
#include "calls/tensor.hpp"
#include "samebit/operations.hpp"

namespace samebit::python {

struct Keywords {
  nb::handle out;
  nb::handle c;
  float alpha;
  std::optional<float> beta;
  nb::handle bias;
  std::optional<std::string_view> activation;
  nb::handle gate;
  nb::handle out_dtype;
};

class Call {
 public:
  /// Checks the keywords against the result's `shape`, and makes the output if none was given.
  /// `b` may hold nothing, and `given` may be null.
  Call(Array& a, Array& b, const Dims& shape, const Keywords& keywords, const Engine* given);

  [[nodiscard]] const Engine& engine() const { return turn_.engine(); }

  /// The result's axis that is `back` from its last, with the steps of all but the factors.
  [[nodiscard]] Extent extent(int back) const;

  [[nodiscard]] bool empty() const { return out_.empty(); }

  /// The stack, with `inner` inner axes, over all but the result's last `result_axes` and the
  /// factors' last `factor_axes`. It may move the output, so call it before extent() or view().
  /// `borrowed` is any other memory that the call reads.
  [[nodiscard]] Stack plan(int result_axes, int factor_axes, int inner,
                           std::initializer_list<const Array*> borrowed = {});

  /// An operand's matrix at `offsets`, as a batch along `batch`'s inner axes if that is given.
  [[nodiscard]] View view(Role role, const Steps& offsets, const Extent& rows, const Extent& cols,
                          const Stack* batch = nullptr) const;
  [[nodiscard]] Epilogue epilogue(const Steps& offsets, const Extent& rows, const Extent& cols,
                                  const Stack* batch = nullptr) const;

  /// Runs `body`, which writes the output, without the GIL. Returns the Python function's result.
  template <class Body>
  [[nodiscard]] nb::object run(Team& team, const Body& body) const {
    turn_.run([&] {
      body();
      if (moved_out_) copy(team, out_, *moved_out_);
    });
    return finish();
  }

 private:
  [[nodiscard]] nb::object finish() const;

  const Keywords& keywords_;
  Activation activation_;
  Array bias_;
  Array c_;
  Array gate_;
  Array out_;
  std::array<Array*, kRoles> arrays_;
  Turn turn_;
  /// The caller's output on a GPU, if `out_` had to be a temporary.
  std::unique_ptr<Array> moved_out_;
};

/// Borrows an `out` argument of this shape, by way of a temporary if it is not plain.
Array output(nb::handle out, const Dims& shape, Item also = Item::f32);

/// The result's item: what `out_dtype` names, which `out` must then have, or else `usual`.
Item result_item(const Array& out, nb::handle out_dtype, Item usual);

/// Whether all but the last `own_axes` of `array` broadcast to `shape`.
bool broadcasts(const Array& array, const Dims& shape, int own_axes = 0);

/// Borrows an operand that may be None, and must broadcast to `shape`, which is `whose`.
Array repeating(const char* argument, nb::handle object, const Dims& shape,
                const char* whose = "the result's", Item also = Item::f32);

/// Borrows an operand that has a last axis.
Array with_rows(const char* argument, nb::handle object);

}  // namespace samebit::python
