// Packing loses nothing, and quantizing gives the same bytes however it is done.
#include <algorithm>
#include <cmath>

#include "core/support/lanes.hpp"

namespace samebit::test {
namespace {

SAMEBIT_LANE_SUITE(Packing);

std::vector<std::byte> stored_form(const Runtime& runtime, const Weights& weights) {
  const Buffer bytes(weights.n() * row_bytes(weights.format(), weights.k()));
  runtime.read_rows(weights, 0, bytes);
  return {bytes.begin(), bytes.end()};
}

/// Cuts 70 rows where panels start, where they do not, and into an empty range. They are out of
/// order.
constexpr std::array<std::pair<Index, Index>, 7> kRanges = {
    {{67, 3}, {5, 1}, {32, 35}, {70, 0}, {0, 5}, {16, 16}, {6, 10}}};

TEST_P(Packing, ReadRowsGivesBackTheOriginalBytes) {
  Random random(1);
  for (const Format format : formats()) {
    const Stored stored(format, 37, fitting_k(format, 301));
    for (std::byte& byte : stored.memory) byte = static_cast<std::byte>(random.next() >> 56);
    for (const Weights& weights : {runtimes().back().pack(stored), runtime().borrow(stored)}) {
      EXPECT_TRUE(std::ranges::equal(stored_form(runtimes().back(), weights), stored.bytes))
          << name(format);
      const Buffer some(stored.rows(15, 3).bytes.size());
      runtime().read_rows(weights, 15, some);
      EXPECT_TRUE(std::ranges::equal(some, stored.rows(15, 3).bytes)) << name(format);
    }
  }
}

TEST_P(Packing, BlocksInRaggedRangesAndAnyOrder) {
  for (const Format format : formats()) {
    const Stored stored = random_stored(format, 70, fitting_k(format, 270), 1);
    const Buffer bytes(runtime().packed_size(format, stored.n, stored.k) +
                       4);  // Aligned only to 4.
    const PackedMemory memory = {bytes, format, stored.n, stored.k};
    for (const auto& [first, count] : kRanges)
      runtime().pack_rows(memory, first, stored.rows(first, count));
    const Weights weights = runtime().borrow(memory);
    EXPECT_TRUE(std::ranges::equal(stored_form(runtime(), weights), stored.bytes)) << name(format);
    const Array x = random_array(2, stored.k, 2);
    const Array y(2, stored.n);
    runtime().linear(x, weights, y);
    EXPECT_TRUE(y.holds(portable_linear(x, stored))) << "; " << name(format);
  }
}

TEST_P(Packing, FloatsOfAnyTypeAndLayoutWholeOrInRanges) {
  Random random(1);
  for (const Format format : formats()) {
    if (!can_pack_floats(format)) continue;
    for (const DType dtype : kDTypes) {
      const Array w =
          random_array(70, fitting_k(format, 257 + 15 * static_cast<int>(dtype)), 1, dtype);
      const auto expected = stored_form(portable(), portable().pack(w, format));
      for (const Layout layout : {Layout::row_major, Layout::col_major, random.pick(kLayouts)}) {
        const Array source = copy_of(w, layout);
        SCOPED_TRACE(describe(source) + " to " + std::string(name(format)));
        EXPECT_TRUE(stored_form(runtime(), random.pick(runtimes()).pack(source, format)) ==
                    expected);
        const Buffer bytes(runtime().packed_size(format, w.rows, w.cols));
        const PackedMemory memory = {bytes, format, w.rows, w.cols};
        for (const auto& [first, count] : kRanges) {
          runtime().pack_rows(memory, first, slice(source, {first % w.rows, count, 0, w.cols}));
        }
        EXPECT_TRUE(stored_form(runtime(), runtime().borrow(memory)) == expected);
      }
    }
  }
}

/// Rows of every size that the formats hold, with outliers, one sign, one value, and zeros.
Array awkward_weights() {
  Array w = random_array(60, 512, 1);
  for (Index i = 0; i < w.rows; ++i) {
    for (Index p = 0; p < w.cols; ++p) {
      const float x = get(w, i, p);
      const std::array shapes = {x, x * x * x * x * x, x + 1, p % 64 < 40 ? 0 : x, -1.0F, 0.0F};
      set(w, i, p, std::ldexp(shapes[i % 6] * 0.35F, 16 - 3 * static_cast<int>(i / 6)));
    }
  }
  return w;
}

TEST_P(Packing, EachQuantizerHasPinnedBytesAndASmallError) {
  struct Case {
    std::string_view format;
    std::uint32_t crc;
    double error;
  };
  const Array w = awkward_weights();
  for (const auto& [format, crc, error] : {Case{"q4_1", 0x5a8c853b, 0.12},
                                           {"q5_0", 0xeda13dc0, 0.06},
                                           {"q5_1", 0x2fbd19d0, 0.06},
                                           {"q4_k", 0x5030c930, 0.1},
                                           {"q5_k", 0x928cb1bb, 0.05},
                                           {"q6_k", 0xcb9a8129, 0.025},
                                           {"iq4_nl", 0x7ffec1fc, 0.12},
                                           {"iq4_xs", 0x45d2e010, 0.12}}) {
    const Weights weights = runtimes().back().pack(w, parse_format(format));
    const Array values(w.rows, w.cols);
    runtime().dequantize(weights, values);
    EXPECT_EQ(crc_of(values), crc) << format;
    for (Index i = 0; i < w.rows; ++i) {
      double misses = 0;
      double squares = 0;
      for (Index p = 0; p < w.cols; ++p) {
        misses += std::pow(get(values, i, p) - get(w, i, p), 2);
        squares += std::pow(get(w, i, p), 2);
      }
      EXPECT_LE(std::sqrt(misses), error * std::sqrt(squares)) << format << ", row " << i;
    }
  }
}

TEST_P(Packing, AQuantizerRefusesAWeightOrKeepsItFinite) {
  for (const Format format : quantized_formats()) {
    if (!can_pack_floats(format)) continue;
    for (int exponent = -149; exponent < 40; exponent += exponent < 8 ? 13 : 1) {
      const Array w = random_array(2, 256, 1);
      for (Index p = 0; p < 256; ++p) {
        set(w, 0, p, std::ldexp(get(w, 0, p), exponent));
        set(w, 1, p, std::ldexp(p % 2 ? 0.999F : -0.999F, exponent));
      }
      const Array values(2, 256);
      try {
        runtime().dequantize(runtime().pack(w, format), values);
        EXPECT_TRUE(all_finite(values)) << name(format) << ' ' << exponent;
      } catch (const Error& error) {
        EXPECT_GT(exponent, 15) << error.what();
      }
    }
  }
}

TEST_P(Packing, FloatWeightsKeepTheirTypeAndValues) {
  for (const DType dtype : kDTypes) {
    const Array w = random_array(19, 261, 1, dtype, Layout::upside_down);
    const Weights weights = runtime().pack(w);
    EXPECT_EQ(weights.format(), format_of(dtype));
    const Array values(w.rows, w.cols, dtype);
    runtime().dequantize(weights, values);
    EXPECT_TRUE(values.holds(w));
  }
}

TEST_P(Packing, DequantizeWholeOrByRowIntoAnyView) {
  Random random(1);
  const std::vector<Index> rows = {18, 0, 18, 7};
  for (const Format format : formats()) {
    const Stored stored = random_stored(format, 19, fitting_k(format, 261), 1);
    const DType dtype = random.pick(kDTypes);
    const Array expected(stored.n, stored.k, dtype);
    portable().dequantize(portable().borrow(stored), expected);
    ASSERT_TRUE(all_finite(expected));
    const Weights weights = runtime().pack(stored);
    const Array all(stored.n, stored.k, dtype, random.pick(kLayouts));
    runtimes().back().dequantize(weights, all);
    EXPECT_TRUE(all.holds(expected)) << "; " << name(format);
    const Array some(std::ssize(rows), stored.k, dtype, random.pick(kLayouts));
    runtime().dequantize(weights, some, rows);
    for (Index i = 0; i < some.rows; ++i) {
      EXPECT_TRUE(
          same_bits(slice(some, {i, 1, 0, stored.k}), slice(expected, {rows[i], 1, 0, stored.k})));
    }
  }
}

TEST_P(Packing, TheCallersOwnI8CodesAndScales) {
  const std::array<std::int8_t, 6> codes = {-128, 127, 1, 0, -1, 2};
  const std::array<float, 2> scales = {0.5F, -3};
  const Weights weights = runtime().pack(Int8Rows{codes, scales, 3});
  const std::array<float, 6> expected = {-64, 63.5F, 0.5F, -0.0F, 3, -6};
  const Array values(2, 3);
  runtime().dequantize(weights, values);
  EXPECT_TRUE(values.holds({expected.data(), 2, 3}));
  const Array y(1, 2);
  runtime().linear(row_of({127, 2, -4}), weights, y);
  EXPECT_TRUE(y.holds(row_of({-8003, 30})));
}

}  // namespace
}  // namespace samebit::test
