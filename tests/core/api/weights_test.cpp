// What Weights promise besides their values: sizes, lifetimes and refusals.
#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>

#include "core/support/lanes.hpp"
#include "core/support/refusals.hpp"

namespace samebit::test {
namespace {

struct WeightsApi : testing::Test {
  Runtime rt;
};

TEST_F(WeightsApi, PackedWeightsAreBarelyLargerThanTheirSource) {
  for (const Format format : formats()) {
    for (const auto& [n, k] : {std::pair<Index, Index>{10240, 2560}, {3072, 1024}, {5248, 1024}}) {
      const auto source = static_cast<double>(n * row_bytes(format, k));
      EXPECT_LE(rt.packed_size(format, n, k), 1.02 * source) << name(format);
    }
    const Stored stored = random_stored(format, 5, 256, 1);
    const Weights packed = rt.pack(stored);
    EXPECT_TRUE(packed.n() == 5 && packed.k() == 256 && packed.format() == format);
    EXPECT_EQ(packed.nbytes(), rt.packed_size(format, 5, 256));
    EXPECT_EQ(rt.borrow(stored).nbytes(), stored.bytes.size());
  }
  EXPECT_TRUE(Weights().n() == 0 && Weights().k() == 0 && Weights().nbytes() == 0);
}

TEST_F(WeightsApi, PackedWeightsOutliveTheirSourceAndTheirRuntime) {
  const Weights weights = Runtime().pack(random_stored(with_header(), 9, 256, 1));
  const Array x = random_array(2, 256, 2);
  const Array y(2, 9);
  rt.linear(x, weights, y);
  EXPECT_TRUE(y.holds(portable_linear(x, random_stored(with_header(), 9, 256, 1))));
}

TEST_F(WeightsApi, BorrowedWeightsKeepTheirOwnerUntilTheLastCopyGoes) {
  const auto owner = std::make_shared<Buffer>(rt.packed_size(Format::q8_0, 16, 32));
  std::vector weights = {rt.borrow(Blocks{owner->first(34), Format::q8_0, 1, 32}, owner),
                         rt.borrow(PackedMemory{*owner, Format::q8_0, 16, 32}, owner)};
  Weights copy = weights[0];
  EXPECT_EQ(owner.use_count(), 3);
  weights.clear();
  EXPECT_EQ(owner.use_count(), 2);
  copy = {};
  EXPECT_EQ(owner.use_count(), 1);
}

TEST_F(WeightsApi, BlocksMayLieAtAnyAddress) {
  for (const Format format : formats()) {
    const Stored stored = random_stored(format, 17, 256, 1);
    const Buffer shifted(stored.bytes.size() + 1);
    std::ranges::copy(stored.bytes, shifted.begin());
    const Blocks odd = {shifted.first(stored.bytes.size()), format, stored.n, stored.k};
    const Array x = random_array(1, 256, 2);
    const Array y(1, 17);
    rt.linear(x, rt.pack(odd), y);
    EXPECT_TRUE(y.holds(portable_linear(x, stored))) << "; " << name(format);
    if (format <= Format::bf16) {
      EXPECT_REFUSED(rt.borrow(odd), "not aligned");
    } else {
      rt.linear(x, rt.borrow(odd), y);
      EXPECT_TRUE(y.holds(portable_linear(x, stored))) << "; " << name(format);
    }
  }
}

TEST_F(WeightsApi, BlocksOfTheWrongLengthAreRefused) {
  const Buffer bytes(37);
  EXPECT_REFUSED(rt.pack(Blocks{bytes, Format::q4_0, 2, 32}),
                 "blocks has 37 bytes, but [2, 32] in q4_0 takes 36");
  EXPECT_REFUSED(rt.borrow(Blocks{bytes, Format::q8_0, 2, 32}), "takes 68");
  for (const Format format : formats()) {
    const std::string title(name(format));
    EXPECT_REFUSED(rt.pack(Blocks{bytes, format, 1, 256}),
                   "[1, 256] in " + title + " takes " + std::to_string(row_bytes(format, 256)));
    const int multiple = format_info(format).k_multiple;
    if (multiple == 1) continue;
    EXPECT_REFUSED(rt.borrow(Blocks{bytes, format, 1, 96}),
                   "k is 96, but " + title + " needs a multiple of " + std::to_string(multiple));
  }
  EXPECT_REFUSED(rt.pack(Blocks{bytes, Format::q4_0, -1, 32}), "n is -1");
  EXPECT_REFUSED(rt.pack(Blocks{bytes, Format::q4_0, 1, -32}), "k is -32");
  EXPECT_REFUSED(rt.pack(Blocks{bytes, static_cast<Format>(formats().size()), 1, 32}),
                 "format " + std::to_string(formats().size()));
  const std::array<std::int8_t, 5> codes = {};
  const std::array<float, 2> scales = {};
  EXPECT_REFUSED(rt.pack(Int8Rows{codes, scales, 3}),
                 "there are 5 codes, but 2 scales with k = 3 need 6");
  const std::array<float, 5> bad_scales = {1, 1, std::numeric_limits<float>::quiet_NaN(), 1, 1};
  EXPECT_REFUSED(rt.pack(Int8Rows{codes, bad_scales, 1}), "row 2 has a scale that is not finite");
}

TEST_F(WeightsApi, SizesPastTheLimitsAreRefused) {
  const float one = 1;
  EXPECT_REFUSED(rt.pack({&one, 1, 131073, 0, 0}, Format::i8),
                 "k is 131073, but i8 weights allow at most 131072");
  constexpr Index kMost = std::numeric_limits<Index>::max();
  for (const Format format : {Format::f32, Format::q8_0}) {
    EXPECT_REFUSED(rt.packed_size(format, kMost, 32), "overflows");
    EXPECT_REFUSED(rt.packed_size(format, 1, kMost), "overflows");
    EXPECT_REFUSED(rt.packed_size(format, Index{1} << 32, Index{1} << 32), "overflows");
  }
}

TEST_F(WeightsApi, OnlySomeFormatsAreMadeFromFloats) {
  for (const Format format : formats()) {
    EXPECT_EQ(can_pack_floats(format), format <= Format::iq4_xs);
    if (can_pack_floats(format)) continue;
    EXPECT_REFUSED(rt.pack(random_array(1, 256, 1), format),
                   "floats cannot be quantized to " + std::string(name(format)),
                   ErrorCode::unsupported);
  }
}

TEST_F(WeightsApi, TheFirstRowThatCannotBeQuantizedIsNamedAndNothingIsWritten) {
  Backwards backwards(4);
  for (const Format format : {Format::i8, Format::q8_0, Format::q4_0}) {
    const Buffer bytes(rt.packed_size(format, 300, 300));
    for (const float bad : {NAN, -INFINITY, 1e7F}) {
      const Array w = random_array(200, 300, 1);
      set(w, 77, 299, bad);
      set(w, 190, 0, NAN);
      const std::string fault = bad != 1e7F            ? "77 has a weight that is not finite"
                                : format == Format::i8 ? "190 has a weight that is not finite"
                                                       : "77 has a weight that is too large";
      EXPECT_REFUSED(rt.pack(w, format, {.executor = &backwards}), "row " + fault);
      EXPECT_REFUSED(rt.pack_rows({bytes, format, 300, 300}, 0, w), "row " + fault);
    }
    EXPECT_TRUE(bytes.unwritten());
  }
}

TEST_F(WeightsApi, AFloatFormatRefusesAFiniteWeightThatWouldBecomeInfinite) {
  struct Limit {
    Format format;
    DType source;
    float held;
    float too_large;
  };
  for (const auto& [format, source, held, too_large] :
       {Limit{Format::f16, DType::f32, 65519, 65520}, Limit{Format::f16, DType::bf16, 65280, 65536},
        Limit{Format::bf16, DType::f32, 0x1.fefffep127F, 0x1.ffp127F}}) {
    const Array w = random_array(40, 600, 1, source);
    // These stay what they are, and must not hide their neighbours.
    set(w, 33, 0, NAN);
    set(w, 33, 599, INFINITY);
    set(w, 33, 598, -held);
    const Array values(40, 600);
    rt.dequantize(rt.pack(w, format), values);
    EXPECT_TRUE(std::isnan(get(values, 33, 0)) && std::isinf(get(values, 33, 599)));
    EXPECT_TRUE(std::isfinite(get(values, 33, 598)));

    set(w, 33, 598, -too_large);
    const Buffer bytes(rt.packed_size(format, 40, 600));
    EXPECT_REFUSED(rt.pack(w, format), "row 33 has a weight that is too large");
    EXPECT_REFUSED(rt.pack_rows({bytes, format, 40, 600}, 0, w), "row 33");
    EXPECT_TRUE(bytes.unwritten());
  }
}

TEST_F(WeightsApi, CheckScalesFindsEachOneThatIsNotFinite) {
  int found = 0;
  for (const Format format : formats()) {
    EXPECT_NO_THROW(check_scales(random_stored(format, 3, 512, 1)));
    const FormatInfo& info = format_info(format);
    for (const auto& [type, offset] : info.scales) {
      if (type == ScaleType::exponent || type == ScaleType::e4m3) continue;
      const Stored stored = random_stored(format, 3, 512, 1);
      const std::size_t last =
          stored.bytes.size() - row_bytes(format, info.block_weights ? info.block_weights : 512);
      const int size = type == ScaleType::f16 ? 2 : type == ScaleType::f32 ? 4 : 8;
      std::fill_n(&stored.memory[last + offset], size, std::byte{0xFF});
      EXPECT_REFUSED(check_scales(stored), "row 2 of the " + std::string(info.name));
      ++found;
    }
  }
  EXPECT_GE(found, 28);
}

TEST_F(WeightsApi, BadRangesOfRowsAreRefused) {
  const Stored stored = random_stored(Format::q4_0, 4, 64, 1);
  const Buffer bytes(rt.packed_size(Format::q4_0, 10, 64));
  const PackedMemory memory = {bytes, Format::q4_0, 10, 64};
  EXPECT_REFUSED(rt.pack_rows(memory, 7, stored),
                 "first_row is 7 and there are 4 rows, but the matrix has 10");
  EXPECT_REFUSED(rt.pack_rows(memory, -1, stored), "first_row is -1");
  EXPECT_REFUSED(rt.pack_rows(memory, 0, random_array(4, 32, 1)),
                 "rows has k = 32, but memory has k = 64");
  EXPECT_REFUSED(rt.pack_rows(memory, 0, random_stored(Format::q8_0, 4, 64, 1)),
                 "rows are q8_0, but memory is q4_0");
  EXPECT_REFUSED(rt.pack_rows({bytes.subspan(4), Format::q4_0, 10, 64}, 0, stored),
                 "packs into " + std::to_string(bytes.size()));
  EXPECT_REFUSED(rt.borrow(PackedMemory{bytes.subspan(2), Format::q4_0, 10, 32}), "not aligned");

  const Weights weights = rt.pack(stored);
  EXPECT_REFUSED(rt.read_rows(weights, 3, bytes.first(72)), "first_row is 3 and there are 2 rows");
  EXPECT_REFUSED(rt.read_rows(weights, 0, bytes.first(37)), "not a whole number of rows of 36");
  const View out(bytes.data(), DType::f32, 2, 64, 64);
  const std::array<Index, 2> rows = {0, 4};
  EXPECT_REFUSED(rt.dequantize(weights, out), "out is [2, 64], but the values are [4, 64]");
  EXPECT_REFUSED(rt.dequantize(weights, out, rows), "rows[1] is 4, but the matrix has 4 rows");
  EXPECT_REFUSED(rt.dequantize(Weights(), out), "weights hold no matrix");
  EXPECT_TRUE(bytes.unwritten());
}

}  // namespace
}  // namespace samebit::test
