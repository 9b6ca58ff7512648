// The calling thread's float mode changes no result, and is left as it was found.
#include <cfenv>

#include "core/support/lanes.hpp"

namespace samebit::test {
namespace {

SAMEBIT_LANE_SUITE(FloatMode);

#if defined(__x86_64__)
// Round down, up and towards zero; flush subnormals; and trap on all but inexact results.
constexpr std::array<std::uint64_t, 5> kModes = {0x3F80, 0x5F80, 0x7F80, 0x9FC0, 0x1000};
std::uint64_t mode() { return __builtin_ia32_stmxcsr() & ~0x3FU; }
void set_mode(std::uint64_t word) { __builtin_ia32_ldmxcsr(word); }
#elif defined(__aarch64__)
// Round up, down and towards zero; flush subnormals; and use Arm's other f16 and its default NaN.
constexpr std::array<std::uint64_t, 5> kModes = {1 << 22, 2 << 22, 3 << 22, 1 << 24, 3 << 25};
std::uint64_t mode() {
  std::uint64_t word = 0;
  asm volatile("mrs %0, fpcr" : "=r"(word));
  return word;
}
void set_mode(std::uint64_t word) { asm volatile("msr fpcr, %0" : : "r"(word) : "memory"); }
#else
constexpr std::array<std::uint64_t, 3> kModes = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
std::uint64_t mode() { return std::fegetround(); }
void set_mode(std::uint64_t word) { std::fesetround(static_cast<int>(word)); }
#endif

/// Rows that round, that are subnormal, and that overflow.
Array awkward_rows() {
  Array x = random_array(15, 288, 1);
  for (Index p = 0; p < x.cols; ++p) {
    set(x, 1, p, get(x, 1, p) * 1e-39F);
    set(x, 2, p, get(x, 2, p) * 1e-35F);
    set(x, 3, p, get(x, 3, p) * 3e38F);
  }
  return x;
}

std::vector<Array> every_operation(const Runtime& runtime, const Array& x, const Array& w) {
  std::vector<Array> results;
  const auto output = [&] { return results.emplace_back(x.rows, w.rows); };
  runtime.matmul(x, w.t(), output());
  runtime.matmul(x, w.t(), output(), {.alpha = 1e-40F, .activation = Activation::gelu});
  runtime.matmul(x, w.t(), output(), {.alpha = 0, .beta = 1e-40F, .c = corner(x, x.rows, w.rows)});
  runtime.matmul(corner(x, x.rows, 20), corner(w, 20, 16), results.emplace_back(x.rows, 16));
  runtime.cast(x, results.emplace_back(x.rows, x.cols, DType::f16));
  for (const Format format : {Format::f16, Format::i8, Format::q8_0, Format::q4_0}) {
    const Weights weights = runtime.pack(w, format);
    runtime.linear(x, weights, output());
    runtime.dequantize(weights, results.emplace_back(w.rows, w.cols));
  }
  return results;
}

TEST_P(FloatMode, ChangesNothingAndIsKept) {
  const Array x = awkward_rows();
  const Array w = random_array(70, x.cols, 2);
  const std::vector<Array> expected = every_operation(portable(), x, w);
  const std::uint64_t standard = mode();
  for (const std::uint64_t hostile : kModes) {
    for (const int threads : {1, 2}) {
      set_mode(hostile);
      const std::uint64_t before = mode();
      // A new pool's threads inherit the mode.
      const auto results = every_operation(Runtime({.lane = GetParam(), .threads = threads}), x, w);
      const std::uint64_t after = mode();
      set_mode(standard);
      EXPECT_NE(before, standard);
      EXPECT_EQ(after, before);
      for (std::size_t i = 0; i < results.size(); ++i) {
        EXPECT_TRUE(results[i].holds(expected[i])) << "; result " << i << " in mode " << hostile;
      }
    }
  }
}

}  // namespace
}  // namespace samebit::test
