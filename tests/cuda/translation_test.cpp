// What lane cublaslt hands to cuBLASLt, and what it keeps for our own kernels.
#include "cuda/against_f64.hpp"

namespace samebit::test::cuda {
namespace {

using Translation = CudaTest;
using enum DType;
using enum Layout;

TEST_F(Translation, EveryLayoutWithAContiguousSide) {
  const Runtime runtime = open_fast();
  constexpr Layout kDense[] = {row_major, col_major, padded_rows, padded_cols};
  for (const auto& [m, n, k] : {std::array{5, 7, 9}, {1, 7, 9}, {5, 1, 9}, {5, 7, 1}, {1, 1, 9}}) {
    for (int i = 0; i < 64; ++i) {
      ASSERT_TRUE(takes(
          1, runtime,
          {random_array(m, k, i, f32, kDense[i % 4]),
           random_array(k, n, i + 1, f32, kDense[i / 4 % 4]), Array(m, n, f32, kDense[i / 16])}));
    }
  }
}

TEST_F(Translation, OtherLayoutsAreOurs) {
  const Runtime runtime = open_fast();
  for (Array Case::*operand : {&Case::a, &Case::b, &Case::d}) {
    for (const Layout layout : {upside_down, reversed, scattered}) {
      Case it = plain_case(5, 5, 5);
      it.*operand = random_array(5, 5, 3, f32, layout);
      EXPECT_TRUE(takes(0, runtime, it));
    }
  }
  Case overlapping = plain_case(5, 5, 5);
  for (const Index stride : {4, 0}) {
    overlapping.a.row_stride = stride;
    EXPECT_TRUE(takes(0, runtime, overlapping));
  }
}

TEST_F(Translation, FactorsOfOneTypeWithF32Sums) {
  const Runtime runtime = open_fast();
  for (const DType a : kDTypes) {
    for (const DType b : kDTypes) {
      for (const DType d : kDTypes) {
        const bool theirs = a == b && (d == a || d == f32);
        EXPECT_TRUE(takes(theirs, runtime,
                          {random_array(3, 300, 1, a), random_array(300, 4, 2, b), {3, 4, d}}));
      }
    }
  }
}

TEST_F(Translation, F32IsTf32AndOnlyInFastMath) {
  const Runtime runtime({.device = "cuda", .math = Math::fast});
  EXPECT_EQ(runtime.lane(), "cublaslt");
  forget_products_since({});
  const Array a = row_of({1 + 0x1p-10F + 0x1p-20F});
  const Array d(1, 1);
  runtime.matmul(a, row_of({1}), d);
  EXPECT_EQ(get(d, 0, 0), 1 + 0x1p-10F);
  runtime.matmul(a, row_of({1}), d, {}, {.math = Math::exact});
  EXPECT_TRUE(d.holds(a));
  EXPECT_EQ(counts().matmuls, 1);
}

TEST_F(Translation, OnlyActivationsThatMeanTheSame) {
  using enum Activation;
  const Runtime runtime = open_fast();
  for (const Activation activation : {none, relu, gelu, gelu_tanh, silu}) {
    for (int steps = 0; steps < 4; ++steps) {
      // These types leave little enough error to tell one GELU from the other.
      Case it = plain_case(5, 7, 20, f16, f32);
      it.alpha = 1.3F;
      it.activation = activation;
      if (steps & 1) it.bias = random_array(1, 7, 3);
      if (steps & 2) it.c = random_array(5, 7, 4);
      it.beta = it.c ? -0.7F : 0;
      EXPECT_TRUE(takes(activation != gelu && activation != silu, runtime, it)) << steps;
    }
  }
}

TEST_F(Translation, ABiasAlongTheOutputsContiguousSide) {
  const Runtime runtime = open_fast();
  const auto with = [](const Array& bias, Layout output = row_major, Index m = 5) {
    Case it = plain_case(m, 7, 9, f16, f16);
    it.d = Array(m, 7, f16, output);
    it.bias = bias;
    return it;
  };
  EXPECT_TRUE(takes(1, runtime, with(random_array(1, 7, 3, f16))));
  EXPECT_TRUE(takes(1, runtime, with(random_array(5, 1, 3, f16), col_major)));
  EXPECT_TRUE(takes(1, runtime, with(random_array(1, 7, 3, f16), row_major, 1)));
  EXPECT_TRUE(takes(1, runtime, with(random_array(1, 1, 3, f16), row_major, 1)));
  EXPECT_TRUE(takes(0, runtime, with(random_array(1, 7, 3, f16), col_major)));
  EXPECT_TRUE(takes(0, runtime, with(random_array(5, 1, 3, f16))));
  EXPECT_TRUE(takes(0, runtime, with(random_array(5, 7, 3, f16))));
  EXPECT_TRUE(takes(0, runtime, with(random_array(1, 1, 3, f16))));
  EXPECT_TRUE(takes(0, runtime, with(random_array(1, 7, 3, f16, scattered))));
  EXPECT_TRUE(takes(0, runtime, with(random_array(1, 7, 3, f32))));
}

TEST_F(Translation, CInPlaceOrApartInTheOutputsTypeAndOrder) {
  const Runtime runtime = open_fast();
  Case it = plain_case(5, 7, 9);
  it.d = random_array(5, 7, 3);
  it.beta = 0.6F;
  const auto with = [&](const Array& c) -> const Case& {
    it.c = c;
    return it;
  };
  EXPECT_TRUE(takes(1, runtime, with(it.d)));
  EXPECT_TRUE(takes(1, runtime, with(random_array(5, 7, 4, f32, padded_rows))));
  EXPECT_TRUE(takes(1, runtime, with(random_array(1, 7, 4))));
  EXPECT_TRUE(takes(0, runtime, with(random_array(5, 1, 4))));
  EXPECT_TRUE(takes(0, runtime, with(random_array(5, 7, 4, f32, col_major))));
  EXPECT_TRUE(takes(0, runtime, with(random_array(5, 7, 4, f16))));
  it.beta = 0;  // It is then not read, whatever it is.
  EXPECT_TRUE(takes(1, runtime, it));
}

TEST_F(Translation, GatesAndProductsOfNothingAreOurs) {
  const Runtime runtime = open_fast();
  Case it = plain_case(5, 7, 9);
  it.alpha = 0;
  EXPECT_TRUE(takes(0, runtime, it));
  it.alpha = 1;
  it.gate = random_array(5, 7, 3);
  EXPECT_TRUE(takes(0, runtime, it));
}

using Axes = std::array<Axis, 3>;

/// [3, 5] by [5, 4]. Strides are given in matrices, each with a gap after it: the runtime would
/// otherwise make some batches into one taller product.
Case batch_case(Axes a, Axes b, Axes d) {
  const auto make = [](Index rows, Index cols, Axes axes) {
    for (Axis& axis : axes) axis.stride *= rows * cols + 1;
    return random_batch(rows, cols, axes, rows * cols);
  };
  return {make(3, 5, a), make(5, 4, b), make(3, 4, d)};
}

TEST_F(Translation, StridedBatches) {
  const Runtime runtime = open_fast();
  const Axes one = {{{6, 2}}};
  const Axes three = {{{2, 1}, {3, 8}, {4, 2}}};
  EXPECT_TRUE(takes(1, runtime, batch_case(one, one, one)));
  EXPECT_TRUE(takes(1, runtime, batch_case(one, {}, one)));
  EXPECT_TRUE(takes(1, runtime, batch_case({}, one, one)));
  EXPECT_TRUE(takes(1, runtime, batch_case(three, three, three)));
  EXPECT_TRUE(takes(0, runtime, batch_case({{{6, -1}}}, one, one)));

  // Axes that cannot be joined, as in grouped-query attention: a call for each of the shorter.
  const Axes heads = {{{5, 2}, {2, 1}}};
  EXPECT_TRUE(takes(2, runtime, batch_case(heads, {{{5, 1}}}, heads)));
  EXPECT_TRUE(takes(6, runtime, batch_case({{{2, 1}, {}, {4, 3}}}, {{{}, {3, 1}}}, three)));
  const Axes many = {{{9, 81}, {9, 9}, {9, 1}}};
  EXPECT_TRUE(takes(0, runtime, batch_case({{{9, 1}}}, {{{}, {9, 1}}}, many)));

  Case it = batch_case(heads, {{{5, 1}}}, heads);
  it.beta = 2;
  it.c = random_batch(3, 4, {{{}, {2, 13}}}, 1);
  it.bias = random_batch(1, 4, {{{5, 9}, {2, 4}}}, 2);
  EXPECT_TRUE(takes(2, runtime, it));
}

TEST_F(Translation, PointerArraysForAllMatricesOrNone) {
  const Runtime runtime = open_fast();
  const Axes axes = {{{3, 1}}};
  Case it = batch_case(axes, axes, axes);
  it.skipped = {4, 4, 4, 4};
  it.indirect = {true, true, true, true};
  EXPECT_TRUE(takes(1, runtime, it));
  it.beta = 2;
  it.c = random_batch(3, 4, {{{3, 12}}}, 1);
  EXPECT_TRUE(takes(1, runtime, it));
  Case with_epilogue = it;
  with_epilogue.bias = random_array(1, 4, 2);
  EXPECT_TRUE(takes(0, runtime, with_epilogue));
  for (bool& indirect : it.indirect) {
    indirect = false;
    EXPECT_TRUE(takes(0, runtime, it));
    indirect = true;
  }
}

}  // namespace
}  // namespace samebit::test::cuda
