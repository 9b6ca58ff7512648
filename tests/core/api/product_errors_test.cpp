// A bad product gets one message that names the cause, and writes nothing.
#include <limits>
#include <numeric>

#include "core/support/lanes.hpp"
#include "core/support/refusals.hpp"

namespace samebit::test {
namespace {

struct ProductErrors : testing::Test {
  void TearDown() override { EXPECT_TRUE(d.memory.unwritten() && other.memory.unwritten()); }

  Runtime rt;
  Array a = random_array(2, 3, 1);
  Array b = random_array(3, 4, 2);
  Array d{2, 4};
  Array other{2, 4};
  Weights w = rt.pack(b.t());
};

View at(View view, void* data) {
  view.data = data;
  return view;
}

TEST_F(ProductErrors, ShapesThatDoNotMatch) {
  EXPECT_REFUSED(rt.matmul(a, b.t(), d), "a is [2, 3] and b is [4, 3]");
  EXPECT_REFUSED(rt.matmul(a, b, d.t()), "d is [4, 2], but the product is [2, 4]");
  EXPECT_REFUSED(rt.matmul(a, b, d, {.bias = corner(a, 1, 3)}), "bias is [1, 3]");
  EXPECT_REFUSED(rt.matmul(a, b, d, {.c = b}), "c is [3, 4]");
  EXPECT_REFUSED(rt.matmul(a, b, d, {.gate = corner(b, 0, 4)}), "gate is [0, 4]");
  EXPECT_REFUSED(rt.matmul(corner(a, -2, 3), b, d), "a is [-2, 3], but sizes cannot be negative");
  EXPECT_REFUSED(rt.linear(a.t(), w, d), "x is [3, 2] and weights are [4, 3]");
  EXPECT_REFUSED(rt.linear(a, w, corner(d, 1, 4)), "y is [1, 4], but the product is [2, 4]");
  EXPECT_REFUSED(rt.cast(a, d), "from is [2, 3] and to is [2, 4]");
  EXPECT_REFUSED(rt.scratch_size(a, b.t(), d), "a is [2, 3] and b is [4, 3]");
}

// Valid products of this size take a short cut, which must let no other through.
TEST_F(ProductErrors, TinyProducts) {
  const Array x = random_array(16, 16, 3);
  d = Array(16, 16);
  EXPECT_REFUSED(rt.matmul(corner(x, 16, 15), x, d), "a is [16, 15] and b is [16, 16]");
  EXPECT_REFUSED(rt.matmul(x, x, corner(d, 15, 16)), "d is [15, 16]");
  EXPECT_REFUSED(rt.matmul(x, x, corner(d, 16, 15)), "d is [16, 15]");
  EXPECT_REFUSED(rt.matmul(corner(x, -16, 16), x, corner(d, -16, 16)), "cannot be negative");
  EXPECT_REFUSED(rt.matmul(at(x, nullptr), x, d), "a is null");
  EXPECT_REFUSED(rt.matmul(x, at(x, &x.memory[2]), d), "not aligned");
  EXPECT_REFUSED(rt.matmul(x, x.batched({2, 0}), d), "b has 2 matrices");
  EXPECT_REFUSED(rt.matmul(x, x, d, {.beta = 2}), "there is no c");
  EXPECT_REFUSED(rt.matmul(x, x, d, {}, {.math = static_cast<Math>(2)}), "math 2");
  EXPECT_REFUSED(rt.matmul(d, x, d), "overlaps");
  EXPECT_REFUSED(rt.matmul(x, d, d), "overlaps");
  EXPECT_REFUSED(rt.matmul(x, x, View(d.data, DType::f32, 16, 16, 15, 1)), "the same element");
  EXPECT_REFUSED(rt.matmul(x, x, View(d.data, DType::f32, 16, 16, Index{1} << 61, 1)), "overflows");
}

TEST_F(ProductErrors, BatchesThatDoNotMatch) {
  EXPECT_REFUSED(rt.matmul(a.batched({}, {2, 0}), b, d), "a has 2 matrices along batch axis 1");
  EXPECT_REFUSED(rt.matmul(a, b, d.batched({-1, 8})), "d has a batch count of -1");
  EXPECT_REFUSED(rt.linear(a.batched({2, 0}), w, d), "x is a batch");
  EXPECT_REFUSED(rt.linear(a, w, d.batched({2, 8})), "y is a batch");
}

TEST_F(ProductErrors, NullAndMisalignedOperands) {
  EXPECT_REFUSED(rt.matmul(at(a, nullptr), b, d), "a is null");
  EXPECT_REFUSED(rt.matmul(a, at(b, nullptr), d), "b is null");
  EXPECT_REFUSED(rt.matmul(a, b, at(d, nullptr)), "d is null");
  EXPECT_REFUSED(rt.matmul(a, b, d, {.bias = at(d, nullptr)}), "bias is null");
  EXPECT_REFUSED(rt.linear(at(a, nullptr), w, d), "x is null");
  EXPECT_REFUSED(rt.cast(at(d, nullptr), d), "from is null");
  EXPECT_REFUSED(rt.matmul(at(a, &b.memory[2]), b, d), "not aligned to its 4-byte elements");
  EXPECT_REFUSED(rt.linear(a, Weights(), d), "weights hold no matrix");

  const std::array<void*, 2> outputs = {d.data, other.data};
  const std::array<void*, 2> inputs = {a.data, nullptr};
  EXPECT_REFUSED(rt.matmul(a.batched(inputs.data(), 2), b, d.batched(outputs.data(), 2)),
                 "a is null");
}

TEST_F(ProductErrors, ValuesThatMeanNothing) {
  View strange = a;
  strange.dtype = static_cast<DType>(7);
  EXPECT_REFUSED(rt.matmul(strange, b, d), "a has dtype 7");
  EXPECT_REFUSED(rt.matmul(a, b, d, {.activation = static_cast<Activation>(-1)}), "activation -1");
  EXPECT_REFUSED(rt.matmul(a, b, d, {}, {.math = static_cast<Math>(2)}), "math 2");
  EXPECT_REFUSED(rt.matmul(a, b, d, {.beta = 2}), "beta is 2, but there is no c");
}

TEST_F(ProductErrors, SizesThatOverflow) {
  constexpr Index kMost = std::numeric_limits<Index>::max();
  const auto view = [&](Index rows, Index cols, Index row_stride, Index col_stride) {
    return View(d.data, DType::f32, rows, cols, row_stride, col_stride);
  };
  for (const Index stride : {kMost, -kMost - 1, kMost / 4, -kMost / 8}) {
    EXPECT_REFUSED(rt.matmul(a, b, view(2, 4, stride, 1)), "the size of d overflows");
    EXPECT_REFUSED(rt.matmul(a, view(3, 4, 4, stride), d), "the size of b overflows");
    EXPECT_REFUSED(rt.matmul(a, b, d.batched({2, stride})), "the size of d overflows");
  }
  EXPECT_REFUSED(rt.matmul(view(2, kMost, 0, 0), view(kMost, 4, 0, 0), d),
                 "the size of a overflows");
  constexpr Axis kLong = {Index{1} << 32, 0};
  EXPECT_REFUSED(rt.matmul(a, b, d.batched(kLong, kLong, kLong)), "the size of d overflows");
}

TEST_F(ProductErrors, ScratchThatIsShortNullOrInUse) {
  const Buffer scratch(rt.scratch_size(a, b, d));
  const std::string needs = "but this call needs " + std::to_string(scratch.size());
  EXPECT_REFUSED(rt.matmul(a, b, d, {}, {.scratch = scratch.subspan(1)}), needs);
  EXPECT_REFUSED(rt.linear(a, w, d, {}, {.scratch = scratch.first(0)}), "scratch has 0 bytes");
  const std::span<std::byte> null(static_cast<std::byte*>(nullptr), scratch.size());
  EXPECT_REFUSED(rt.matmul(a, b, d, {}, {.scratch = null}), "scratch is null");
  EXPECT_REFUSED(rt.matmul(a, b, at(d, &scratch.last(32)[0]), {}, {.scratch = scratch}),
                 "scratch overlaps d");
  EXPECT_TRUE(scratch.unwritten());
}

TEST_F(ProductErrors, ABadMemberIsNamedAndStopsThoseBeforeIt) {
  EXPECT_REFUSED(rt.matmul({{a, b, d}, {a, a, other}}), "group[1].a is [2, 3] and b is [2, 3]");
  EXPECT_REFUSED(rt.matmul({{a, b, d}, {a, at(b, nullptr), other}}), "group[1].b is null");
  EXPECT_REFUSED(rt.linear(a, {{w, d}, {w, other.t()}}), "projections[1].y is [4, 2]");
  EXPECT_REFUSED(rt.linear(a, {{w, d}, {Weights(), other}}), "projections[1].weights hold no");
}

TEST_F(ProductErrors, BadRowLists) {
  const auto expert = [&](const std::vector<Index>& from, const std::vector<Index>& to) {
    rt.linear(a, {{w, other}, {w, d, {}, from, to}});
  };
  EXPECT_REFUSED(expert({0, 2}, {0, 1}), "projections[1].x_rows[1] is 2, but x has 2 rows");
  EXPECT_REFUSED(expert({0, 1}, {-1, 1}), "projections[1].y_rows[0] is -1, but y has 2 rows");
  EXPECT_REFUSED(expert({0, 1}, {1}), "projections[1].y_rows has 1 rows, but the product has 2");
  EXPECT_REFUSED(expert({0, 1}, {1, 1}), "projections[1].y_rows writes row 1 a second time");
  const std::array<Index, 1> one = {1};
  EXPECT_REFUSED(rt.linear(a, {{w, d, {}, one}}), "y is [2, 4], but the product is [1, 4]");
  EXPECT_REFUSED(rt.linear(a, {{w, d, {}, one, one}, {w, d, {}, one, one}}), "row 1 a second time");
}

TEST_F(ProductErrors, ARowWrittenTwiceByExpertsThatAreNotNeighbours) {
  const std::array<Index, 2> first = {0, 1};
  const std::array<Index, 1> second = {1};
  EXPECT_REFUSED(
      rt.linear(
          a, {{w, d, {}, first, first}, {w, other, {}, first, first}, {w, d, {}, second, second}}),
      "projections[2].y_rows writes row 1 a second time");
}

TEST_F(ProductErrors, ARowWrittenTwiceAmongHalfAMillion) {
  std::vector<Index> to(1 << 19);
  std::iota(to.rbegin(), to.rend(), 0);
  to[1] = to[0];
  const std::vector<Index> from(to.size(), 0);
  const Array y(std::ssize(to), 4);
  EXPECT_REFUSED(rt.linear(a, {{w, y, {}, from, to}}), "writes row 524287 a second time");
}

TEST_F(ProductErrors, EmptyShapesAreValidAndNeedNoMemory) {
  const auto nothing = [](Index rows, Index cols) {
    return View(nullptr, DType::f32, rows, cols, cols);
  };
  rt.matmul(nothing(0, 3), b, nothing(0, 4));
  rt.matmul(a, nothing(3, 0), nothing(2, 0));
  rt.matmul(a, b, d.batched({0, 8}));
  rt.matmul(std::span<const Product>());
  rt.linear(a, std::span<const Projection>());
  rt.linear(nothing(0, 3), w, nothing(0, 4));
  rt.linear(a, {{w, d, {}, RowList(), RowList()}});
  rt.cast(nothing(0, 5), nothing(0, 5));
  for (const Format format : {Format::f32, Format::i8, Format::q4_0}) {
    rt.linear(a, rt.pack(nothing(0, 3), format), nothing(2, 0));
    rt.dequantize(rt.pack(nothing(5, 0), format), nothing(5, 0));
  }
}

}  // namespace
}  // namespace samebit::test
