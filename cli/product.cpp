#include "product.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <vector>

#include "json.hpp"
#include "operand.hpp"
#include "progress.hpp"
#include "text.hpp"

namespace samebit::cli {
namespace {

using Shape = std::vector<std::int64_t>;

[[noreturn]] void mismatch(const Operand& left, const Operand& right, const std::string& rule) {
  throw std::runtime_error(fmt::format("{} is {} and {} is {}, but {}", left.text,
                                       shape_text(left.shape), right.text, shape_text(right.shape),
                                       rule));
}

Operand open_factor(const std::string& text) {
  Operand operand = open_operand(text);
  if (operand.shape.empty())
    throw std::runtime_error(text + " is a scalar, not a vector or matrix");
  return operand;
}

void note_conversion(const Operand& operand) {
  if (!operand.info.format)
    note(operand.text + ": converted from " + operand.info.type + " to f32");
}

/// The batch that both operands' batches stretch to, matched from their last axes.
Shape common_batch(const Operand& a, const Operand& b) {
  Shape longer = a.batch();
  Shape shorter = b.batch();
  if (longer.size() < shorter.size()) longer.swap(shorter);
  auto size = longer.end() - std::ssize(shorter);
  for (const std::int64_t other : shorter) {
    if (*size == 1) *size = other;
    if (other != 1 && other != *size) mismatch(a, b, "their leading axes must be equal or 1");
    ++size;
  }
  return longer;
}

/// The slice of an operand with the batch `own` that serves slice `index` of the common batch.
std::int64_t serving_slice(const Shape& own, const Shape& common, std::int64_t index) {
  std::int64_t slice = 0;
  std::int64_t stride = 1;
  auto common_size = common.rbegin();
  for (auto size = own.rbegin(); size != own.rend(); ++size, ++common_size) {
    slice += index % *common_size % *size * stride;
    stride *= *size;
    index /= *common_size;
  }
  return slice;
}

/// As in NumPy, a vector's axis of 1 is left out of the result.
Shape result_shape(Shape batch, const Operand& left, const Operand& right, std::int64_t n) {
  if (left.shape.size() > 1) batch.push_back(left.info.rows);
  if (right.shape.size() > 1) batch.push_back(n);
  return batch;
}

/// The rows of a result that one call computes. Its bits do not depend on how rows are divided.
struct Slab {
  std::int64_t slice;
  std::int64_t first_row;
  std::int64_t rows;

