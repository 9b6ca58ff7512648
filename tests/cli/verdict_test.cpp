// No real lane differs, so the command itself cannot show that `check` would notice one.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "check/report.hpp"

namespace samebit::cli {
namespace {

using testing::HasSubstr;

class Verdict : public testing::Test {
 protected:
  int status(const std::vector<float>& output, std::optional<std::uint32_t> crc,
             bool exact = true) {
    const CheckRow row{Format::f32, "matmul", "lane",
                       "cpu",       exact,    score(output, {portable, f64, crc})};
    testing::internal::CaptureStdout();
    const int result = print_report({.sizes = {}, .rows = {row}}, /*json=*/false);
    printed = testing::internal::GetCapturedStdout();
    return result;
  }

  const std::vector<float> portable = {0, 1};
  const std::vector<double> f64 = {0, 1};
  const std::uint32_t portable_crc = 0xe8c76a1f;  // From zlib.
  std::string printed;
};

TEST_F(Verdict, PassesTheSameBits) {
  EXPECT_EQ(status(portable, portable_crc), 0);
  EXPECT_THAT(printed, HasSubstr("Passed"));
}

TEST_F(Verdict, FailsOneChangedBit) {
  EXPECT_EQ(status({0, std::nextafter(1.0F, 2.0F)}, std::nullopt), 1);
  EXPECT_EQ(status({-0.0F, 1}, std::nullopt), 1);
  EXPECT_THAT(printed, HasSubstr("FAILED: 1 exact result"));
}

TEST_F(Verdict, FailsLanesThatAgreeOnTheWrongBits) {
  EXPECT_EQ(status(portable, 0x12345678), 1);
  EXPECT_THAT(printed, HasSubstr("DIFFERS from 12345678"));
}

TEST_F(Verdict, FailsAnOperationWithTheWrongBits) {
  const OperationRow row{"softmax", "lane", score(portable, {portable, f64, 0x12345678})};
  testing::internal::CaptureStdout();
  const int result = print_report({.sizes = {}, .operations = {row}}, /*json=*/false);
  EXPECT_THAT(testing::internal::GetCapturedStdout(), HasSubstr("DIFFERS from 12345678"));
  EXPECT_EQ(result, 1);
}

TEST_F(Verdict, LetsALaneThatIsNotExactDiffer) {
  EXPECT_EQ(status({0, 2}, portable_crc, /*exact=*/false), 0);
  EXPECT_THAT(printed, HasSubstr("not exact"));
}

TEST_F(Verdict, SaysWhichOfAGpusLanesAgreeWithTheCpu) {
  const auto row = [&](const char* lane, const std::vector<float>& output, bool exact) {
    return CheckRow{Format::bf16, "matmul", lane,
                    "metal:0",    exact,    score(output, {portable, f64, {}})};
  };
  testing::internal::CaptureStdout();
  const int result = print_report(
      {.sizes = {}, .rows = {row("one", portable, true), row("other", {0, 2}, false)}}, false);
  EXPECT_THAT(testing::internal::GetCapturedStdout(),
              HasSubstr("bf16 on metal:0: one and the CPU agree bit for bit; other differs from "
                        "the CPU in 1 output."));
  EXPECT_EQ(result, 0);
}

}  // namespace
}  // namespace samebit::cli
