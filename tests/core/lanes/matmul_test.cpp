// Plain products have portable's bits, whatever their shape, types and layout.
#include "core/support/lanes.hpp"
#include "cpu/matmul/plan.hpp"

namespace samebit::test {
namespace {

SAMEBIT_LANE_SUITE(Matmul);

/// Half are the layouts that have paths of their own.
Layout any_layout(Random& random) { return kLayouts[random.between(0, random.one_in(2) ? 1 : 7)]; }
DType any_dtype(Random& random) { return random.one_in(2) ? DType::f32 : random.pick(kDTypes); }

TEST_P(Matmul, RandomRaggedProducts) {
  for (int seed = 0; seed < 400; ++seed) {
    Random random(seed);
    const Index m = random.between(1, seed % 3 == 0 ? 70 : 13);
    const Index n = random.between(1, seed % 3 == 1 ? 200 : 40);
    const Index k = random.between(1, seed % 3 == 2 ? 800 : 70);
    const auto operand = [&](Index rows, Index cols) {
      const DType dtype = any_dtype(random);
      const Layout layout = any_layout(random);
      return random_array(rows, cols, random.next(), dtype, layout);
    };
    const Array a = operand(m, k);
    const Array b = operand(k, n);
    const OwnedEpilogue epilogue = random_epilogue(random, m, n);
    const DType dtype = any_dtype(random);
    ASSERT_TRUE(matmul_agrees(a, b, epilogue, dtype, any_layout(random))) << "; seed " << seed;
  }
}

TEST_P(Matmul, EveryMixOfLayouts) {
  const Array a = random_array(9, 270, 1);
  const Array b = random_array(270, 19, 2, DType::f16);
  const Array expected = portable_matmul(a, b);
  for (const Layout a_layout : kLayouts) {
    const Array left = copy_of(a, a_layout);
    for (const Layout b_layout : kLayouts) {
      const Array right = copy_of(b, b_layout);
      for (const Layout d_layout : kLayouts) {
        const Array d(a.rows, b.cols, DType::f32, d_layout);
        runtime().matmul(left, right, d);
        ASSERT_TRUE(d.holds(expected)) << "; " << describe(left) << " by " << describe(right);
      }
    }
  }
}

TEST_P(Matmul, ARowsBitsDoNotDependOnTheRowCount) {
  const Array a = random_array(70, 260, 1);
  for (const DType dtype : kDTypes) {
    const Array b = random_array(a.cols, 83, 2, dtype);
    const Array expected = portable_matmul(a, b);
    for (const Layout layout : {Layout::row_major, Layout::col_major, Layout::far_rows}) {
      const Array right = copy_of(b, layout);
      for (Index m = 1; m <= a.rows; m += m < 20 ? 1 : 10) {
        const Array d(m, b.cols);
        runtime().matmul(slice(a, {a.rows - m, m, 0, a.cols}), right, d);
        ASSERT_TRUE(d.holds(slice(expected, {a.rows - m, m, 0, b.cols}))) << describe(right);
      }
    }
  }
}

// One axis at a time, or two, goes past the sizes at which the loop nest starts another block.
TEST_P(Matmul, ProductsOfSeveralBlocks) {
  const std::vector<std::array<Index, 3>> shapes = {{cpu::kRowBlock + 13, 70, 259},
                                                    {cpu::kStagedRows + 7, 17, 259},
                                                    {13, cpu::kColumnBlock + 67, 259},
                                                    {cpu::kRowBlock + 1, cpu::kColumnBlock + 9, 5},
                                                    {cpu::kStagedRows + 1, 131, 9},
                                                    {2, 17000, 19},
                                                    {7, 2500, 265},
                                                    {2, 8330, 131},
                                                    {1, 300, 1027},
                                                    {300, 1, 1027},
                                                    {3, 9, 20011}};
  for (const auto& [m, n, k] : shapes) {
    const Array a = random_array(m, k, 1);
    const Array b = random_array(k, n, 2);
    const Array expected = portable_matmul(a, b);
    int turn = 0;
    for (const Array& left : {a, copy_of(a, Layout::col_major)}) {
      for (const Array& right : {b, copy_of(b, Layout::col_major)}) {
        for (const Runtime& one : {runtime(), runtimes()[++turn % runtimes().size()]}) {
          const Array d(m, n);
          one.matmul(left, right, d);
          ASSERT_TRUE(d.holds(expected)) << "; " << describe(left) << " by " << describe(right)
                                         << " on " << one.threads() << " workers";
        }
      }
    }
  }
}

TEST_P(Matmul, SmallSquaresWithNothingToConvert) {
  for (const Index size : {1, 4, 8, 15, 16, 17, 24, 32, 40, 63, 64, 72}) {
    for (const DType dtype : kDTypes) {
      ASSERT_TRUE(matmul_agrees(random_array(size, size, 1), random_array(size, size, 2, dtype)));
    }
  }
}

// These skip the general path's checks and plans.
TEST_P(Matmul, TinyProductsOfF32) {
  for (int seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const Index m = random.between(1, 33);
    const Index n = random.between(1, 33);
    const Index k = random.between(1, 33);
    const auto layout = [&] { return random.one_in(2) ? Layout::row_major : Layout::padded_rows; };
    const Array a = random_array(m, k, seed, DType::f32, layout());
    const Array b = random_array(k, n, ~seed, DType::f32, layout());
    ASSERT_TRUE(matmul_agrees(a, b, {}, DType::f32, layout())) << "; seed " << seed;
  }
}

// Vectors run across chunks, in whole, half and overlapping groups.
TEST_P(Matmul, FewOutputsOfManyChunks) {
  for (int seed = 0; seed < 60; ++seed) {
    Random random(seed);
    const Index m = random.between(1, seed % 2 ? 2 : cpu::kNarrowest);
    const Index n = random.between(1, seed % 3 ? 3 : cpu::kNarrowest);
    const Index whole = random.between(cpu::kFewestChunks, 34) * kChunk;
    const Index k = whole + (random.one_in(3) ? 0 : random.between(1, kChunk - 1));
    const auto operand = [&](Index rows, Index cols) {
      const DType dtype = any_dtype(random);
      const Layout layout = any_layout(random);
      return random_array(rows, cols, random.next(), dtype, layout);
    };
    const Array a = operand(m, k);
    const Array b = operand(k, n);
    ASSERT_TRUE(matmul_agrees(a, b, random_epilogue(random, m, n))) << "; seed " << seed;
  }
}

// Tiles that transpose may take two chunks at once, with or without one left over.
TEST_P(Matmul, FewRowsTimesRowsOfSeveralChunks) {
  Random random(1);
  for (const Index k : {512, 513, 768, 771, 1024, 1300}) {
    for (const DType dtype : kDTypes) {
      const Index m = random.between(1, 4);
      const Index n = random.between(8, 40);
      const Array a = random_array(m, k, random.next(), any_dtype(random));
      const Array b = random_array(k, n, random.next(), dtype, Layout::col_major);
      ASSERT_TRUE(matmul_agrees(a, b)) << "; k " << k;
      ASSERT_TRUE(matmul_agrees(a, b, random_epilogue(random, m, n))) << "; k " << k;
    }
  }
}

TEST_P(Matmul, NarrowWeightsHaveACopyThatRunsAcrossChunks) {
  for (int seed = 0; seed < 24; ++seed) {
    Random random(seed);
    const Index n = seed % 2 ? random.between(1, 31) : random.between(1, 5);
    const Index m = random.between(1, std::min(cpu::kMostChunkedOutputs / n, Index{8}));
    const Index k = random.between(cpu::kFewestChunks, seed % 3 ? 18 : 40) * kChunk +
                    (random.one_in(2) ? 0 : random.between(1, kChunk - 1));
    const Format format = std::array{Format::f32, Format::bf16, Format::f8_e4m3}[seed % 3];
    const Array x = random_array(m, k, random.next(), any_dtype(random));
    ASSERT_TRUE(linear_agrees(x, random_stored(format, n, k, seed), random_epilogue(random, m, n)))
        << "; seed " << seed;
  }
}

TEST_P(Matmul, ShallowChunksOfStagedFactors) {
  for (const Index k : {1, 2, 3, 33, kChunk + 1}) {
    for (const Index n : {39, 64, 130}) {
      for (const Index m : {1, 10}) {
        const Array a = random_array(2 * m, k, 1, DType::bf16);
        const Array b = random_array(k, 2 * n, 2, DType::bf16);
        // Neither axis is contiguous, and in a batch each task prepares its own rows.
        const ConstView gapped(b.data, DType::bf16, k, n, b.row_stride, 2);
        const Array d(2 * m, n);
        runtime().matmul(corner(a, m, k).batched({2, m * a.row_stride}), gapped,
                         corner(d, m, n).batched({2, m * d.row_stride}));
        ASSERT_TRUE(same_bits(d, portable_matmul(a, gapped))) << "; k " << k << ", n " << n;
      }
    }
  }
}

TEST_P(Matmul, TheOutputMayBeItsOwnCAndGate) {
  const Array a = random_array(23, 300, 1);
  const Array b = random_array(300, 37, 2);
  for (const DType dtype : kDTypes) {
    const Array before = random_array(23, 37, 3, dtype);
    const Array expected = portable_matmul(a, b, {.c = before, .gate = before}, dtype);
    for (const Layout layout : kLayouts) {
      for (const Runtime& one : runtimes()) {
        const Array d = copy_of(before, layout);
        one.matmul(a, b, d, {.c = d, .gate = d});
        ASSERT_TRUE(d.holds(expected));
      }
    }
  }
}

}  // namespace
}  // namespace samebit::test
