// The check values of docs/numerics.md.
#include "core/support/check_values.hpp"

#include <map>

#include "core/support/lanes.hpp"

namespace samebit::test {
namespace {

SAMEBIT_LANE_SUITE(CheckValues);

TEST_P(CheckValues, OfFloatsAndWhatIsQuantizedFromThem) {
  const std::map<Format, float> firsts = {
      {Format::f32, -6.3212018F}, {Format::f16, -6.31856918F},  {Format::bf16, -6.34014368F},
      {Format::i8, -6.35731459F}, {Format::q8_0, -6.35593557F}, {Format::q4_0, -6.08905697F}};
  for (const Format format : formats()) {
    if (!format_info(format).checks_floats) continue;
    const DType dtype = format_info(format).dtype.value_or(DType::f32);
    const Array a = random_array(kCheckSide, kCheckDepth, 1, dtype);
    const Array b = random_array(kCheckDepth, kCheckSide, 2, dtype);
    const Array d(kCheckSide, kCheckSide);
    runtime().linear(a, runtime().pack(b.t(), format), d);
    EXPECT_EQ(crc_of(d), format_info(format).check_crc) << name(format);
    EXPECT_EQ(get(d, 0, 0), firsts.at(format)) << name(format);
    if (format != Format::f32) continue;
    const Array plain(kCheckSide, kCheckSide);
    runtime().matmul(a, b, plain);
    EXPECT_TRUE(plain.holds(d));
  }
}

TEST_P(CheckValues, OfBlocksOfGeneratorBytes) {
  const Array a = random_array(kCheckSide, kCheckDepth, 1);
  for (const Format format : formats()) {
    if (format_info(format).checks_floats) continue;
    const Array d(kCheckSide, kCheckSide);
    runtime().linear(a, runtime().pack(random_stored(format, kCheckSide, kCheckDepth, 2)), d);
    EXPECT_EQ(crc_of(d), format_info(format).check_crc) << name(format);
  }
}

TEST_P(CheckValues, OfARaggedProblemWithTheWholeEpilogue) {
  const Array a = random_array(5, 300, 1);
  const Array b = random_array(300, 7, 2);
  const Array c = random_array(5, 7, 3);
  const Array bias = random_array(1, 7, 4);
  const Array gate = random_array(5, 7, 5);
  const Epilogue epilogue = {0.3F, -1.7F, c, bias, Activation::relu, gate};
  const Array d(5, 7);
  runtime().matmul(a, b, d, epilogue);
  EXPECT_EQ(crc_of(d), 0xc0caaa58);
  EXPECT_TRUE(same_bits(corner(d, 1, 2), row_of({-0.0F, 0.0F})));
  EXPECT_FLOAT_EQ(get(d, 0, 2), 0.05607306F);
  runtime().linear(a, runtime().pack(b.t(), Format::q4_0), d, epilogue);
  EXPECT_EQ(crc_of(d), 0x12f24ed6);
}

}  // namespace
}  // namespace samebit::test