  /// These rows of `view`. A single row serves them all.
  template <class Void>
  [[nodiscard]] BasicView<Void> of(BasicView<Void> view) const {
    using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
    if (view.rows == 1) return view;
    view.data = static_cast<Byte*>(view.data) + first_row * view.row_stride * size_of(view.dtype);
    view.rows = rows;
    return view;
  }
};

/// Calls `multiply(slab, output)` for the whole result, showing progress. Returns the seconds
/// taken.
template <class Multiply>
double compute(Result& result, std::int64_t k, Multiply multiply) {
  // Guesses: enough work in a call for full speed, and little enough for progress to move.
  constexpr std::int64_t least_rows = 512;
  constexpr double slab_products = 4e9;

  const auto start = std::chrono::steady_clock::now();
  Progress progress;
  for (std::int64_t slice = 0; slice < result.slices(); ++slice) {
    const View d = result.slice(slice);
    const auto step = std::max<std::int64_t>(least_rows, slab_products / d.cols / (k + 1));
    for (std::int64_t row = 0; row < d.rows; row += step) {
      progress.update("multiplying", slice * d.rows + row, result.slices() * d.rows);
      const Slab slab{slice, row, std::min(step, d.rows - row)};
      multiply(slab, slab.of(d));
    }
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Keeps an operand's current slice, so that one which needs a copy is not copied for every slab.
class SliceCache {
 public:
  explicit SliceCache(const Operand& operand) : operand_(operand) {}

  const ConstView& operator[](std::int64_t slice) {
    if (slice != slice_) matrix_ = operand_.matrix(slice);
    slice_ = slice;
    return matrix_.view;
  }

 private:
  const Operand& operand_;
  std::int64_t slice_ = -1;
  io::Matrix matrix_;
};

/// The memory for converting one slice to f32. What is used from the file's mapping takes none.
double conversion_bytes(const Operand& operand) {
  return operand.info.format ? 0 : 4.0 * operand.info.rows * operand.info.cols;
}

/// The host's memory that pack_weights takes.
double packing_bytes(const Runtime& runtime, const Operand& w, std::optional<Format> format) {
  const auto packed = [&](Format as) -> double {
    if (runtime.kind() != DeviceKind::cpu) return 0;
    return runtime.packed_size(as, w.info.rows, w.info.cols);
  };
  const Format stored = w.info.format.value_or(Format::f32);
  const double bytes = conversion_bytes(w) + packed(format.value_or(stored));
  if (format_info(stored).dtype || !format || format == stored) return bytes;
  return bytes + packed(stored) + 4.0 * w.info.rows * w.info.cols;
}

Weights pack_weights(const Runtime& runtime, const Operand& w, std::optional<Format> format) {
  const std::optional<Format> stored = w.info.format;
  if (!stored || format_info(*stored).dtype) {
    return runtime.pack(w.matrix().view, format);
  }
  Weights weights = runtime.pack(w.file.blocks(w.info.name, w.first_slice).blocks);
  if (!format || format == stored) return weights;

  std::vector<float> values(weights.n() * weights.k());
  const View floats(values.data(), weights.n(), weights.k());
  runtime.dequantize(weights, floats);
  Weights converted = runtime.pack(floats, format);
  note(fmt::format("{}: converted from {} to {}", w.text, name(*stored), name(*format)));
  return converted;
}

Operand open_bias(const std::string& text, const Operand& x, const Operand& w) {
  Operand bias = open_operand(text);
  bias.require_one_matrix();
  if (bias.info.cols != 1 && bias.info.cols != w.info.rows) {
    mismatch(w, bias, fmt::format("the bias needs a column for each of W's {} rows", w.info.rows));
  }
  if (bias.info.rows != 1 && bias.info.rows != x.info.rows) {
    mismatch(x, bias, "the bias needs one row, or as many as X");
  }
  return bias;
}

void report(const CommonOptions& options, const std::string& path, const Result& result,
            const Runtime& runtime, std::optional<Format> format, double seconds) {
  const bool piped = result.goes_to(stdout);
  if (piped && (!options.json || result.goes_to(stderr))) return;
  if (!options.json) {
    print_line(fmt::format("{}: {} {}{} in {:.2f} ms on {}", path, name(result.dtype()),
                           shape_text(result.shape()),
                           format ? fmt::format(" from {} weights", name(*format)) : "",
                           seconds * 1e3, runtime_text(runtime)));
    return;
  }
  Json::object({{"output", path},
                {"dtype", name(result.dtype())},
                {"shape", result.shape()},
                {"format", format ? Json(name(*format)) : Json()},
                {"device", runtime.device()},
                {"lane", runtime.lane()},
                {"threads", runtime.threads()},
                {"math", name(runtime.math())},
                {"seconds", seconds}})
      .print(piped ? stderr : stdout);
}

}  // namespace

int run_matmul(const MatmulOptions& options) {
  const Runtime runtime(runtime_options(options.common));
  const Operand a = open_factor(options.a);
  const Operand b = open_factor(options.b);
  const bool column = b.shape.size() == 1;
  const std::int64_t k = a.info.cols;
  const std::int64_t n = column ? 1 : b.info.cols;
  if ((column ? b.info.cols : b.info.rows) != k) {
    mismatch(a, b,
             std::string("A needs as many columns as B has rows") +
                 (b.info.cols == k ? "; `samebit linear` multiplies by the transpose" : ""));
  }
  const Shape batch = common_batch(a, b);
  Result result(options.output, result_shape(batch, a, b, n), a.info.rows, n,
                conversion_bytes(a) + conversion_bytes(b));

  SliceCache a_slices(a);
  SliceCache b_slices(b);
  const double seconds = compute(result, k, [&](const Slab& slab, const View& d) {
    const ConstView& left = a_slices[serving_slice(a.batch(), batch, slab.slice)];
    const ConstView& right = b_slices[serving_slice(b.batch(), batch, slab.slice)];
    runtime.matmul(slab.of(left), column ? right.t() : right, d);
  });
  result.save();

  note_conversion(a);
  note_conversion(b);
  report(options.common, options.output.path, result, runtime, std::nullopt, seconds);
  return 0;
}

int run_linear(const LinearOptions& options) {
  const Runtime runtime(runtime_options(options.common));
  const Activation activation = parse_activation(options.activation);
  std::optional<Format> format;
  if (options.format) format = parse_format(*options.format);
  const Operand x = open_factor(options.x);
  const Operand w = open_factor(options.w);
  w.require_one_matrix();
  if (x.info.cols != w.info.cols) {
    mismatch(x, w,
             std::string("X needs as many columns as W") +
                 (x.info.cols == w.info.rows ? "; `samebit matmul` takes W as [k, n]" : ""));
  }
  std::optional<Operand> bias;
  if (options.bias) bias = open_bias(*options.bias, x, w);
  const io::Matrix bias_matrix = bias ? bias->matrix() : io::Matrix();
  const std::int64_t n = w.info.rows;
  Result result(options.output, result_shape(x.batch(), x, w, n), x.info.rows, n,
                conversion_bytes(x) + packing_bytes(runtime, w, format));

  const Weights weights = pack_weights(runtime, w, format);
  SliceCache x_slices(x);
  const double seconds = compute(result, weights.k(), [&](const Slab& slab, const View& y) {
    Epilogue epilogue{.activation = activation};
    if (bias) epilogue.bias = slab.of(bias_matrix.view);
    runtime.linear(slab.of(x_slices[slab.slice]), weights, y, epilogue);
  });
  result.save();

  note_conversion(x);
  note_conversion(w);
  if (bias) note_conversion(*bias);
  report(options.common, options.output.path, result, runtime, weights.format(), seconds);
  return 0;
}

}  // namespace samebit::cli
