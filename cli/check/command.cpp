#include "check/command.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <stdexcept>

#include "check/lanes.hpp"
#include "check/operations.hpp"
#include "check/report.hpp"
#include "difference.hpp"
#include "memory.hpp"
#include "progress.hpp"
#include "samebit/error.hpp"

namespace samebit::cli {
namespace {

/// The formats that the options pick and that can hold rows of their k.
std::vector<Format> pick_formats(const CheckOptions& options, std::vector<Remark>& skipped) {
  std::vector<Format> wanted(options.formats.size());
  std::transform(options.formats.begin(), options.formats.end(), wanted.begin(), parse_format);
  if (wanted.empty() && options.operations.empty())
    wanted.assign(formats().begin(), formats().end());

  std::vector<Format> picked;
  for (const Format format : wanted) {
    try {
      if (options.sizes.k % format_info(format).k_multiple != 0) {
        throw Error(ErrorCode::invalid_argument,
                    std::string(name(format)) + " needs k to be a multiple of " +
                        std::to_string(format_info(format).k_multiple));
      }
      row_bytes(format, options.sizes.k);
      picked.push_back(format);
    } catch (const Error& error) {
      if (!options.formats.empty()) throw;
      skipped.push_back({std::string(name(format)), error.what()});
    }
  }
  return picked;
}

/// A matrix rounded to a float format, in memory of its own.
struct Rounded {
  Rounded(const Runtime& runtime, const ConstView& from, DType dtype)
      : bytes(from.rows * from.cols * size_of(dtype)),
        view(bytes.data(), dtype, from.rows, from.cols, from.cols) {
    runtime.cast(from, view);
  }

  std::vector<std::byte> bytes;
  View view;
};

class Checker {
 public:
  Checker(CheckReport& report, std::vector<Runtime> runtimes, std::int64_t format_count)
      : report_(report),
        sizes_(report.sizes),
        runtimes_(std::move(runtimes)),
        format_count_(format_count),
        a_(random_floats(1, sizes_.m * sizes_.k)),
        b_(random_floats(2, sizes_.k * sizes_.n)) {}

  void check(Format format) {
    const ConstView a(a_.data(), sizes_.m, sizes_.k);
    const ConstView b(b_.data(), sizes_.k, sizes_.n);
    if (const std::optional<DType> dtype = format_info(format).dtype) {
      const Rounded left(portable(), a, *dtype);
      const Rounded right(portable(), b, *dtype);
      compare(format, "matmul", plain_f64(), [&](const Runtime& runtime, const View& d) {
        runtime.matmul(left.view, right.view, d);
      });
      compare(format, "linear", plain_f64(), [&](const Runtime& runtime, const View& d) {
        runtime.linear(left.view, runtime.pack(right.view.t()), d);
      });
    } else if (format_info(format).checks_floats) {
      compare(format, "linear", plain_f64(), [&](const Runtime& runtime, const View& d) {
        runtime.linear(a, runtime.pack(b.t(), format), d);
      });
    } else {
      const std::vector<std::byte> bytes = random_blocks(format, sizes_);
      const Blocks blocks{bytes, format, sizes_.n, sizes_.k};
      std::vector<float> values(b_.size());
      portable().dequantize(portable().pack(blocks), View(values.data(), sizes_.k, sizes_.n).t());
      compare(format, "linear", times_f64(values), [&](const Runtime& runtime, const View& d) {
        runtime.linear(a, runtime.pack(blocks), d);
      });
    }
    ++formats_done_;
  }

 private:
  [[nodiscard]] const Runtime& portable() const { return runtimes_.front(); }

  std::vector<double> times_f64(const std::vector<float>& b) {
    constexpr std::int64_t step = 8;
    std::vector<double> d(sizes_.m * sizes_.n);
    for (std::int64_t row = 0; row < sizes_.m; row += step) {
      progress_.update("multiplying in f64", formats_done_, format_count_);
      multiply_f64(a_, b, sizes_, row, std::min(row + step, sizes_.m), d);
    }
    return d;
  }

  const std::vector<double>& plain_f64() {
    if (plain_f64_.empty()) plain_f64_ = times_f64(b_);
    return plain_f64_;
  }

  template <class Multiply>
  void compare(Format format, std::string_view call, const std::vector<double>& f64,
               Multiply multiply) {
    std::vector<float> portable_output;
    std::map<std::string_view, std::vector<float>> first_on_gpu;
    for (const Runtime& runtime : runtimes_) {
      const std::string lane(runtime.lane());
      progress_.update(std::string(name(format)) + " on " + lane, formats_done_, format_count_);
      // An output that a lane leaves unwritten must not pass.
      std::vector<float> output(f64.size(), std::numeric_limits<float>::quiet_NaN());
      multiply(runtime, View(output.data(), sizes_.m, sizes_.n));
      if (portable_output.empty()) portable_output = output;

      const bool gpu = runtime.kind() != DeviceKind::cpu;
      CheckRow& row = report_.rows.emplace_back(CheckRow{
          format, call, lane, std::string(runtime.device()), !gpu || runtime.math() == Math::exact,
          score(output, {portable_output, f64, pinned_crc(format, sizes_)})});
      if (!gpu) continue;
      const auto [first, is_first] = first_on_gpu.try_emplace(runtime.device(), output);
      if (!is_first) row.differing_between_lanes = count_differing(output, first->second);
    }
  }

  CheckReport& report_;
  Sizes sizes_;
  std::vector<Runtime> runtimes_;
  std::int64_t format_count_;
  std::int64_t formats_done_ = 0;
  Progress progress_;
  std::vector<float> a_;
  std::vector<float> b_;
  std::vector<double> plain_f64_;
};

}  // namespace

int run_check(const CheckOptions& options) {
  const auto [m, n, k] = options.sizes;
  const std::string problem = "a check of m, n, k = " + shape_text(std::array{m, n, k});
  if (std::min({m, n, k}) < 1) throw std::runtime_error(problem + " needs each to be 1 or more");
  // Bytes for each element of A, B and the output, over all their copies.
  require_memory(problem, 8.0 * m * k + 16.0 * k * n + 24.0 * m * n);

  CheckReport report{options.sizes};
  const std::vector<Format> picked = pick_formats(options, report.skipped);
  std::vector<OperationProblem> problems;
  if (options.formats.empty() || !options.operations.empty()) {
    problems = pick_problems(options.operations);
  }
  const std::vector<Runtime> runtimes = open_lanes(options.common, report);
  {
    Checker checker(report, runtimes, std::ssize(picked));
    for (const Format format : picked) checker.check(format);
  }
  check_operations(problems, runtimes, report);
  return print_report(report, options.common.json);
}

}  // namespace samebit::cli
