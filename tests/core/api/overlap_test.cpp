// Outputs that share elements are refused, and disjoint slices of one buffer never are.
#include <numeric>

#include "core/support/lanes.hpp"
#include "core/support/refusals.hpp"

namespace samebit::test {
namespace {

struct Overlap : testing::Test {
  [[nodiscard]] View square(Index row, Index col) const { return slice(all, {row, 4, col, 4}); }

  Runtime rt;
  Array all = random_array(12, 12, 1);
  Array a = random_array(4, 4, 2);
};

TEST_F(Overlap, AnOutputOverAnInputIsRefused) {
  const View d = square(4, 4);
  EXPECT_REFUSED(rt.matmul(d, a, d), "d overlaps a");
  EXPECT_REFUSED(rt.matmul(a, square(7, 1).t(), d), "d overlaps b");
  EXPECT_REFUSED(rt.matmul(a, a, d, {.bias = d}), "d overlaps bias");
  EXPECT_REFUSED(rt.matmul(a, a, d, {.c = d.t()}),
                 "d overlaps c, which may only be its own output");
  EXPECT_REFUSED(rt.matmul(a, a, d, {.gate = corner(d, 1, 4)}), "d overlaps gate");
  EXPECT_REFUSED(rt.linear(square(1, 7), rt.pack(a), d), "y overlaps x");
  EXPECT_REFUSED(rt.cast(square(4, 5), d), "to overlaps from");
  EXPECT_TRUE(all.holds(random_array(12, 12, 1)));
}

TEST_F(Overlap, AnOutputOrScratchOverWeightsInTheCallersMemoryIsRefused) {
  const Buffer bytes(1 << 20);
  const View y(bytes.data(), DType::f32, 4, 4, 4);
  const auto blocks = [&](Format format) {
    return Blocks{bytes.first(4 * row_bytes(format, 4)), format, 4, 4};
  };
  for (const Weights& weights : {rt.borrow(blocks(Format::f32)), rt.borrow(blocks(Format::q4_0)),
                                 rt.borrow(PackedMemory{bytes, Format::f16, 4, 4})}) {
    EXPECT_REFUSED(rt.linear(a, weights, y), "y overlaps weights");
    EXPECT_REFUSED(rt.linear(a, weights, square(0, 0), {}, {.scratch = bytes}),
                   "scratch overlaps weights");
    EXPECT_REFUSED(rt.linear(a, {{rt.pack(a), y}, {weights, square(0, 0)}}),
                   "projections[0].y overlaps projections[1].weights");
    EXPECT_REFUSED(rt.dequantize(weights, y), "out overlaps the weights");
    EXPECT_REFUSED(rt.read_rows(weights, 0, bytes.first(row_bytes(weights.format(), 4))),
                   "bytes overlaps the weights");
  }
  EXPECT_REFUSED(rt.pack_rows({bytes, Format::f32, 4, 4}, 0, y), "memory overlaps rows");
  EXPECT_TRUE(bytes.unwritten());
}

TEST_F(Overlap, AnOutputOverItselfIsRefused) {
  const auto output = [&](Index down, Index across) {
    return View(all.data, DType::f32, 4, 4, down, across);
  };
  for (const View& d : {output(0, 1), output(4, 0), output(3, 1), output(1, 1), output(-2, 3),
                        output(4, 1).batched({2, 0}), output(4, 1).batched({2, 12})}) {
    EXPECT_REFUSED(rt.matmul(a, a, d), "the strides of d give two outputs the same element")
        << describe(d);
  }
  const std::array<void*, 2> twice = {all.data, all.data};
  EXPECT_REFUSED(rt.matmul(a, a, a.batched(twice.data(), 2)), "matrices 0 and 1 of d overlap");
}

TEST_F(Overlap, MembersThatMeetAreRefused) {
  EXPECT_REFUSED(rt.matmul({{a, a, square(0, 0)}, {a, a, square(3, 3)}}),
                 "group[1].d overlaps group[0].d");
  EXPECT_REFUSED(rt.matmul({{a, a, square(0, 0)}, {square(0, 0), a, square(4, 4)}}),
                 "group[0].d overlaps group[1].a");
}

TEST_F(Overlap, ALapackUpdateOfOneMatrixIsAllowed) {
  const View left = slice(all, {0, 4, 4, 8}).t();
  const View top = slice(all, {4, 8, 0, 4}).t();
  const View rest = slice(all, {4, 8, 4, 8}).t();
  const Array expected = portable_matmul(left, top, {.alpha = -1, .c = rest});
  rt.matmul(left, top, rest, {.alpha = -1, .c = rest});
  EXPECT_TRUE(same_bits(rest, expected));
}

TEST_F(Overlap, AnOutputOverAnOperandThatIsNotReadIsAllowed) {
  const View d = square(0, 0);
  rt.matmul(d, d, d, {.alpha = 0, .beta = 0, .c = d.t()});
  EXPECT_TRUE(same_bits(d, filled_array(4, 4, 0)));
}

TEST_F(Overlap, TwoRectanglesOfOneMatrixAreRefusedExactlyIfTheyMeet) {
  for (Index row = 0; row <= 8; ++row) {
    for (Index col = 0; col <= 8; ++col) {
      const bool meet = std::abs(row - 4) < 4 && std::abs(col - 4) < 4;
      const bool refused =
          refuses([&] { rt.cast(square(row, col).t(), square(4, 4)); }, "overlaps");
      EXPECT_EQ(refused, meet) << row << ", " << col;
    }
  }
}

TEST_F(Overlap, AnOutputOverARowListOrAPointerArrayIsRefused) {
  std::array<Index, 8> memory = {};
  const View y(memory.data(), DType::f32, 4, 4, 4);
  const RowList rows = RowList(memory).first(4);
  EXPECT_REFUSED(rt.linear(a, {{rt.pack(a), y, {}, rows}}), "projections[0].y overlaps a row list");
  EXPECT_REFUSED(rt.dequantize(rt.pack(a), y, rows), "out overlaps rows");
  std::array<const void*, 8> addresses = {a.data};
  EXPECT_REFUSED(rt.matmul(ConstView(a).batched(addresses.data(), 1), a,
                           View(addresses.data(), DType::f32, 4, 4, 4)),
                 "d overlaps a pointer array");
}

TEST_F(Overlap, TheOutputHasTheNameThatTheCallerGivesIt) {
  const View d = square(0, 0);
  EXPECT_REFUSED(rt.matmul(d, a, d, {}, {.output_name = "out"}), "out overlaps a");
  EXPECT_REFUSED(rt.linear(a, rt.pack(a), all, {}, {.output_name = "out"}), "out is [12, 12]");
}

TEST_F(Overlap, MembersAndRowsMeetHoweverFarApartTheyAreInTheirLists) {
  constexpr Index kCount = 600'000;
  std::vector<float> memory(kCount);
  const View one = corner(a, 1, 1);
  std::vector<Product> group;
  for (Index i = 0; i < 1000; ++i) group.push_back({one, one, View(&memory[i], 1, 1)});
  group[999].d = group[3].d;
  EXPECT_REFUSED(rt.matmul(group), "group[999].d overlaps group[3].d");
  group.pop_back();
  group[900].b = group[2].d;
  EXPECT_REFUSED(rt.matmul(group), "group[2].d overlaps group[900].b");

  std::vector<void*> addresses;
  for (Index i = 0; i < 1000; ++i) addresses.push_back(&memory[i * 7 % 1000]);
  const View batch = one.batched(addresses.data(), 1000);
  EXPECT_REFUSED(rt.matmul(View(&memory[500], 1, 1), one, batch), "d overlaps a");
  addresses[800] = addresses[5];
  EXPECT_REFUSED(rt.matmul(one, one, batch), "matrices 5 and 800 of d overlap");

  const std::vector<Index> zeros(kCount);
  std::vector<Index> rows(kCount);
  std::iota(rows.begin(), rows.end(), 0);
  rows[0] = kCount - 1;
  EXPECT_REFUSED(rt.linear(one, {{rt.pack(one), View(memory.data(), kCount, 1), {}, zeros, rows}}),
                 "projections[0].y_rows writes row 599999 a second time");
  EXPECT_EQ(memory, std::vector<float>(kCount));
}

// Comparing every pair of these would take minutes.
TEST_F(Overlap, ManyScatteredTilesOfOneMatrixPass) {
  constexpr Index kDown = 2;
  constexpr Index kAcross = 100'000;
  const Array d(2 * kDown, 2 * kAcross);
  std::vector<void*> addresses;
  for (Index i = 0; i < kDown * kAcross; ++i)
    addresses.push_back(slice(d, {i % kDown * 2, 2, i / kDown * 7919 % kAcross * 2, 2}).data);
  const Array ones = filled_array(2, 2, 1);
  rt.matmul(ones, ones, corner(d, 2, 2).batched(addresses.data(), kDown * kAcross));
  EXPECT_TRUE(d.holds(filled_array(d.rows, d.cols, 2)));
}

TEST_F(Overlap, APointerArrayMayNameTheMatricesOfAStridedOutput) {
  const std::array<float, 2> factors = {2, 3};
  std::array<float, 2> d = {10, 20};
  const std::array<const void*, 2> addresses = {&d[0], &d[1]};
  const ConstView both = ConstView(factors.data(), 1, 1).batched({2, 1});
  rt.matmul(both, both, View(d.data(), 1, 1).batched({2, 1}),
            {.c = ConstView(d.data(), 1, 1).batched(addresses.data(), 2)});
  EXPECT_EQ(d, (std::array<float, 2>{14, 29}));
}

}  // namespace
}  // namespace samebit::test
