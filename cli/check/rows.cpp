#include <array>
#include <cmath>
#include <numeric>

#include "check/operations.hpp"
#include "check/problem.hpp"
#include "measure/exact.hpp"

namespace samebit::cli {
namespace {

using bench::Floats;
using bench::Reals;

constexpr std::int64_t row_count = 5;
constexpr std::int64_t row_length = 1000;

/// Each scale is a power of two, so that this rounds nothing.
std::vector<float> scaled_floats(std::uint64_t seed, std::int64_t count, float scale) {
  std::vector<float> values = random_floats(seed, count);
  for (float& value : values) value *= scale;
  return values;
}

std::vector<float> x_of(float scale, std::int64_t cols = row_length) {
  return scaled_floats(1, row_count * cols, scale);
}

ConstView one_row(const std::vector<float>& values) {
  return {values.data(), 1, std::ssize(values)};
}

/// `exact` takes one row of x, and its number.
OperationProblem along_rows(
    const std::string& name, std::uint32_t crc, const std::vector<float>& x,
    const std::function<Reals(Floats, std::int64_t)>& exact,
    const std::function<void(const Runtime&, const ConstView&, const View&)>& solve) {
  const std::int64_t cols = std::ssize(x) / row_count;
  std::vector<double> f64;
  for (std::int64_t i = 0; i < row_count; ++i) {
    const Reals row = exact(Floats(x).subspan(i * cols, cols), i);
    f64.insert(f64.end(), row.begin(), row.end());
  }
  return {name, crc, row_count, f64, [=](const Runtime& runtime, const View& y) {
            solve(runtime, {x.data(), row_count, cols}, y);
          }};
}

OperationProblem softmax_problem(const char* name, std::uint32_t crc) {
  return along_rows(
      name, crc, x_of(64),
      [](Floats x, std::int64_t) {
        return bench::exact_softmax({x.begin(), x.end()});
      },
      [](const Runtime& runtime, const ConstView& x, const View& y) { runtime.softmax(x, y); });
}

OperationProblem sum_problem(const char* name, std::uint32_t crc, bool weighted) {
  const std::vector<float> weight = random_floats(2, row_length);
  return along_rows(
      name, crc, x_of(1),
      [&](Floats x, std::int64_t) {
        return Reals{weighted ? bench::exact_dot(x, weight)
                              : std::accumulate(x.begin(), x.end(), 0.0)};
      },
      [=](const Runtime& runtime, const ConstView& x, const View& y) {
        runtime.row_sums(x, y, weighted ? std::optional(one_row(weight)) : std::nullopt);
      });
}

OperationProblem norm_problem(const char* name, std::uint32_t crc, bool centred) {
  static constexpr float eps = 1e-5F;
  const std::vector<float> weight = random_floats(2, row_length);
  const std::vector<float> bias = random_floats(3, centred ? row_length : 0);
  return along_rows(
      name, crc, x_of(1),
      [&](Floats x, std::int64_t) { return bench::exact_norm(x, weight, bias, eps); },
      [=](const Runtime& runtime, const ConstView& x, const View& y) {
        if (centred) {
          runtime.layer_norm(x, y, {one_row(weight), one_row(bias), eps});
        } else {
          runtime.rms_norm(x, y, {.weight = one_row(weight), .eps = eps});
        }
      });
}

OperationProblem rope_problem(const char* name, std::uint32_t crc, const RopeOptions& rope) {
  static constexpr std::array<std::int64_t, row_count> positions = {1, 10, 100, 1000, 10000};
  return along_rows(
      name, crc, x_of(1, 128),
      [&](Floats x, std::int64_t i) { return bench::exact_rope(x, positions[i], rope); },
      [=](const Runtime& runtime, const ConstView& x, const View& y) {
        runtime.rope(x, {positions.data(), 1, row_count}, y, rope);
      });
}

/// 1, 2, 3 and so on.
ConstView rope_factors() {
  static const std::vector<float> factors = [] {
    std::vector<float> values(64);
    std::iota(values.begin(), values.end(), 1.0F);
    return values;
  }();
  return one_row(factors);
}

/// The name is a function's, perhaps after "gated_".
OperationProblem function_problem(const std::string& name, std::uint32_t crc) {
  const bool gated = name.starts_with("gated_");
  const Function function = parse_function(gated ? name.substr(name.find('_') + 1) : name);
  std::vector<float> input =
      x_of(function == Function::sin || function == Function::cos ? 1024 : 16);
  if (function == Function::log || function == Function::pow) {
    for (float& value : input) value = std::abs(value);
  }
  const std::vector<float> other = scaled_floats(2, row_length, 4);
  return along_rows(
      name, crc, input,
      [&](Floats x, std::int64_t) {
        Reals y(x.size());
        for (std::size_t i = 0; i < y.size(); ++i) {
          y[i] = bench::exact_function(function, x[i], other[i]) * (gated ? other[i] : 1);
        }
        return y;
      },
      [=](const Runtime& runtime, const ConstView& x, const View& y) {
        ElementwiseOptions operands;
        if (gated) operands.gate = one_row(other);
        if (function == Function::pow) operands.exponent = one_row(other);
        runtime.elementwise(function, x, y, operands);
      });
}

/// Its output is the blocks' values.
OperationProblem quantize_problem(const char* name, std::uint32_t crc, Format format) {
  return along_rows(
      name, crc, x_of(1, 1024), [](Floats x, std::int64_t) { return Reals(x.begin(), x.end()); },
      [=](const Runtime& runtime, const ConstView& x, const View& y) {
        const auto stride = static_cast<std::int64_t>(row_bytes(format, x.cols));
        std::vector<std::byte> bytes(x.rows * stride);
        runtime.quantize(x, {bytes.data(), format, x.rows, x.cols, stride});
        runtime.dequantize(runtime.borrow(Blocks{bytes, format, x.rows, x.cols}), y);
      });
}

}  // namespace

std::vector<OperationProblem> row_problems() {
  return {
      softmax_problem("softmax", 0x3374e28e),
      norm_problem("rms_norm", 0x4b221e4c, /*centred=*/false),
      norm_problem("layer_norm", 0x0f2de84c, /*centred=*/true),
      sum_problem("row_sums", 0xcfdeb899, /*weighted=*/false),
      sum_problem("row_sums_factor", 0x057635f3, /*weighted=*/true),
      rope_problem("rope_halves", 0x577f0a60, {}),
      rope_problem("rope_neighbours", 0x8939abe6, {.pairing = Pairing::neighbours}),
      rope_problem("rope_factors", 0x8d133cea,
                   {.scale = 0.5F, .amplitude = 1.5F, .factors = rope_factors()}),
      rope_problem("rope_yarn", 0xa2d80c2e, {.dims = 96, .scale = 0.25F, .yarn = Yarn{4096}}),
      function_problem("relu", 0x0cc6d1fc),
      function_problem("gelu", 0x63122938),
      function_problem("gelu_tanh", 0xf99b3d18),
      function_problem("silu", 0x9f141c4f),
      function_problem("gated_silu", 0xbcc0aab1),
      function_problem("exp", 0x134ccc0a),
      function_problem("log", 0xbe7eeeea),
      function_problem("tanh", 0x30a0b305),
      function_problem("sigmoid", 0xeef4aa37),
      function_problem("sin", 0x5a89816d),
      function_problem("cos", 0xa8012921),
      function_problem("pow", 0x2d9ffdb2),
      quantize_problem("quantize_q8_0", 0x861c223c, Format::q8_0),
      quantize_problem("quantize_q4_0", 0x181d4a71, Format::q4_0),
  };
}

}  // namespace samebit::cli
