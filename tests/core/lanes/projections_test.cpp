// Several weights, or experts, in one call have the bits of a call for each.
#include "core/support/lanes.hpp"

namespace samebit::test {
namespace {

SAMEBIT_LANE_SUITE(Projections);

using Rows = std::vector<Index>;

Array gather(const View& from, const Rows& rows) {
  Array gathered(std::ssize(rows), from.cols, from.dtype);
  for (Index i = 0; i < gathered.rows; ++i) {
    portable().cast(slice(from, {rows[i], 1, 0, from.cols}), slice(gathered, {i, 1, 0, from.cols}));
  }
  return gathered;
}

TEST_P(Projections, EveryFormatOverOneInputIntoSlicesOfOneOutput) {
  constexpr Index kCols = 11;
  for (const Index m : {1, 13}) {
    Random random(m);
    const Array x = random_array(m, 512, 1, m == 1 ? DType::f32 : DType::f16);
    const Array expected(m, 2 * std::ssize(formats()) * kCols);
    std::vector<Stored> stored;
    std::vector<OwnedEpilogue> epilogues;
    std::vector<Projection> list;
    for (Index i = 0; i * kCols < expected.cols; ++i) {
      const Stored& w = stored.emplace_back(random_stored(formats()[i / 2], kCols, x.cols, i));
      Epilogue& epilogue = epilogues.emplace_back(random_epilogue(random, m, kCols));
      if (i % 7 == 3) epilogue.alpha = 0;  // It needs no input, and its neighbours still do.
      list.push_back({i % 2 ? runtime().pack(w) : runtime().borrow(w), {}, epilogue});
      portable().linear(x, list[i].weights, slice(expected, {0, m, i * kCols, kCols}), epilogue);
    }
    for (const Runtime& one : runtimes()) {
      const Array y(m, expected.cols);
      for (Index i = 0; i < std::ssize(list); ++i) list[i].y = slice(y, {0, m, i * kCols, kCols});
      one.linear(x, list);
      ASSERT_TRUE(y.holds(expected));
    }
  }
}

// The three forms of these inputs pass the room in scratch, so every weight gets the rows in slabs,
// even one that needs none prepared.
TEST_P(Projections, NarrowWeightsBesideOthersThatCutTheRowsIntoSlabs) {
  for (const auto& [m, k] : {std::pair<Index, Index>{7, 1 << 17}, {17, 1 << 16}}) {
    const Array x = random_array(m, k, 1, DType::f16);
    const std::array kinds = {Format::f32, Format::f32, Format::f16, Format::i8, Format::q8_0};
    const Array expected(m, kinds.size());
    std::vector<Stored> stored;
    std::vector<Projection> list;
    for (Index i = 0; i < expected.cols; ++i) {
      const Stored& w = stored.emplace_back(random_stored(kinds[i], 1, k, i));
      list.push_back({i == 0 ? runtime().borrow(w) : runtime().pack(w), {}});
      portable().linear(x, list[i].weights, slice(expected, {0, m, i, 1}));
    }
    for (const Runtime& one : {runtime(), runtimes().back()}) {
      const Array y(m, expected.cols);
      for (Index i = 0; i < y.cols; ++i) list[i].y = slice(y, {0, m, i, 1});
      one.linear(x, list);
      ASSERT_TRUE(y.holds(expected));
    }
  }
}

TEST_P(Projections, ExpertsOverRowsThatRepeatOrAreNone) {
  Random random(1);
  const Array x = random_array(20, 256, 1, DType::f32, Layout::padded_rows);
  std::vector<Rows> rows(75);  // More than a call takes on at once.
  std::vector<Array> scales;
  std::vector<Stored> stored;
  std::vector<Array> expected;
  std::vector<Projection> list;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].resize(i % 25 == 9 ? 50 : random.between(0, 5));
    for (Index& row : rows[i]) row = random.between(0, x.rows - 1);
    if (i % 4 == 1) rows[i] = rows[i - 1];  // As an expert's gate and up weights have.
    const Stored& w = stored.emplace_back(random_stored(formats()[i % 15], 19, x.cols, i));
    const Epilogue scaled = {.gate = scales.emplace_back(random_array(std::ssize(rows[i]), 1, i))};
    list.push_back({i % 2 ? runtime().pack(w) : runtime().borrow(w), {}, scaled, rows[i]});
    expected.push_back(portable_linear(gather(x, rows[i]), w, scaled));
  }
  for (const Runtime& one : runtimes()) {
    std::vector<Array> outputs;
    for (std::size_t i = 0; i < list.size(); ++i) {
      list[i].y = outputs.emplace_back(expected[i].rows, expected[i].cols);
    }
    one.linear(x, list);
    for (std::size_t i = 0; i < list.size(); ++i) {
      ASSERT_TRUE(outputs[i].holds(expected[i])) << "; expert " << i;
    }
  }
}

