// The operations along rows: their check values, and every lane against portable.
#include <cmath>

#include "core/support/attention.hpp"

namespace samebit::test {
namespace {

struct AlongRows : LaneTest {
  /// Whether `call(runtime, x, y)` gives portable's bits on each runtime, and in place.
  template <class Call>
  testing::AssertionResult agrees(const Array& x, Index cols, Random& random, const Call& call) {
    const Index heads = x.rows % 2 == 0 ? 2 : 1;
    const DType dtype = random.one_in(2) ? x.dtype : random.pick(kDTypes);
    const Array expected(x.rows, cols, dtype);
    call(portable(), as_heads(x, heads), as_heads(expected, heads));
    for (const Runtime& rt : runtimes()) {
      const Array y(x.rows, cols, dtype,
                    random.one_in(2) ? Layout::row_major : random.pick(kLayouts));
      call(rt, as_heads(x, heads), as_heads(y, heads));
      if (auto same = y.holds(expected); !same) return same;
    }
    if (cols != x.cols || dtype != x.dtype) return testing::AssertionSuccess();
    const Array own = copy_of(x, random.pick(kLayouts));
    call(runtime(), as_heads(own, heads), as_heads(own, heads));
    return own.holds(expected) << " in place";
  }
};
INSTANTIATE_TEST_SUITE_P(Lanes, AlongRows, testing::ValuesIn(lane_names()),
                         [](const auto& lane) { return lane.param; });

Array any_array(Random& random, Index rows, Index cols) {
  const bool plain = random.one_in(2);
  return random_array(rows, cols, random.next(), plain ? DType::f32 : random.pick(kDTypes),
                      plain ? Layout::row_major : random.pick(kLayouts));
}

/// Some rows are longer than the buffers that a lane works in.
Array any_input(Random& random, int seed) {
  return seed % 8 == 0 ? any_array(random, 2, random.between(2049, 4200))
                       : any_array(random, random.between(1, 6), random.between(1, 130));
}

/// An operand that repeats along some axes.
std::optional<ConstView> any_operand(Random& random, const Array& x, std::vector<Array>& owner) {
  if (random.one_in(3)) return std::nullopt;
  const Index rows = x.rows % 2 == 0 ? x.rows / 2 : x.rows;
  return owner.emplace_back(
      any_array(random, random.one_in(2) ? 1 : rows, random.one_in(4) ? 1 : x.cols));
}

TEST_P(AlongRows, GiveTheCheckValues) {
  const Array x = random_array(5, 1000, 1);
  const Array weight = random_array(1, 1000, 2);
  const Array y(5, 1000);
  runtime().elementwise(Function::none, x, y, {.gate = row_of({64})});
  runtime().softmax(y, y);
  EXPECT_EQ(crc_of(y), 0x3374e28e);
  runtime().rms_norm(x, y, {.weight = weight, .eps = 1e-5F});
  EXPECT_EQ(crc_of(y), 0x4b221e4c);
  runtime().layer_norm(x, y, {.weight = weight, .bias = random_array(1, 1000, 3)});
  EXPECT_EQ(crc_of(y), 0x0f2de84c);
}

TEST_P(AlongRows, SoftmaxNormsAndSumsGivePortablesBits) {
  for (int seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Array x = any_input(random, seed);
    std::vector<Array> owner;
    const NormOptions norm = {any_operand(random, x, owner), any_operand(random, x, owner)};
    EXPECT_TRUE(
        agrees(x, x.cols, random, [&](auto& rt, auto in, auto y) { rt.rms_norm(in, y, norm); }));
    EXPECT_TRUE(
        agrees(x, x.cols, random, [&](auto& rt, auto in, auto y) { rt.layer_norm(in, y, norm); }));
    EXPECT_TRUE(
        agrees(x, 1, random, [&](auto& rt, auto in, auto y) { rt.row_sums(in, y, norm.weight); }));
    portable().elementwise(Function::none, x, x, {.gate = row_of({60})});
    set(x, 0, random.between(0, x.cols - 1), random.pick(std::array{NAN, INFINITY, -INFINITY}));
    EXPECT_TRUE(agrees(x, x.cols, random, [&](auto& rt, auto in, auto y) { rt.softmax(in, y); }));
  }
}

TEST_P(AlongRows, SoftmaxOfHiddenScoresIsZeroAndOfBadOnesNan) {
  for (const auto [other, result] : {std::array{-INFINITY, 0.0F}, {INFINITY, NAN}, {NAN, NAN}}) {
    const Array x = filled_array(1, 70, -INFINITY);
    set(x, 0, 5, other);
    runtime().softmax(x, x);
    EXPECT_TRUE(x.holds(filled_array(1, 70, result))) << other;
  }
}

TEST_P(AlongRows, RopeGivesPortablesBits) {
  for (int seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Array x = any_array(random, 6, seed == 0 ? 2200 : random.between(2, 140));
    std::array<Index, 6> positions;
    for (Index& position : positions) position = random.between(-9, Index{1} << (2 * seed));
    RopeOptions rope = {.pairing = seed % 2 ? Pairing::halves : Pairing::neighbours,
                        .dims = 2 * random.between(1, std::min<Index>(x.cols / 2, 100)),
                        .base = random.one_in(2) ? 10000 : 5e5F,
                        .scale = random.one_in(2) ? 1 : 0.3F,
                        .amplitude = random.one_in(2) ? 1 : 1.2F};
    const Array factors = any_array(random, 1, rope.dims / 2);
    if (random.one_in(2)) rope.factors = factors;
    if (random.one_in(2)) rope.yarn = Yarn{4096};
    const IndexView view = IndexView{positions.data(), 1, 3}.batched({}, {random.between(1, 2), 3});
    EXPECT_TRUE(
        agrees(x, x.cols, random, [&](auto& rt, auto in, auto y) { rt.rope(in, view, y, rope); }));
  }
}

TEST_P(AlongRows, EachFunctionGivesPortablesBits) {
  const Array specials = row_of({0, -0.0F, 1, -1, 2, -3, 0.5F, 1e-42F, 88.7F, -103, 3e7F, -1e30F,
                                 0x1p24F, INFINITY, -INFINITY, NAN});
  for (int seed = 0; seed < 3 * 12; ++seed) {
    const auto function = static_cast<Function>(seed % 12);
    SCOPED_TRACE(name(function));
    Random random(seed);
    // Ordinary values, then any bits at all, then every pair of special ones.
    const Array x = seed < 12 ? any_input(random, seed) : Array(1, seed < 24 ? 1000 : 256);
    const Array exponent = random_array(1, x.cols, seed);
    for (Index i = 0; seed >= 12 && i < x.cols; ++i) {
      set(x, 0, i,
          seed < 24 ? std::bit_cast<float>(static_cast<std::uint32_t>(random.next() >> 32))
                    : get(specials, 0, i % 16));
      if (seed >= 24) set(exponent, 0, i, get(specials, 0, i / 16));
    }
    std::vector<Array> owner;
    ElementwiseOptions operands = {seed < 12 ? any_operand(random, x, owner) : std::nullopt};
    if (function == Function::pow) operands.exponent = exponent;
    EXPECT_TRUE(agrees(x, x.cols, random, [&](auto& rt, auto in, auto y) {
      rt.elementwise(function, in, y, operands);
    }));
  }
}

TEST_P(AlongRows, AGatedActivationHasTheBitsOfTheEpilogues) {
  const Array x = random_array(3, 50, 1);
  const Array gate = random_array(3, 50, 2);
  for (const Activation activation :
       {Activation::relu, Activation::gelu, Activation::gelu_tanh, Activation::silu}) {
    const Array y = copy_of(gate);
    runtime().elementwise(parse_function(name(activation)), x, y, {.gate = y});
    EXPECT_TRUE(y.holds(portable_matmul(corner(x, 3, 0), corner(x, 0, 50),
                                        {.c = x, .activation = activation, .gate = gate})));
  }
}

TEST_P(AlongRows, QuantizeWritesTheBytesThatPackingMakes) {
  for (int seed = 0; seed < 12; ++seed) {
    Random random(seed);
    const Format format = seed % 2 ? Format::q8_0 : Format::q4_0;
    const Array x = any_array(random, 6, random.between(1, 600));
    // Equal peaks, zeros of both signs, ties, and a scale too small to invert.
    for (Index i = 0; i < x.cols; ++i) {
      set(x, 0, i, random.pick(std::array{-1.0F, 1.0F, 0.3F}));
      set(x, 1, i, random.pick(std::array{-0.0F, 0.0F}));
      set(x, 2, i,
          i % 32     ? static_cast<float>(random.between(-15, 15)) / 2
          : seed % 2 ? 127.0F
                     : -8.0F);
      set(x, 3, i, random.value() * 1e-40F);
    }
    const auto stride = static_cast<Index>(row_bytes(format, x.cols));
    const Buffer expected(6 * stride);
    portable().read_rows(portable().pack(x, format), 0, expected);
    const Buffer found(6 * stride);
    const std::array<Index, 6> backwards = {5, 4, 3, 2, 1, 0};
    runtime().quantize(x, {&found[5 * stride], format, 6, x.cols, -stride}, backwards);
    EXPECT_TRUE(std::ranges::equal(found, expected)) << seed;
  }
}

TEST_P(AlongRows, ABlockThatCannotBeQuantizedBecomesNan) {
  for (const Format format : {Format::q8_0, Format::q4_0}) {
    for (const float bad : {NAN, -INFINITY, 1e7F}) {
      const Array x = filled_array(1, 64, 0);
      set(x, 0, 40, bad);
      const Buffer bytes(row_bytes(format, 64));
      runtime().quantize(x, {bytes.data(), format, 1, 64, 0});
      portable().dequantize(portable().pack(Blocks{bytes, format, 1, 64}), x);
      EXPECT_TRUE(all_finite(corner(x, 1, 32)));
      EXPECT_TRUE(same_bits(slice(x, {0, 1, 32, 32}), filled_array(1, 32, NAN)));
    }
  }
}

}  // namespace
}  // namespace samebit::test
