// The errors against f64 that docs/numerics-layers.md promises. Every lane has the same bits, so
// one will do.
#include <cmath>
#include <numbers>

#include "core/support/attention.hpp"

namespace samebit::test {
namespace {

/// How many spacings of floats lie between a result and the true value.
double ulps(float found, double wanted) {
  if (std::isnan(wanted)) return std::isnan(found) ? 0 : INFINITY;
  if (found == static_cast<float>(wanted) && std::signbit(found) == std::signbit(wanted) &&
      (std::isinf(found) || wanted == 0)) {
    return 0;
  }
  const double error =
      std::abs(found - wanted) / std::ldexp(1.0, std::max(std::ilogb(wanted), -126) - 23);
  return std::isnan(error) || wanted == 0 ? INFINITY : error;
}

/// The worst error over floats of every size. SAMEBIT_TEST_STEP=1 tries all 2^32.
template <class Error>
double worst_over_floats(Function function, const Error& error) {
  const char* given = std::getenv("SAMEBIT_TEST_STEP");
  const std::uint64_t step = given ? std::stoull(given) : 4099;
  std::vector<float> x(1 << 16);
  std::vector<float> y(x.size());
  double worst = 0;
  for (std::uint64_t bits = 0; bits < std::uint64_t{1} << 32;) {
    for (float& one : x)
      one = std::bit_cast<float>(static_cast<std::uint32_t>(std::exchange(bits, bits + step)));
    Runtime().elementwise(function, {x.data(), 1, std::ssize(x)}, {y.data(), 1, std::ssize(x)});
    for (std::size_t i = 0; i < x.size(); ++i)
      worst = std::max(worst, error(static_cast<double>(x[i]), y[i]));
  }
  if (given) std::cout << name(function) << ": " << worst << '\n';
  return worst;
}

TEST(Accuracy, OfExpLogTanhAndSigmoid) {
  EXPECT_LT(
      worst_over_floats(Function::exp, [](double x, float y) { return ulps(y, std::exp(x)); }), 2);
  EXPECT_LT(
      worst_over_floats(Function::log, [](double x, float y) { return ulps(y, std::log(x)); }), 2);
  EXPECT_LT(
      worst_over_floats(Function::tanh, [](double x, float y) { return ulps(y, std::tanh(x)); }),
      2);
  EXPECT_LT(worst_over_floats(Function::sigmoid,
                              [](double x, float y) { return ulps(y, 1 / (1 + std::exp(-x))); }),
            2);
}

TEST(Accuracy, OfSinAndCos) {
  for (const Function function : {Function::sin, Function::cos}) {
    const double worst = worst_over_floats(function, [&](double x, float y) -> double {
      if (!std::isfinite(x)) return std::isnan(y) ? 0 : 1;
      const double error = std::abs(y - (function == Function::sin ? std::sin(x) : std::cos(x)));
      return std::isnan(error) ? 1 : error;
    });
    EXPECT_LT(worst, 2e-7) << name(function);
  }
}

TEST(Accuracy, OfPow) {
  const std::array specials = {0.0F,   1.0F,        2.0F,    3.0F,  0.5F,     2.5F,
                               1e-42F, 0x1p23F + 1, 0x1p24F, 3e38F, INFINITY, NAN};
  std::vector<float> x;
  std::vector<float> power;
  for (std::size_t i = 0; i < 4 * specials.size() * specials.size(); ++i) {
    x.push_back(specials[i / 4 % specials.size()] * (i & 1 ? -1.0F : 1.0F));
    power.push_back(specials[i / 4 / specials.size()] * (i & 2 ? -1.0F : 1.0F));
  }
  // Bases of any size and near 1, with powers that take them anywhere in range.
  Random random(1);
  for (int i = 0; i < 1 << 20; ++i) {
    x.push_back(std::exp2(random.value() * (i % 3 == 0 ? 140.0F : i % 3 == 1 ? 0.6F : 1e-4F)));
    power.push_back(random.value() * 150 / std::log2(x.back()));
  }
  const Index n = std::ssize(x);
  std::vector<float> y(n);
  Runtime().elementwise(Function::pow, {x.data(), 1, n}, {y.data(), 1, n},
                        {.exponent = ConstView(power.data(), 1, n)});
  double worst = 0;
  for (Index i = 0; i < n; ++i) {
    const double wanted = std::pow(static_cast<double>(x[i]), static_cast<double>(power[i]));
    worst = std::max(worst, ulps(y[i], wanted));
    ASSERT_LT(worst, 2) << x[i] << " ^ " << power[i] << " is " << y[i];
  }
  if (std::getenv("SAMEBIT_TEST_STEP")) std::cout << "pow: " << worst << '\n';
}

/// The norm of the error in a row, as a share of the row's.
double error_of(const Array& found, Index row, const std::vector<double>& wanted) {
  double errors = 0;
  double squares = 0;
  for (Index i = 0; i < found.cols; ++i) {
    errors += std::pow(get(found, row, i) - wanted[i], 2);
    squares += wanted[i] * wanted[i];
  }
  return std::sqrt(errors / squares);
}

TEST(Accuracy, OfSoftmaxNormsAndSums) {
  constexpr Index kCols = 5000;
  const Array x = random_array(1, kCols, 1);
  const Array weight = random_array(1, kCols, 2);
  const auto each = [&](const auto& value) {
    std::vector<double> values(kCols);
    for (Index i = 0; i < kCols; ++i)
      values[i] = value(double{get(x, 0, i)}, double{get(weight, 0, i)});
    return values;
  };
  const auto mean_of = [&](const auto& value) {
    double sum = 0;
    for (const double one : each(value)) sum += one;
    return sum / kCols;
  };
  const Array y(1, kCols);
  Runtime().softmax(x, y);
  const double total = kCols * mean_of([](double v, double) { return std::exp(v); });
  EXPECT_LT(error_of(y, 0, each([&](double v, double) { return std::exp(v) / total; })), 3e-7);

  Runtime().rms_norm(x, y, {.weight = weight});
  const double square = mean_of([](double v, double) { return v * v; });
  EXPECT_LT(
      error_of(y, 0, each([&](double v, double w) { return v / std::sqrt(square + 1e-6) * w; })),
      3e-7);

  Runtime().layer_norm(x, y, {.bias = weight});
  const double mean = mean_of([](double v, double) { return v; });
  const double spread = std::sqrt(square - mean * mean + 1e-5);
  EXPECT_LT(error_of(y, 0, each([&](double v, double b) { return (v - mean) / spread + b; })),
            3e-7);

  Runtime().row_sums(x, corner(y, 1, 1), x);
  EXPECT_NEAR(get(y, 0, 0) / (square * kCols), 1, 3e-7);
}

TEST(Accuracy, OfRopeWithFactorsAndYarn) {
  constexpr Index kDims = 64;
  const Array x = random_array(1, kDims + 2, 1);
  const Array factors = filled_array(1, kDims / 2, 2);
  const Index position = 1000;
  for (const Pairing pairing : {Pairing::halves, Pairing::neighbours}) {
    const Array y(1, x.cols);
    Runtime().rope(x, {&position, 1, 1}, y,
                   {.pairing = pairing,
                    .dims = kDims,
                    .scale = 0.25F,
                    .factors = factors,
                    .yarn = Yarn{2048}});
    const auto pair_of = [](double turns) {
      return kDims * std::log(2048 / (turns * 2 * std::numbers::pi)) / (2 * std::log(1e4));
    };
    std::vector<double> wanted(kDims);
    for (Index i = 0; i < kDims / 2; ++i) {
      const auto pair = static_cast<double>(i);
      const double ramp = std::clamp(
          (pair - std::floor(pair_of(32))) / (std::ceil(pair_of(1)) - std::floor(pair_of(32))), 0.0,
          1.0);
      const double angle = 1000 * std::pow(1e4, -2 * pair / kDims) / 2 * (0.25 * ramp + 1 - ramp);
      const Index a = pairing == Pairing::halves ? i : 2 * i;
      const Index b = pairing == Pairing::halves ? i + kDims / 2 : 2 * i + 1;
      const double amplitude = 1 + 0.1 * std::log(4);
      wanted[a] = amplitude * (get(x, 0, a) * std::cos(angle) - get(x, 0, b) * std::sin(angle));
      wanted[b] = amplitude * (get(x, 0, b) * std::cos(angle) + get(x, 0, a) * std::sin(angle));
    }
    wanted.insert(wanted.end(), {get(x, 0, kDims), get(x, 0, kDims + 1)});
    EXPECT_LT(error_of(y, 0, wanted), 2e-5);
  }
}

TEST(Accuracy, OfAttentionWithEveryOption) {
  for (const Index keys : {200, 20000}) {
    const Array q = random_array(3, 32, 1);
    const Array k = random_array(keys, 32, 2);
    const Array v = random_array(keys, 24, 3);
    const Array mask = random_array(3, keys, 4);
    const Array y(3, 24);
    const Index window = keys - 50;
    Runtime().attention(q, k, v, y,
                        {.scale = 2,
                         .causal = true,
                         .window = window,
                         .softcap = 9,
                         .mask = mask,
                         .mask_scales = row_of({3}),
                         .slopes = row_of({0x1p-12F}),
                         .sinks = row_of({8})});
    for (Index i = 0; i < q.rows; ++i) {
      const Index position = keys - 3 + i;
      std::vector<double> wanted(24);
      double total = std::exp(8);
      for (Index j = position - window + 1; j <= position; ++j) {
        double dot = 0;
        for (Index c = 0; c < 32; ++c) dot += double{get(q, i, c)} * get(k, j, c);
        const double e = std::exp(9 * std::tanh(2 * dot / 9) + 3.0 * get(mask, i, j) -
                                  0x1p-12 * static_cast<double>(position - j));
        total += e;
        for (Index c = 0; c < 24; ++c) wanted[c] += e * get(v, j, c);
      }
      for (double& value : wanted) value /= total;
      EXPECT_LT(error_of(y, i, wanted), keys < 4096 ? 2e-5 : 2e-4) << keys;
    }
  }
}

}  // namespace
}  // namespace samebit::test
