// Random shapes can miss whole kernels, so these shapes come from the table's own limits.
#include <limits>

#include "api/state.hpp"
#include "core/lanes/counted_lane.hpp"
#include "core/support/lanes.hpp"
#include "cpu/matmul/plan.hpp"

namespace samebit::test {
namespace {

SAMEBIT_LANE_SUITE(Kernels);

constexpr Index kRows = cpu::kTallest;
constexpr Index kMostCols = cpu::kNarrowest << (cpu::kWidths - 1);
// A first chunk, which has no sums to add to, and a ragged last one.
constexpr Index kDepth = kChunk + kBlock + 7;

/// A tile's outputs are a corner of a larger product's, so portable computes that only once.
template <class Multiply>
void expect_each_tile(const Array& expected, const Multiply& multiply) {
  ASSERT_TRUE(all_finite(expected));
  for (Index n = cpu::kNarrowest; n <= kMostCols; n *= 2) {
    for (Index m = 1; m <= kRows; ++m) {
      const Array d(m, n);
      multiply(d);
      ASSERT_TRUE(d.holds(corner(expected, m, n)));
    }
  }
}

TEST_P(Kernels, EveryEntryOfTheTableRunsAndGivesPortablesBits) {
  const CountedLane lane(runtime());
  EXPECT_FALSE(CountedLane::unreached().empty());
  cpu::Tuning& tuning = detail::Access::state(runtime()).tuning;
  const bool has_pairs = std::exchange(tuning.paired_rows, 0) > 0;

  for (const Format format : formats()) {
    const Index k = fitting_k(format, kDepth);
    const Array x = random_array(kRows, k, 1, DType::bf16);
    const Stored stored = random_stored(format, kMostCols, k, 2);
    const Array expected = portable_linear(x, stored);
    for (const int expand_rows : {1, std::numeric_limits<int>::max()}) {
      SCOPED_TRACE(testing::Message() << name(format) << ", expanded from " << expand_rows);
      tuning.expanded_rows = expand_rows;
      tuning.paired_rows = has_pairs && expand_rows == 1 && format == Format::bf16;
      Weights weights;
      expect_each_tile(expected, [&](const View& y) {
        if (weights.n() != y.cols) weights = runtime().pack(stored.rows(0, y.cols));
        runtime().linear(corner(x, y.rows, k), weights, y);
      });
      // Pairs take the place of widening, which f32 inputs still need.
      if (std::exchange(tuning.paired_rows, 0) == 0) continue;
      const Array wide = random_array(kRows, k, 1);
      ASSERT_TRUE(linear_agrees(wide, stored));
    }
  }

  const Array a = random_array(kRows, kDepth, 3);
  for (const DType dtype : kDTypes) {
    for (const Layout layout : {Layout::row_major, Layout::col_major, Layout::far_rows}) {
      const Array b = random_array(kDepth, kMostCols, 4, dtype, layout);
      SCOPED_TRACE("b is " + describe(b));
      expect_each_tile(portable_matmul(a, b, {.alpha = 3}), [&](const View& d) {
        runtime().matmul(corner(a, d.rows, kDepth), corner(b, kDepth, d.cols), d, {.alpha = 3});
      });
    }
  }

  // Only short rows of f32 take the wider tiles that transpose.
  const Array short_rows = random_array(kBlock + 7, kMostCols, 6, DType::f32, Layout::col_major);
  const auto inputs = [&](Index rows) { return corner(a, rows, short_rows.rows); };
  expect_each_tile(portable_matmul(inputs(kRows), short_rows), [&](const View& d) {
    runtime().matmul(inputs(d.rows), corner(short_rows, short_rows.rows, d.cols), d);
  });

  const Array row = random_array(1, (kPanel + cpu::kFewestChunks) * kChunk, 5);
  const Array dot(1, 1);
  runtime().matmul(row, row.t(), dot);
  EXPECT_TRUE(dot.holds(portable_matmul(row, row.t())));

  const Array copy(kRows, kDepth);
  runtime().cast(a, copy);
  EXPECT_TRUE(copy.holds(a));

  for (const std::string& entry : CountedLane::unreached()) ADD_FAILURE() << entry << " never ran";
}

}  // namespace
}  // namespace samebit::test
