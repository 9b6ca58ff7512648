// Products with weights of every format have portable's bits, through each kernel.
#include <algorithm>
#include <cmath>

#include "device/fixture.hpp"

namespace samebit::test {
namespace {

SAMEBIT_DEVICE_SUITE(Linear, exact_targets());

TEST_P(Linear, EveryFormatForOneAFewAndManyTokens) {
  for (const Format format : formats()) {
    const Stored stored = random_stored(format, 19, fitting_k(format, 291), 2);
    for (const Index m : kTokenCounts) {
      ASSERT_TRUE(linear_agrees(random_array(m, stored.k, 1), stored, {m, stored.n}));
    }
  }
}

TEST_P(Linear, RandomRaggedProducts) {
  for (int seed = 0; seed < 45 * effort(); ++seed) {
    Random random(seed);
    const Format format = formats()[seed % formats().size()];
    const Index longer = random.between(0, 2);
    const Index m = random.between(1, longer == 0 ? 70 : 12);
    const Index n = random.between(1, longer == 1 ? 150 : 20);
    const Index k = fitting_k(format, random.between(1, longer == 2 ? 800 : 100));
    const Array x = any_input(random, m, k);
    const Array y = any_output(random, m, n);
    ASSERT_TRUE(
        linear_agrees(x, random_stored(format, n, k, ~seed), y, random_epilogue(random, m, n)))
        << "; seed " << seed;
  }
}

TEST_P(Linear, SeveralTilesAndManyChunks) {
  for (const Format format : {Format::bf16, Format::i8, with_offset()}) {
    for (const auto& [m, n, k] : {std::array<Index, 3>{131, 133, 33}, {2, 17, 9001}}) {
      ASSERT_TRUE(linear_agrees(random_array(m, k, 1), random_stored(format, n, k, 2), {m, n}));
    }
  }
}

TEST_P(Linear, ARowsBitsDoNotDependOnTheRowsAroundIt) {
  for (const Format format : {Format::f16, with_offset()}) {
    const Array x = random_array(70, 259, 1);
    const Stored stored = random_stored(format, 19, x.cols, 2);
    const Array expected = portable_linear(x, stored);
    ASSERT_TRUE(all_finite(expected));
    const Weights weights = runtime().pack(stored);
    const Tensor input = upload(runtime(), x);
    for (Index m = 1; m <= x.rows; m += effort() > 1 ? 1 : 1 + m * 2 / 3) {
      pick_kernels(m);
      force(kernels()[m % kernels().size()]);
      const Tensor y = runtime().allocate(DType::f32, m, stored.n);
      runtime().linear(slice(input.view(), {x.rows - m, m, 0, x.cols}), weights, y.view());
      ASSERT_TRUE(download(runtime(), y).holds(slice(expected, {x.rows - m, m, 0, stored.n})))
          << "; " << name(format);
    }
  }
}

// Narrow integer sums saturate or wrap on these, if anywhere, and a wrong sign shows.
TEST_P(Linear, ExtremeCodesTimesExtremeInputs) {
  for (const Format format : quantized_formats()) {
    const Stored stored = extreme_stored(format, 10, fitting_k(format, 32));
    for (const Index m : {3, 33}) {
      const Array x = filled_array(m, stored.k, 1);
      for (Index i = 0; i < m * x.cols; ++i) {
        const Index kind = i / x.cols % 3;
        if (kind == 1 || (kind == 2 && i % 2 == 0)) set(x, i / x.cols, i % x.cols, -1);
      }
      ASSERT_TRUE(linear_agrees(x, stored, {m, stored.n}));
    }
  }
}

// Imported blocks are taken as they are: subnormal, huge and non-finite scales too.
TEST_P(Linear, AnyBytesAtAll) {
  if (runtime().kind() == DeviceKind::metal) GTEST_SKIP() << "Apple's GPUs flush subnormals";
  Random random(1);
  for (const Format format : formats()) {
    const Stored stored(format, 60, fitting_k(format, 32));
    for (std::byte& byte : stored.memory) byte = static_cast<std::byte>(random.next() >> 56);
    for (const Index m : {1, 33}) {
      ASSERT_TRUE(linear_agrees(random_array(m, stored.k, 2), stored, {m, stored.n}));
    }
  }
}

TEST_P(Linear, InputsThatAreNotFiniteOrRoundToNothing) {
  for (const Format format : {Format::f32, Format::i8, with_offset()}) {
    const Stored stored = random_stored(format, 9, 70, 2);
    for (const Index m : {6, 33}) {
      const Array x = random_array(m, stored.k, 1);
      set(x, 0, 69, NAN);
      set(x, 1, 0, INFINITY);
      set(x, 2, 33, -INFINITY);
      for (Index p = 0; p < x.cols; ++p) {
        set(x, 3, p, 0);
        if (format != Format::f32) set(x, 4, p, 1e-37F);
        set(x, 5, p, p % 32 == 0 ? 127 : static_cast<float>(p) - 30.5F);  // Ties.
      }
      ASSERT_TRUE(linear_agrees(x, stored, {m, stored.n}));
    }
  }
}

TEST_P(Linear, NoRowsNoColumnsNoDepthAndNoAlpha) {
  const Array bias = random_array(1, 5, 1);
  const Array x(3, 32);
  const Array y(3, 5);
  const Array z(3, 5);
  for (const Format format : {Format::bf16, Format::i8, Format::q4_0}) {
    const Stored whole = random_stored(format, 5, 32, 2);
    const Stored no_columns = random_stored(format, 0, 32, 2);
    const Stored no_depth = random_stored(format, 5, 0, 2);
    EXPECT_TRUE(agrees_everywhere([&](Side& on) {
      on->linear(corner(on(x), 0, 32), on(whole), corner(on(y), 0, 5));
      on->linear(on(x), on(no_columns), corner(on(y), 3, 0));
      on->linear(corner(on(x), 3, 0), on(no_depth), on(y), {.bias = on(bias)});
      on->linear(on(x), on(whole), on(z), {.alpha = 0, .bias = on(bias)});
    })) << "; "
        << name(format);
  }
}

TEST_P(Linear, TheCpusPackedAndBorrowedWeightsServeAnyDevice) {
  for (const Format format : formats()) {
    const Stored stored = random_stored(format, 19, fitting_k(format, 45), 2);
    const Array x = random_array(2, stored.k, 1);
    const Array expected = portable_linear(x, stored);
    for (const Weights& weights : {portable().pack(stored), runtime().borrow(stored)}) {
      EXPECT_EQ(weights.device(), "cpu");
      const Array y(x.rows, stored.n);
      runtime().linear(x, weights, y);
      ASSERT_TRUE(y.holds(expected)) << "; " << name(format);
    }
  }
}

}  // namespace
}  // namespace samebit::test
