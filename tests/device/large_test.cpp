// What is too slow for an emulator: the check values, a model's shapes, and the limits of a grid.
#include "core/support/check_values.hpp"
#include "device/fixture.hpp"

namespace samebit::test {
namespace {

class Large : public DeviceTest {
 protected:
  void SetUp() override {
    if (effort() < kFullEffort) GTEST_SKIP() << "it needs a real GPU, or SAMEBIT_TEST_EFFORT=10";
    DeviceTest::SetUp();
  }

  /// Portable would take minutes, and the CPU's other lanes are tested against it elsewhere.
  testing::AssertionResult agrees_with_cpu(const Calls& calls, Place place = Place::tensors) {
    Side reference(cpu_, Place::host, 1);
    calls(reference);
    Side device(runtime(), place, 1);
    calls(device);
    return device.matches(reference, 0);
  }

 private:
  Runtime cpu_;
};
SAMEBIT_RUN_ON(Large, exact_targets());

// Those of docs/numerics.md.
TEST_P(Large, TheCheckValues) {
  for (const Format format : formats()) {
    const std::uint32_t crc = format_info(format).check_crc;
    const DType dtype = format_info(format).dtype.value_or(DType::f32);
    const Array a = random_array(kCheckSide, kCheckDepth, 1, dtype);
    const Array b = random_array(kCheckDepth, kCheckSide, 2, dtype);
    const Weights weights = format_info(format).checks_floats
                                ? runtime().pack(b.t(), format)
                                : runtime().pack(random_stored(format, kCheckSide, kCheckDepth, 2));
    const Array d(kCheckSide, kCheckSide);
    runtime().linear(a, weights, d);
    EXPECT_EQ(crc_of(d), crc) << name(format);
    if (format > Format::bf16) continue;
    const Array plain(kCheckSide, kCheckSide);
    runtime().matmul(a, b, plain);
    EXPECT_EQ(crc_of(plain), crc) << name(format);
  }
}

TEST_P(Large, LayersInEveryFormat) {
  for (const Format format : formats()) {
    const Stored stored = random_stored(format, 1541, fitting_k(format, 1856), 2);
    for (const Index m : {1, 4, 16, 64, 517}) {
      const Array x = random_array(m, stored.k, 1);
      const Array y(m, stored.n);
      ASSERT_TRUE(agrees_with_cpu([&](Side& on) { on->linear(on(x), on(stored), on(y)); }))
          << "; " << name(format);
    }
  }
}

TEST_P(Large, SquaresInEachOrientation) {
  for (const Index size : {1024, 1031}) {
    for (std::size_t i = 0; i < 12; ++i) {
      const Array a = random_array(size, size, 1, kDTypes[i % 3], kLayouts[i % 2]);
      const Array b = random_array(size, size, 2, kDTypes[i % 3], kLayouts[i / 2 % 2]);
      const Array d(size, size);
      ASSERT_TRUE(agrees_with_cpu([&](Side& on) { on->matmul(on(a), on(b), on(d)); },
                                  i == 0 ? Place::host : Place::tensors));
    }
  }
}

// The first is a vocabulary, and the second has more tiles than a grid's second axis holds.
TEST_P(Large, OneLongAxis) {
  for (const auto& [m, n, k] : {std::array<Index, 3>{2, 151'669, 96},
                                {8'400'001, 1, 1},
                                {3, 5, 131'072},
                                {40, 5, 131'072}}) {
    const Array x = random_array(m, k, 1);
    const Array y(m, n);
    for (const Format format : {Format::f16, Format::i8, Format::q4_0}) {
      if (k == 1 && format != Format::f16) continue;  // Rounded inputs are padded to whole chunks.
      const Stored stored = random_stored(format, n, k, 2);
      ASSERT_TRUE(agrees_with_cpu([&](Side& on) { on->linear(on(x), on(stored), on(y)); }))
          << "; " << name(format) << " by " << describe(x);
    }
  }
}

TEST_P(Large, MoreTinyProductsThanAGridsAxisHolds) {
  constexpr Index kCount = 70'001;
  for (const Index m : {2, 33}) {
    const Array a = random_array(kCount * m, 2, 1);
    const Array b = random_array(kCount * 2, 2, 2);
    const Array d(kCount * m, 2);
    const auto batch = [](const View& v, Index rows) {
      return corner(v, rows, 2).batched({kCount, rows * 2});
    };
    EXPECT_TRUE(agrees_with_cpu([&](Side& on) {
      on->matmul(batch(on(a), m), on.pointers(batch(on(b), 2)), batch(on(d), m));
    }));
  }
}

TEST_P(Large, RowsMoreThanFourGigabytesApart) {
  constexpr Index kStride = Index{1} << 25;
  const Array a = random_array(34, 40, 1);
  const Array b = random_array(40, 24, 2);
  Tensor vast;
  try {
    vast = runtime().allocate(DType::f32, a.rows, kStride);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::out_of_memory) GTEST_SKIP() << error.what();
    throw;
  }
  const View left = corner(vast.view(), a.rows, a.cols);
  const View output = slice(vast.view(), {0, a.rows, kStride - b.cols, b.cols});
  const Tensor dense = runtime().allocate(DType::f32, a.rows, b.cols);
  runtime().cast(upload(runtime(), a).view(), left);
  runtime().matmul(left, b, output);
  runtime().cast(output, dense.view());
  EXPECT_TRUE(download(runtime(), dense).holds(portable_matmul(a, b)));
}

}  // namespace
}  // namespace samebit::test
