// A gated MLP's two projections in one call.
#include "core/support/lanes.hpp"
#include "core/support/refusals.hpp"

namespace samebit::test {
namespace {

SAMEBIT_LANE_SUITE(GatedPairs);

TEST_P(GatedPairs, GiveTheBitsOfTwoCalls) {
  for (int seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Index m = seed == 0 ? 300 : random.between(1, 20);
    const Index n = random.between(1, seed == 0 ? 20 : 150);
    const Index k = seed == 0 ? 32 : 32 * random.between(1, 10);
    const Array x = random_array(m, k, random.next());
    const std::array choices = {Format::f32, Format::bf16, Format::i8, Format::q4_0};
    const Stored up = random_stored(random.pick(choices), n, k, random.next());
    const Stored gate = random_stored(random.pick(choices), n, k, random.next());
    const Array first = portable_linear(x, up);
    const Array expected =
        portable_linear(x, gate, {.activation = Activation::silu, .gate = first});
    for (const Runtime& rt : runtimes()) {
      const Array h(m, n);
      const Array y = seed % 2 ? h : Array(m, n, DType::f32, random.pick(kLayouts));
      rt.linear(x, {{seed % 3 ? rt.pack(up) : rt.borrow(up), h},
                    {rt.pack(gate), y, {.activation = Activation::silu, .gate = h}}});
      ASSERT_TRUE(y.holds(expected));
      ASSERT_TRUE(seed % 2 || h.holds(first));
    }
  }
}

TEST_P(GatedPairs, MayBeManyExperts) {
  constexpr Index kExperts = 70;
  const Array x = random_array(kExperts + 1, 32, 1);
  const Stored stored = random_stored(Format::q8_0, 20, 32, 2);
  const Weights w = runtime().pack(stored);
  const Array plain = portable_linear(x, stored);
  const Array expected =
      portable_linear(x, stored, {.activation = Activation::gelu, .gate = plain});
  std::vector<Index> rows(kExperts);
  for (Index i = 0; i < kExperts; ++i) rows[i] = i * 11 % kExperts;
  for (const bool shares_rows : {false, true}) {
    const Array h(x.rows, 20);
    // One projection before them puts a pair across the end of a run that shares its input.
    const Index last = kExperts;
    const RowList common(&last, 1);
    std::vector<Projection> list = {
        {w, h, {.activation = Activation::gelu, .gate = plain}, common, common}};
    for (const Index& row : rows) {
      const RowList own(&row, 1);
      list.push_back({w, h, {}, shares_rows ? common : own, own});
      list.push_back(
          {w, h, {.activation = Activation::gelu, .gate = h}, shares_rows ? common : own, own});
    }
    runtimes().back().linear(x, list);
    for (Index i = 0; i < h.rows; ++i)
      ASSERT_TRUE(
          same_bits(slice(h, {i, 1, 0, 20}), slice(expected, {shares_rows ? last : i, 1, 0, 20})))
          << i;
  }
}

TEST(GatedPair, IsOnlyAGateThatIsJustThePreviousOutput) {
  const Array x = random_array(4, 4, 1);
  const Weights w = portable().pack(x);
  const Array h(4, 4);
  const Array y(4, 4);
  const Array z(4, 4);
  const auto refused = [&](std::initializer_list<Projection> list) {
    return refuses([&] { portable().linear(x, list); }, "overlaps");
  };
  EXPECT_TRUE(refused({{w, y, {.gate = h}}, {w, h}}));
  EXPECT_TRUE(refused({{w, h}, {w, y, {.gate = h.t()}}}));
  EXPECT_TRUE(refused({{w, h}, {w, h.t(), {.gate = h}}}));
  EXPECT_TRUE(refused({{w, h}, {w, y, {.c = h}}}));
  EXPECT_TRUE(refused({{w, h}, {w, z}, {w, y, {.gate = h}}}));
  EXPECT_TRUE(refused({{w, h}, {w, y, {.gate = h}}, {w, z, {.gate = y}}}));
  const std::array<Index, 4> rows = {3, 2, 1, 0};
  EXPECT_TRUE(refused({{w, h}, {w, y, {.gate = h}, rows}}));
  EXPECT_TRUE(h.memory.unwritten() && y.memory.unwritten());
}

}  // namespace
}  // namespace samebit::test
