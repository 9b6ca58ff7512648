// Products with weights of every format have portable's bits, packed or borrowed.
#include <algorithm>

#include "core/support/lanes.hpp"
#include "cpu/matmul/plan.hpp"

namespace samebit::test {
namespace {

SAMEBIT_LANE_SUITE(Linear);

TEST_P(Linear, RandomRaggedProducts) {
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const Format format = formats()[seed % formats().size()];
    const Index longer = random.between(0, 2);
    const Index m = random.between(1, longer == 0 ? 70 : 9);
    const Index n = random.between(1, longer == 1 ? 150 : 20);
    const Index k = fitting_k(format, random.between(1, longer == 2 ? 800 : 100));
    const auto layout = [&] {
      return random.one_in(2) ? Layout::row_major : random.pick(kLayouts);
    };
    const DType x_dtype = random.pick(kDTypes);
    const Array x = random_array(m, k, seed, x_dtype, layout());
    const OwnedEpilogue epilogue = random_epilogue(random, m, n);
    const DType y_dtype = random.one_in(2) ? DType::f32 : random.pick(kDTypes);
    ASSERT_TRUE(linear_agrees(x, random_stored(format, n, k, ~seed), epilogue, y_dtype, layout()))
        << "; seed " << seed;
  }
}

TEST_P(Linear, ARowsBitsDoNotDependOnTheRowsAroundIt) {
  for (const Format format : formats()) {
    const Index k = fitting_k(format, 259);
    const Array x = random_array(70, k, 1);
    const Stored stored = random_stored(format, 19, k, 2);
    const Array expected = portable_linear(x, stored);
    ASSERT_TRUE(all_finite(expected));
    const Weights packed = runtime().pack(stored);
    for (Index m = 1; m <= x.rows; m += GetParam() == "portable" ? 23 : 1) {
      const Array y(m, stored.n);
      runtime().linear(slice(x, {x.rows - m, m, 0, k}), packed, y);
      ASSERT_TRUE(y.holds(slice(expected, {x.rows - m, m, 0, stored.n}))) << "; " << name(format);
    }
  }
}

// Float, row and block inputs, with and without expanding.
TEST_P(Linear, ProductsOfSeveralBlocks) {
  const std::vector<std::array<Index, 3>> shapes = {{cpu::kRowBlock + 13, 17, 259},
                                                    {67, cpu::kColumnBlock + 35, 259},
                                                    {2 * cpu::kRowBlock + 1, 135, 9},
                                                    {1, 531, 777},
                                                    {3, 35, 4099}};
  for (const Format format : {Format::f32, Format::bf16, Format::i8, with_offset()}) {
    for (const auto& [m, n, k] : shapes) {
      ASSERT_TRUE(linear_agrees(random_array(m, k, 1), random_stored(format, n, k, 2)));
    }
  }
}

// The inputs are transposed, and the weights take the place of the rows.
TEST_P(Linear, ManyRowsThroughFewColumnsOfFloats) {
  for (int seed = 0; seed < 120; ++seed) {
    Random random(seed);
    const Index m = random.between(kPanel, seed % 4 ? 100 : 2 * cpu::kRowBlock + 20);
    const Index n = random.between(1, cpu::kNarrowest + 1);
    const Index k = random.between(1, seed % 4 == 1 ? 1100 : 100);
    const DType x_dtype = random.pick(kDTypes);
    const std::array by_rows = {Layout::row_major, Layout::padded_rows, Layout::far_rows,
                                Layout::upside_down};
    const Array x = random_array(m, k, seed, x_dtype, random.pick(by_rows));
    const OwnedEpilogue epilogue = random_epilogue(random, m, n);
    const DType y_dtype = random.one_in(2) ? DType::f32 : random.pick(kDTypes);
    const Format format = std::array{Format::f32, Format::f16, Format::bf16}[seed % 3];
    ASSERT_TRUE(linear_agrees(x, random_stored(format, n, k, ~seed), epilogue, y_dtype,
                              random.pick(kLayouts)))
        << "; seed " << seed;
  }
}

// On either side of the longest columns whose copy fits in scratch.
TEST_P(Linear, FewColumnsOfHalvesMayBeTooLongToCopy) {
  constexpr Index kLongest = cpu::kWidest * cpu::kInputBytes / 4 / 4;
  for (const Index k : {kLongest - 1, kLongest, kLongest + 1}) {
    ASSERT_TRUE(
        linear_agrees(random_array(cpu::kWidest, k, 1), random_stored(Format::f16, 4, k, 2)));
  }
}

// Narrow integer sums saturate or wrap on these, if anywhere.
TEST_P(Linear, ExtremeCodesTimesExtremeInputs) {
  for (const Format format : quantized_formats()) {
    const Stored stored = extreme_stored(format, 17, 256);
    const Array x = filled_array(20, stored.k, 1);
    for (Index i = 0; i < x.rows; ++i) {
      for (Index p = 0; p < x.cols; ++p) {
        if (i % 4 == 1 || (i % 4 > 1 && (p >> i / 4 & 1) == i % 2)) set(x, i, p, -1);
      }
    }
    ASSERT_TRUE(all_finite(portable_linear(x, stored)));
    for (const Index m : {1, 2, 20}) ASSERT_TRUE(linear_agrees(corner(x, m, x.cols), stored));
  }
}

// Imported blocks are taken as they are: subnormal, huge and non-finite scales too.
TEST_P(Linear, AnyBytesAtAll) {
  Random random(1);
  for (const Format format : formats()) {
    const Stored stored(format, 150, fitting_k(format, 32));
    for (std::byte& byte : stored.memory) byte = static_cast<std::byte>(random.next() >> 56);
    for (const Index m : {1, 17}) ASSERT_TRUE(linear_agrees(random_array(m, stored.k, 2), stored));
  }
}

}  // namespace
}  // namespace samebit::test
