// bf16 times bf16, which some CPUs take two k at a time with an instruction that flushes
// subnormals.
#include <cmath>

#include "core/support/lanes.hpp"

namespace samebit::test {
namespace {

SAMEBIT_LANE_SUITE(Bf16Pairs);

Blocks rows_of(const Array& w) {
  return {{static_cast<const std::byte*>(w.data), static_cast<std::size_t>(2 * w.rows * w.cols)},
          Format::bf16,
          w.rows,
          w.cols};
}

TEST_P(Bf16Pairs, TakeAnyShapeAndLayout) {
  Random random(1);
  for (const Index k : {32, 33, 95, 256, 257, 258, 300}) {
    const Index m = random.between(9, k % 2 ? 20 : 70);
    const Index n = random.between(1, 130);
    const Array x = random_array(m, k, 1, DType::bf16, random.pick(kLayouts));
    const Array w = random_array(n, k, 2, DType::bf16);
    ASSERT_TRUE(linear_agrees(x, rows_of(w), random_epilogue(random, m, n))) << "; k " << k;
    ASSERT_TRUE(matmul_agrees(x, copy_of(w.t(), random.pick(kLayouts)))) << "; k " << k;
  }
}

// Each output is one product, so nothing hides a subnormal that is lost.
TEST_P(Bf16Pairs, KeepSubnormalFactorsAndSums) {
  constexpr Index kSize = 38;
  const std::pair<float, float> cases[] = {{0x1p-130F, 0x1p100F},
                                           {0x1p100F, 0x1p-130F},
                                           {0x1p-130F, INFINITY},
                                           {0x1p-100F, 0x1p-40F},
                                           {0x1p-40F, 0x1p-100F}};
  for (const auto& [input, weight] : cases) {
    for (const Index at : {0, 17, 33}) {
      const Array x = filled_array(kSize, kSize, 0, DType::bf16);
      const Array w = filled_array(kSize, kSize, 0, DType::bf16);
      set(x, at, at, input);
      set(w, kSize - 1 - at, at, weight);
      ASSERT_EQ(get(portable_matmul(x, w.t()), at, kSize - 1 - at), input * weight);
      ASSERT_TRUE(linear_agrees(x, rows_of(w))) << "; " << input << " times " << weight;
      for (const Layout layout : {Layout::row_major, Layout::col_major})
        ASSERT_TRUE(matmul_agrees(x, copy_of(w.t(), layout))) << "; " << input << ", " << weight;
    }
  }
}

TEST_P(Bf16Pairs, KeepASubnormalDifferenceOfNormalProducts) {
  for (int exponent = -58; exponent <= -55; ++exponent) {
    const float unit = std::ldexp(1.0F, exponent);
    const Array x = filled_array(32, 32, 0, DType::bf16);
    const Array w = filled_array(32, 32, 0, DType::bf16);
    set(x, 0, 0, 0x1.02p0F * unit);
    set(w, 0, 0, 0x1.02p0F * unit);
    set(x, 0, 1, 0x1.04p0F * unit);
    set(w, 0, 1, -unit);
    ASSERT_EQ(get(portable_matmul(x, w.t()), 0, 0), std::ldexp(1.0F, 2 * exponent - 14));
    ASSERT_TRUE(linear_agrees(x, rows_of(w))) << "; exponent " << exponent;
  }
}

}  // namespace
}  // namespace samebit::test
