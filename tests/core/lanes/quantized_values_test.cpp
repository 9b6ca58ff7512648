// Quantized products whose right value is known without the portable lane.
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/scalar.hpp"
#include "core/support/lanes.hpp"

namespace samebit::test {
namespace {

SAMEBIT_LANE_SUITE(QuantizedValues);

Array apply(const Runtime& runtime, const View& x, const Weights& weights) {
  Array y(x.rows, weights.n());
  runtime.linear(x, weights, y);
  return y;
}

/// Rows of 32-weight blocks that start with an f16 scale of 1, and whose other bytes are `byte`.
Stored uniform_blocks(Format format, Index k, std::uint8_t byte) {
  Stored stored(format, 17, k);
  std::ranges::fill(stored.memory, std::byte{byte});
  for (std::size_t at = 0; at < stored.memory.size(); at += row_bytes(format, 32)) {
    write(&stored.memory[at], to_f16(1));
  }
  return stored;
}

TEST_P(QuantizedValues, TheLargestCodesSumExactly) {
  struct Case {
    Format format;
    std::uint8_t byte;
    float code;
  };
  for (const auto& [format, byte, code] : {Case{Format::q8_0, 0x7F, 127},
                                           {Format::q8_0, 0x80, -128},
                                           {Format::iq4_nl, 0xFF, 113},
                                           {Format::iq4_nl, 0, -127},
                                           {Format::q4_0, 0, -8},
                                           {Format::q5_0, 0xFF, 15}}) {
    const Weights weights = runtime().pack(uniform_blocks(format, 512, byte));
    for (const Index m : {1, 13}) {
      for (const float input : {127.0F, -127.0F}) {
        EXPECT_TRUE(apply(runtime(), filled_array(m, 512, input), weights)
                        .holds(filled_array(m, 17, 512 * code * input)))
            << "; " << name(format);
      }
    }
  }
}

TEST_P(QuantizedValues, TheLongestI8RowSumsExactly) {
  constexpr Index kLength = 131072;
  std::vector<std::int8_t> codes(kLength, 127);
  codes.resize(2 * kLength, -128);
  const std::array<float, 2> scales = {1, 1};
  const Weights weights = runtime().pack(Int8Rows{codes, scales, kLength});
  for (const float input : {127.0F, -127.0F}) {
    EXPECT_TRUE(apply(runtime(), filled_array(1, kLength, input), weights)
                    .holds(row_of({kLength * 127 * input, kLength * -128 * input})));
  }
}

TEST_P(QuantizedValues, InputsRoundHalfToEven) {
  const Array identity = filled_array(8, 8, 0);
  for (Index i = 0; i < 8; ++i) set(identity, i, i, 127);
  const Array x = row_of({127, 0.5F, 1.5F, 2.5F, -0.5F, -1.5F, -2.5F, 125.51F});
  for (const Format format : {Format::i8, Format::q8_0}) {
    EXPECT_TRUE(apply(runtime(), x, runtime().pack(identity, format))
                    .holds(row_of({127 * 127, 0, 254, 254, 0, -254, -254, 126 * 127})));
  }
}

TEST_P(QuantizedValues, ZeroAndTinyInputsGiveZeros) {
  for (const Format format : quantized_formats()) {
    const Weights weights = runtime().pack(random_stored(format, 5, 256, 1));
    for (const float tiny : {0.0F, 1e-38F, -1e-44F, std::nextafter(0x1p-118F, 0.0F)}) {
      const Array y = apply(runtime(), filled_array(2, 256, tiny), weights);
      for (Index j = 0; j < y.cols; ++j) EXPECT_EQ(get(y, 1, j), 0) << name(format) << ' ' << tiny;
    }
    EXPECT_NE(get(apply(runtime(), filled_array(1, 256, 0x1p-118F), weights), 0, 0), 0);
  }
}

TEST_P(QuantizedValues, ZeroAndTinyWeightsGiveZeros) {
  for (const Format format : {Format::i8, Format::q8_0, Format::q4_0}) {
    for (const float tiny : {0.0F, 1e-38F, -1e-44F}) {
      const Weights weights = runtime().pack(filled_array(3, 70, tiny), format);
      const Array y = apply(runtime(), random_array(1, 70, 1), weights);
      for (Index j = 0; j < y.cols; ++j) EXPECT_EQ(get(y, 0, j), 0) << name(format) << ' ' << tiny;
    }
  }
}

TEST_P(QuantizedValues, ANonFiniteInputMakesItsOwnRowNanAndNoOther) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  for (const Format format : quantized_formats()) {
    const Weights weights = runtime().pack(random_stored(format, 17, 512, 1));
    const Array x = random_array(11, 512, 2);
    const Array expected = apply(runtime(), x, weights);
    set(x, 1, 0, nan);
    set(x, 6, 511, -std::numeric_limits<float>::infinity());
    for (Index j = 0; j < expected.cols; ++j) {
      set(expected, 1, j, nan);
      set(expected, 6, j, nan);
    }
    EXPECT_TRUE(apply(runtime(), x, weights).holds(expected)) << "; " << name(format);
  }
}

// Each input moves by at most half a step, and inputs up to 1 have steps up to 1/127.
TEST_P(QuantizedValues, AreWithinTheInputsRoundingOfF64) {
  for (const Format format : quantized_formats()) {
    const Index k = fitting_k(format, 45);
    const Weights weights = runtime().pack(random_stored(format, 9, k, 1));
    const Array w(9, k);
    runtime().dequantize(weights, w);
    const Array x = random_array(1, k, 2);
    const Array y = apply(runtime(), x, weights);
    for (Index j = 0; j < y.cols; ++j) {
      double exact = 0;
      double size = 0;
      for (Index p = 0; p < k; ++p) {
        exact += static_cast<double>(get(x, 0, p)) * get(w, j, p);
        size += std::abs(get(w, j, p));
      }
      EXPECT_NEAR(get(y, 0, j), exact, size / 254) << name(format);
    }
  }
}

}  // namespace
}  // namespace samebit::test
