// The operations along rows have the CPU's bits.
#include <cmath>

#include "device/fixture.hpp"

namespace samebit::test {
namespace {

SAMEBIT_DEVICE_SUITE(AlongRows, first_target());

TEST_P(AlongRows, SumsNormsAndSoftmax) {
  for (int seed = 0; seed < 9 * effort(); ++seed) {
    Random random(seed);
    const Index rows = random.between(1, 5);
    const Index cols = random.between(1, seed % 2 ? 40 : 600);
    const Array x = any_input(random, 2 * rows, cols);
    const Array weight = any_input(random, 1, cols);
    const Array bias = any_input(random, seed % 2 ? rows : 1, cols);
    std::vector<Array> y;
    for (const Index width : {Index{1}, Index{1}, cols, cols, cols})
      y.push_back(any_output(random, 2 * rows, width));
    ASSERT_TRUE(agrees([&](Side& on) {
      const auto two = [&](const Array& all) {
        return corner(on(all), rows, all.cols).batched({2, rows * all.row_stride});
      };
      on->row_sums(two(x), two(y[0]));
      on->row_sums(two(x), two(y[1]), on(weight));
      on->rms_norm(two(x), two(y[2]), {.weight = on(weight)});
      on->layer_norm(two(x), two(y[3]), {.weight = on(weight), .bias = on(bias)});
      on->softmax(two(x), two(y[4]));
      on->layer_norm(two(x), two(x));
      on->softmax(two(x), two(x));
    })) << "; seed "
        << seed;
  }
}

TEST_P(AlongRows, SoftmaxOfHiddenAndBadScores) {
  const Array x = filled_array(4, 3, -INFINITY);
  set(x, 1, 2, -200);
  set(x, 2, 0, INFINITY);
  set(x, 3, 1, -NAN);
  EXPECT_TRUE(agrees([&](Side& on) { on->softmax(on(x), on(x)); }));
}

TEST_P(AlongRows, RopeWithEveryOption) {
  const std::array<Index, 3> positions = {0, 4097, Index{1} << 40};
  const Array factors = filled_array(1, 40, 1.5F, DType::f16);
  for (int turn = 0; turn < 12; ++turn) {
    Random random(turn);
    const Array x = any_input(random, 3, 90);
    const Array y = any_output(random, 3, 90);
    ASSERT_TRUE(agrees([&](Side& on) {
      RopeOptions options = {static_cast<Pairing>(turn % 2), 80, 5000, 0.25F, 1.25F};
      if (turn % 4 > 0) options.factors = on(factors);
      if (turn % 4 > 1) options.yarn = Yarn{.original_context = 4096, .truncate = turn < 6};
      on->rope(on(x), {positions.data(), 1, 3}, on(y), options);
      on->rope(on(x), {positions.data() + 1, 1, 1}, on(x), options);
    })) << "; turn "
        << turn;
  }
}

TEST_P(AlongRows, EveryFunction) {
  Random random(1);
  const Array x = random_array(2, 135, 1);
  for (Index j = 0; j < x.cols; ++j) set(x, 0, j, 20 * get(x, 0, j));
  Index col = 0;
  for (const float special : {0.0F, -0.0F, 1.0F, INFINITY, -INFINITY, NAN})
    set(x, 1, col++, special);
  const Array gate = any_input(random, 1, x.cols);
  const Array exponent = any_input(random, 2, 1);
  for (int i = 0; i <= static_cast<int>(Function::pow); ++i) {
    const auto function = static_cast<Function>(i);
    const Array y = any_output(random, 2, x.cols);
    ASSERT_TRUE(agrees_everywhere([&](Side& on) {
      ElementwiseOptions operands;
      if (i % 2) operands.gate = on(gate);
      if (function == Function::pow) operands.exponent = on(exponent);
      on->elementwise(function, on(x), on(y), operands);
    })) << "; "
        << name(function);
  }
  for (Index j = 0; j < x.cols; ++j)
    set(x, 0, j, std::ldexp(get(x, 1, j), static_cast<int>(j) - 7));
  EXPECT_TRUE(agrees([&](Side& on) { on->elementwise(Function::sin, on(x), on(x)); }));
}

TEST_P(AlongRows, QuantizingWritesTheSameBytes) {
  const std::array<Index, 4> rows = {4, 0, 2, 1};
  for (const Format format : {Format::q8_0, Format::q4_0}) {
    for (const Index cols : {1, 31, 32, 45, 64, 96, 255, 256, 257, 1100}) {
      Random random(cols);
      const Array x = random_array(4, cols, 1, DType::f32, any_layout(random));
      for (Index j = 0; j < std::min<Index>(cols, kBlock); ++j) set(x, 0, j, j == 0 ? -0.0F : 0);
      set(x, 1, 3 % cols, NAN);
      set(x, 2, 3 % cols, 1e9F);
      set(x, 3, 3 % cols, -2), set(x, 3, 4 % cols, 2);
      const auto stride = static_cast<Index>(row_bytes(format, cols)) + 1;
      const Array bytes = filled_array(1, 5 * stride / 4 + 1, 0);
      ASSERT_TRUE(agrees([&](Side& on) {
        const View to = on(bytes);
        on->quantize(on(x), {to.data, format, 5, cols, stride, {}, to.tensor}, rows);
      })) << "; "
          << name(format);
    }
  }
}

}  // namespace
}  // namespace samebit::test