TEST_P(Projections, LongRowListsThatDifferOnlyAtTheEnd) {
  const Array x = random_array(2, 32, 1);
  const Stored stored = random_stored(Format::q4_0, 1, x.cols, 2);
  const Weights w = runtime().pack(stored);
  const Rows rows(5000, 0);
  Rows other = rows;
  other.back() = 1;
  const std::array<Array, 3> y = {{{5000, 1}, {5000, 1}, {5000, 1}}};
  runtime().linear(x, {{w, y[0], {}, rows}, {w, y[1], {}, rows}, {w, y[2], {}, other}});
  const Array alone = portable_linear(x, stored);
  EXPECT_EQ(bits_at(y[1], 4999, 0), bits_at(alone, 0, 0));
  EXPECT_EQ(bits_at(y[2], 4999, 0), bits_at(alone, 1, 0));
}

TEST_P(Projections, ExpertsScatterTheirRowsIntoOneOutput) {
  constexpr Index kTokens = 61;
  constexpr Index kCols = 37;
  Random random(1);
  const Array x = random_array(kTokens, 300, 1, DType::bf16);
  const Array before = random_array(kTokens, kCols, 2);
  const Array scales = random_array(kTokens, 1, 3);
  const Array bias = random_array(1, kCols, 4);
  const std::vector<Stored> stored = {
      random_stored(Format::f16, kCols, x.cols, 5), random_stored(Format::q4_0, kCols, x.cols, 6),
      random_stored(Format::i8, kCols, x.cols, 7), random_stored(Format::f32, kCols, x.cols, 8)};

  // Each output row comes from another input row. The last list's rows are left alone.
  std::vector<Rows> from(stored.size() + 1);
  std::vector<Rows> to(stored.size() + 1);
  for (Index i = 0; i < kTokens; ++i) {
    const Index expert = random.between(0, std::ssize(stored));
    from[expert].push_back(i);
    to[expert].push_back(i * 17 % kTokens);
  }
  for (const bool fused : {false, true}) {
    for (const Runtime& one : runtimes()) {
      const Array y = copy_of(before);
      const Epilogue epilogue = fused ? Epilogue{.c = y, .bias = bias, .gate = scales} : Epilogue{};
      std::vector<Projection> list(stored.size());
      for (std::size_t i = 0; i < list.size(); ++i) {
        list[i] = {i < 3 ? one.pack(stored[i]) : one.borrow(stored[i]), y, epilogue, from[i],
                   to[i]};
      }
      one.linear(x, list);
      for (std::size_t i = 0; i < list.size(); ++i) {
        const Array c = gather(before, to[i]);
        const Array gate = gather(scales, to[i]);
        const Epilogue alone = fused ? Epilogue{.c = c, .bias = bias, .gate = gate} : Epilogue{};
        EXPECT_TRUE(
            same_bits(gather(y, to[i]), portable_linear(gather(x, from[i]), stored[i], alone)));
      }
      EXPECT_TRUE(same_bits(gather(y, to.back()), gather(before, to.back())));
    }
  }
}

}  // namespace
}  // namespace samebit::test
