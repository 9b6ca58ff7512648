// What attention and the operations along rows refuse, and the scratch that attention takes.
#include <cmath>

#include "core/support/attention.hpp"
#include "core/support/refusals.hpp"

namespace samebit::test {
namespace {

struct LayerErrors : testing::Test {
  void TearDown() override { EXPECT_TRUE(y.memory.unwritten()); }

  testing::AssertionResult refuses_options(const AttentionOptions& options,
                                           std::string_view words) {
    return refuses([&] { rt.attention(q, k, v, y, options); }, words);
  }

  Runtime rt;
  Array q = random_array(2, 8, 1);
  Array k = random_array(5, 8, 2);
  Array v = random_array(5, 4, 3);
  Array x = random_array(2, 4, 4);
  Array y{2, 4};
};

TEST_F(LayerErrors, AttentionsShapesMustFit) {
  EXPECT_REFUSED(rt.attention(q, v, v, y), "q is [2, 8] and k is [5, 4], but their depths");
  EXPECT_REFUSED(rt.attention(q, k, corner(v, 4, 4), y), "k has 5 rows and v has 4");
  EXPECT_REFUSED(rt.attention(q, k, k, y), "y is [2, 4], but the result is [2, 8]");
  EXPECT_REFUSED(rt.attention(corner(q, 2, 0), corner(k, 5, 0), v, y), "must be from 1 to 2048");
  EXPECT_REFUSED(rt.attention(q, k.batched({2, 0}), v, y),
                 "k has 2 matrices along batch axis 0 and v has 1");
  EXPECT_REFUSED(rt.attention(q, k.batched({2, 0}), v.batched({2, 0}), y.batched({3, 8})),
                 "which must divide y's 3");
  const auto many = [](const Array& one) {
    return ConstView(one.data, one.dtype, (1 << 21) + 1, one.cols, 0);
  };
  EXPECT_REFUSED(rt.attention(q, many(k), many(v), y), "2097153 keys, but attention takes at most");
  EXPECT_REFUSED(rt.attention(q, ConstBlockView{k.data, Format::f16, 5, 8, 16}, v, y),
                 "k is f16, but a cache's blocks", ErrorCode::unsupported);
  EXPECT_REFUSED(rt.attention(q, ConstBlockView{nullptr, Format::q8_0, 5, 8, 34}, v, y),
                 "k is null");
  EXPECT_REFUSED(rt.attention(q, k, v, corner(v, 2, 4)), "y overlaps v");
}

TEST_F(LayerErrors, AttentionsOptionsMustMakeSense) {
  EXPECT_TRUE(refuses_options({.scale = NAN}, "scale is nan"));
  EXPECT_TRUE(refuses_options({.window = 0}, "window is 0"));
  for (const float cap : {0.0F, -1.0F, INFINITY, NAN})
    EXPECT_TRUE(refuses_options({.softcap = cap}, "softcap is"));
  EXPECT_TRUE(refuses_options({.mask = x}, "mask is [2, 4], but must match the scores' [2, 5]"));
  const std::array<bool, 15> flags = {};
  EXPECT_TRUE(refuses_options({.visible = BoolView{flags.data(), 3, 5}}, "visible is [3, 5]"));
  EXPECT_TRUE(refuses_options({.visible = BoolView{nullptr, 2, 5}}, "visible is null"));
  EXPECT_TRUE(refuses_options({.mask = corner(q, 2, 5).batched({2, 0})}, "mask has 2 matrices"));
  EXPECT_TRUE(refuses_options({.mask_scales = corner(x, 1, 1)}, "there is no mask"));
  EXPECT_TRUE(
      refuses_options({.slopes = x}, "slopes is [2, 4], but must match the queries' [2, 1]"));
  EXPECT_TRUE(refuses_options({.sinks = corner(y, 1, 1)}, "y overlaps sinks"));
}

TEST_F(LayerErrors, KeyRowsMustBeRowsOfTheCacheAndThenPadding) {
  const auto with = [&](std::vector<Index> list, std::string_view words) {
    return refuses_options({.key_rows = IndexView{list.data(), 1, std::ssize(list)}}, words);
  };
  EXPECT_TRUE(with({0, 5}, "key_rows[1] is 5, but k has 5 rows"));
  EXPECT_TRUE(with({-2}, "key_rows[0] is -2"));
  EXPECT_TRUE(with({1, -1, 2}, "key_rows[2] is 2, but follows a -1"));
  EXPECT_TRUE(refuses_options({.key_rows = IndexView{nullptr, 1, 2}}, "key_rows is null"));
  EXPECT_TRUE(refuses_options({.key_rows = IndexView{nullptr, 2, 2}}, "must be one row"));
}

TEST_F(LayerErrors, OperationsAlongRowsNameWhatIsWrong) {
  EXPECT_REFUSED(rt.softmax(q, y), "y is [2, 4], but the result is [2, 8]");
  EXPECT_REFUSED(rt.softmax(corner(y, 2, 2), slice(y, {0, 2, 1, 2})), "y overlaps x");
  EXPECT_REFUSED(rt.row_sums(x, y), "but the result is [2, 1]");
  EXPECT_REFUSED(rt.row_sums(y, corner(y, 2, 1)), "y overlaps x");
  EXPECT_REFUSED(rt.rms_norm(x, y, {.weight = corner(q, 1, 8)}),
                 "weight is [1, 8], but must match x's");
  EXPECT_REFUSED(rt.layer_norm(x, y, {.bias = y}), "y overlaps bias");
  EXPECT_REFUSED(rt.layer_norm(x, y, {.eps = -1}), "eps is -1");
  EXPECT_REFUSED(rt.elementwise(Function::pow, x, y), "pow needs an exponent");
  EXPECT_REFUSED(rt.elementwise(Function::exp, x, y, {.exponent = x}), "exp takes no exponent");
  EXPECT_REFUSED(rt.elementwise(static_cast<Function>(12), x, y), "function 12 is not a known");
  EXPECT_REFUSED(parse_function("erf"), "choose from none, relu");

  const std::array<Index, 3> numbers = {1, 1, 7};
  const IndexView positions = {numbers.data(), 1, 2};
  EXPECT_REFUSED(rt.rope(x, {numbers.data(), 1, 3}, y), "positions is [1, 3], but must be [1, 2]");
  EXPECT_REFUSED(rt.rope(x, positions, y, {.dims = 3}), "3 of x's 4 columns");
  EXPECT_REFUSED(rt.rope(x, positions, y, {.dims = 6}), "6 of x's 4 columns");
  EXPECT_REFUSED(rt.rope(x, positions, y, {.base = 0}), "base is 0");
  EXPECT_REFUSED(rt.rope(x, positions, y, {.factors = x}), "factors is [2, 4], but must be [1, 2]");
  EXPECT_REFUSED(rt.rope(x, positions, y, {.yarn = Yarn{}}), "original_context is 0");

  const BlockView blocks = {y.data, Format::q4_0, 1, 4, 18};
  EXPECT_REFUSED(rt.quantize(x, blocks), "from is [2, 4] and to is [1, 4]");
  EXPECT_REFUSED(rt.quantize(x, blocks, RowList(numbers).first(2)),
                 "to_rows[0] is 1, but to has 1 rows");
  EXPECT_REFUSED(rt.quantize(x, {y.data, Format::q4_0, 2, 4, 18}, RowList(numbers).first(2)),
                 "to_rows writes row 1 a second time");
  EXPECT_REFUSED(rt.quantize(x, {y.data, Format::q4_0, 2, 4, 9}), "the strides of to");
}

TEST_F(LayerErrors, EmptyShapesAreValid) {
  rt.attention(corner(q, 0, 8), k, v, corner(y, 0, 4));
  rt.attention(q, k, corner(v, 5, 0), corner(y, 2, 0));
  rt.attention(q, k, v, y.batched({0, 0}));
  rt.softmax(corner(x, 2, 0), corner(y, 2, 0));
  rt.rms_norm(corner(x, 0, 4), corner(y, 0, 4));
  const Array sums(2, 1);
  rt.row_sums(corner(x, 2, 0), sums);
  EXPECT_TRUE(sums.holds(filled_array(2, 1, 0)));
}

TEST(AttentionScratch, IsUnder8MbAWorkerTo131072KeysAndThenLinear) {
  const Runtime rt({.threads = 3});
  const auto size = [&](Index queries, Index keys, Index depth) {
    const ConstView cache(nullptr, DType::f16, keys, depth, depth);
    const View rows(nullptr, DType::f32, queries, depth, depth);
    return static_cast<double>(rt.scratch_size(rows, cache, cache, rows)) / 3;
  };
  for (const Index depth : {1, 128, 576, 2048}) {
    for (const Index queries : {1, 100, 131072}) {
      EXPECT_LE(size(queries, 500, depth), size(queries, 20000, depth));
      EXPECT_LT(size(queries, 131072, depth), 8e6);
      EXPECT_LT(size(queries, 1 << 21, depth), 8e6 + 8.1 * (1 << 21));
    }
  }
}

TEST(AttentionScratch, MayBeTheCallers) {
  Backwards executor(4);
  const Runtime rt({.executor = &executor});
  const Array q = random_array(1, 64, 1);
  const Array k = random_array(9000, 64, 2);
  const Array y(1, 64);
  const Buffer scratch(rt.scratch_size(q, k, k, y));
  EXPECT_REFUSED(rt.attention(q, k, k, y, {}, {.scratch = scratch.first(scratch.size() - 1)}),
                 "but this call needs");
  rt.attention(q, k, k, y, {}, {.scratch = scratch});
  const Array expected(1, 64);
  portable().attention(q, k, k, expected);
  EXPECT_TRUE(y.holds(expected));
}

TEST(AttentionThreads, OneTokenOverOneHeadHasWorkForEveryWorker) {
  if (Runtime().lane() == "portable") GTEST_SKIP() << "the reference takes a query at a time";
  struct Counting : Backwards {
    using Backwards::Backwards;
    void run(std::int64_t tasks, TaskBody body) override {
      full_steps += tasks >= max_workers();
      Backwards::run(tasks, body);
    }
    int full_steps = 0;
  } executor(16);
  const Array k = random_array(8192, 64, 2, DType::f16);
  Runtime({.executor = &executor}).attention(random_array(1, 64, 1), k, k, Array(1, 64));
  EXPECT_EQ(executor.full_steps, 2);  // The scores, and the values.
}

}  // namespace
}  // namespace samebit::test
