// Fast math stays near exact math, on every lane.
#include <cmath>

#include "device/fixture.hpp"

namespace samebit::test {
namespace {

struct Fast : DeviceTest {
  Fast() : DeviceTest(Math::fast) {}
};
SAMEBIT_RUN_ON(Fast, backend().targets);

/// For `k` products of values in [-1, 1]. It is about ten standard deviations of the error from
/// rounding one factor to bf16, and far less than one product that is missed.
double bound(Index k) { return std::sqrt(static_cast<double>(k)) / 256; }

// Vendors' libraries take these, and pass on most else.
TEST_P(Fast, OperandsOfOneTypeInEachOrientation) {
  int turn = 0;
  for (const DType dtype : kDTypes) {
    for (const Layout a_layout : {Layout::row_major, Layout::col_major}) {
      for (const Layout b_layout : {Layout::row_major, Layout::col_major}) {
        const Array a = random_array(40, 48, 1, dtype, a_layout);
        const Array b = random_array(48, 24, 2, dtype, b_layout);
        ++turn;
        const Array d(40, 24, turn % 2 ? dtype : DType::f32, kLayouts[turn % 3]);
        const Array c = random_array(40, 24, 3, d.dtype, kLayouts[turn % 3]);
        const Array bias = random_array(1, 24, 4, d.dtype);
        pick_kernels(40);
        const auto calls = [&](Side& on) {
          Epilogue epilogue = {.alpha = 0.7F, .activation = static_cast<Activation>(turn % 5)};
          if (turn % 4 > 1) epilogue.c = on(c);
          if (turn % 3 != 1) epilogue.bias = on(bias);
          on->matmul(on(a), on(b), on(d), epilogue);
        };
        ASSERT_TRUE(agrees(Place::tensors, calls, bound(a.cols))) << "; turn " << turn;
      }
    }
  }
}

TEST_P(Fast, RandomRaggedProducts) {
  for (int seed = 0; seed < 8 * effort(); ++seed) {
    Random random(seed);
    const Index m = random.between(1, seed % 2 ? 70 : 4);
    const Index n = random.between(1, 40);
    const Index k = random.between(1, seed % 4 < 2 ? 300 : 40);
    const Array a = any_input(random, m, k);
    const Array b = random_array(k, n, seed, seed % 3 ? a.dtype : DType::bf16, any_layout(random));
    const Array d = any_output(random, m, n);
    ASSERT_TRUE(matmul_agrees(a, b, d, random_epilogue(random, m, n), bound(k)))
        << "; seed " << seed;
  }
}

// From 16 rows, these take tensor cores. From 128, cuBLASLt takes them once they are unpacked.
TEST_P(Fast, PackedFloatsOfManyRows) {
  for (int seed = 0; seed < 24 * effort(); ++seed) {
    Random random(seed);
    const bool unpacked = seed % 4 == 3;
    const Index m = unpacked ? 130 : random.between(16, 40);
    const Index n = random.between(1, 40);
    const Index k = random.between(1, seed % 4 == 0 ? 300 : 40);
    const Stored weights = random_stored(seed % 3 ? Format::bf16 : Format::f16, n, k, seed);
    const Array x = unpacked ? random_array(m, k, 1) : any_input(random, m, k);
    const Array y = unpacked ? Array(m, n) : any_output(random, m, n);
    const std::uint64_t before = runtime().counters().vendor_products;
    ASSERT_TRUE(linear_agrees(x, weights, y,
                              unpacked ? OwnedEpilogue{} : random_epilogue(random, m, n), bound(k)))
        << "; seed " << seed;
    EXPECT_EQ(runtime().counters().vendor_products > before,
              unpacked && GetParam().promise == Promise::fast)
        << "seed " << seed;
  }
}

TEST_P(Fast, FloatsTimesHalves) {
  const Array a = random_array(40, 50, 1);
  for (const DType dtype : {DType::f16, DType::bf16}) {
    for (const Layout layout : {Layout::row_major, Layout::col_major}) {
      ASSERT_TRUE(
          matmul_agrees(a, random_array(50, 21, 2, dtype, layout), {40, 21}, {}, bound(50)));
    }
  }
}

TEST_P(Fast, PackedWeights) {
  for (const Format format : {Format::f32, Format::f16, Format::bf16, Format::i8, Format::q4_0}) {
    const Stored stored = random_stored(format, 24, 64, 2);
    const DType own = format <= Format::bf16 ? static_cast<DType>(format) : DType::f16;
    for (const auto& [m, dtype] : {std::pair{1, own}, {40, own}, {40, DType::f32}}) {
      ASSERT_TRUE(linear_agrees(random_array(m, 64, 1, dtype), stored, {m, 24}, {}, bound(64)));
    }
  }
}

TEST_P(Fast, StridedAndPointerBatches) {
  const Array a = random_array(3 * 40, 16, 1, DType::bf16);
  const Array b = random_array(16, 24, 2, DType::bf16);
  const Array d(3 * 40, 24);
  pick_kernels(40);
  const auto thirds = [](const View& v) { return corner(v, 40, v.cols).batched({3, 40 * v.cols}); };
  EXPECT_TRUE(
      agrees([&](Side& on) { on->matmul(thirds(on(a)), on(b), thirds(on(d))); }, bound(16)));
  EXPECT_TRUE(agrees(
      [&](Side& on) {
        on->matmul(on.pointers(thirds(on(a))), on.pointers(on(b).batched({3, 0})),
                   on.pointers(thirds(on(d))));
      },
      bound(16)));
}

// Column-major f16 behind arrays of pointers, with c apart from d and the caller's workspace.
// Everything is on the device, and small integers come out exactly in any math.
TEST_P(Fast, ThePointerArrayExample) {
  std::vector<Tensor> matrices;
  std::vector<Tensor> arrays;
  const auto batch = [&](std::initializer_list<float> first, std::initializer_list<float> second) {
    std::vector<void*> pointers;
    for (const auto& values : {first, second}) {
      const Tensor& matrix = matrices.emplace_back(runtime().allocate(DType::f16, 1, 4));
      runtime().cast(row_of(values), matrix.view());
      pointers.push_back(matrix.data());
    }
    const Tensor& array = arrays.emplace_back(runtime().allocate(2 * sizeof(void*)));
    runtime().write(array, std::as_bytes(std::span(pointers)));
    View view(nullptr, DType::f16, 2, 2, 1, 2);
    view.tensor = array.view().tensor;
    return view.batched(static_cast<void* const*>(array.data()), 2);
  };
  const View d = batch({NAN, NAN, NAN, NAN}, {NAN, NAN, NAN, NAN});
  const View a = batch({1, 3, 2, 4}, {2, 4, 1, 3});
  const View b = batch({1, 1, 1, 1}, {1, 2, 3, 4});
  const Epilogue epilogue = {.alpha = 1, .beta = 1, .c = batch({0, 0, 0, 0}, {0, 0, 0, 0})};

  const Tensor workspace = runtime().allocate(runtime().scratch_size(a, b, d, epilogue));
  runtime().matmul(a, b, d, epilogue, {.scratch_tensor = &workspace});

  const Array result(1, 4);
  runtime().cast(matrices[0].view(), result);
  EXPECT_TRUE(result.holds(row_of({3, 7, 3, 7})));
  runtime().cast(matrices[1].view(), result);
  EXPECT_TRUE(result.holds(row_of({4, 10, 10, 24})));
}

TEST_P(Fast, ACallThatAsksForExactMathGetsItOrIsRefused) {
  const Array a = random_array(33, 40, 1, DType::bf16);
  const Array b = random_array(40, 24, 2, DType::bf16);
  const Array d(33, 24);
  try {
    runtime().matmul(a, b, d, {}, {.math = Math::exact});
    EXPECT_TRUE(d.holds(portable_matmul(a, b)));
  } catch (const Error& error) {
    EXPECT_NE(GetParam().promise, Promise::exact) << error.what();
    EXPECT_TRUE(d.memory.unwritten());
  }
}

}  // namespace
}  // namespace samebit::test
