// The CUDA back end beside cuBLAS, cuBLASLt and the memory's own speed, each against its target.
// Usage: cuda_bench [SIZE], where SIZE, a multiple of 512, scales every shape. The default is 4096.
// It fails if an output is wrong or there is no GPU, but not for a missed target.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "measure/random.hpp"
#include "samebit/samebit.hpp"
#include "vendor.hpp"

namespace samebit::bench {
namespace {

using std::int64_t;
constexpr int kRounds = 15;

/// A random matrix, on the host and on the device.
struct Operand {
  Operand(const Runtime& gpu, DType dtype, int64_t rows, int64_t cols, std::uint64_t seed)
      : bytes(random_rows(Runtime(), format_of(dtype), rows, cols, seed)),
        host(bytes.data(), dtype, rows, cols, cols),
        device(gpu.allocate(dtype, rows, cols)) {
    gpu.write(device, bytes.bytes());
  }

  Buffer bytes;
  ConstView host;
  Tensor device;
};

/// A few rows from all over a matrix. A row's bits do not depend on the others.
template <class AnyView>
AnyView sample(AnyView view) {
  const int64_t count = std::min<int64_t>(view.rows, 8);
  if (count > 1) view.row_stride *= (view.rows - 1) / (count - 1);
  view.rows = count;
  return view;
}

class Bench {
 public:
  explicit Bench(int64_t size) : size_(size), wide_(size * 7 / 2) {}

  /// Whether every output was right.
  bool run() {
    std::printf("%s, medians of %d interleaved rounds\n\n", devices().at(1).description.c_str(),
                kRounds);
    std::printf("%-38s %9s %9s %-7s %-15s %6s %6s\n", "Work (m x n x k)", "samebit", "peer", "", "",
                "ratio", "target");
    exact_f32();
    one_token(Format::f16);
    for (const Format format : formats()) {
      if (format_info(format).arithmetic == Arithmetic::blocks) one_token(format);
    }
    for (const int64_t m : {size_ / 8, size_ / 2}) prompt(m);
    for (const DType dtype : {DType::f32, DType::f16, DType::bf16}) fast(dtype);
    return right_;
  }

 private:
  struct Entrant {
    Call call;
    double amount;  ///< Of the row's unit, in one call.
  };

  void exact_f32() {
    const Operand x(exact_, DType::f32, size_, size_, 1);
    const Operand w(exact_, DType::f32, size_, size_, 2);
    const Tensor ours = output(DType::f32, size_, size_);
    const Tensor theirs = output(DType::f32, size_, size_);
    const double work = teraflop(size_, size_);
    compare(title("exact f32", size_, size_), "TFLOP/s", "cuBLAS f32", 0.85,
            {[&] { exact_.matmul(x.device.view(), w.device.view().t(), ours.view()); }, work},
            {vendor_.sgemm(x.device, w.device, theirs), work});
    const std::vector<float> expected = on_cpu(x.host, w.host);
    check("samebit", ours, expected, 0);
    check("cuBLAS", theirs, expected, 1e-4);
  }

  /// Each call takes the next of several copies of the weights, so that no cache helps.
  void one_token(Format format) {
    const Operand x(exact_, DType::f32, 1, size_, 1);
    const Buffer rows = random_rows(cpu_, format, wide_, size_, 2);
    const Blocks blocks = {rows.bytes(), format, wide_, size_};
    const std::size_t rotation = 32 * size_ * size_;  // 512 MB at the default size.
    std::vector<Weights> copies;
    while (copies.size() * rows.size() < rotation) copies.push_back(exact_.pack(blocks));
    const Tensor y = output(DType::f32, 1, wide_);
    const Operand from(exact_, DType::f32, 4 * size_, size_, 3);
    const Tensor to = output(DType::f32, 4 * size_, size_);
    std::size_t turn = 0;
    compare(title("exact " + std::string(name(format)), 1, wide_), "GB/s", "copy, both ways", 0.8,
            {[&] { exact_.linear(x.device.view(), copies[turn++ % copies.size()], y.view()); },
             static_cast<double>(rows.size()) / 1e9},
            {vendor_.copy(from.device, to), 2 * static_cast<double>(to.nbytes()) / 1e9});
    check("samebit", y, on_cpu(x.host, cpu_.borrow(blocks)), 0);
  }

  void prompt(int64_t m) {
    const Operand x(exact_, DType::f32, m, size_, 1);
    const Operand w(exact_, DType::f32, wide_, size_, 2);
    const Weights weights = exact_.pack(w.host, Format::q4_0);
    const Tensor ours = output(DType::f32, m, wide_);
    const Tensor theirs = output(DType::f32, m, wide_);
    compare(title("exact q4_0", m, wide_), "TFLOP/s", "cuBLAS f32", 3,
            {[&] { exact_.linear(x.device.view(), weights, ours.view()); }, teraflop(m, wide_)},
            {vendor_.sgemm(x.device, w.device, theirs), teraflop(m, wide_)});
    check("samebit", ours, on_cpu(x.host, cpu_.pack(w.host, Format::q4_0)), 0);
    check("cuBLAS", theirs, on_cpu(x.host, w.host), 1e-4);
  }

  void fast(DType dtype) {
    const Runtime runtime(
        {.device = "cuda", .lane = "cublaslt", .math = Math::fast, .stream = vendor_.stream()});
    const Operand x(runtime, dtype, size_, size_, 1);
    const Operand w(runtime, dtype, size_, size_, 2);
    const Tensor ours = output(dtype, size_, size_);
    const Tensor theirs = output(dtype, size_, size_);
    const std::string what = title("fast " + std::string(name(dtype)), size_, size_);
    const Call direct = vendor_.lt_matmul(x.device, w.device, theirs);
    if (!direct) {
      std::printf("%-38s skipped: cuBLASLt has no algorithm for it on this GPU\n", what.c_str());
      return;
    }
    const double work = teraflop(size_, size_);
    compare(what, "TFLOP/s", "cuBLASLt", 0.97,
            {[&] { runtime.matmul(x.device.view(), w.device.view().t(), ours.view()); }, work},
            {direct, work});
    const std::vector<float> expected = on_cpu(x.host, w.host);
    check("samebit", ours, expected, 1e-2);
    check("cuBLASLt", theirs, expected, 1e-2);
  }

  [[nodiscard]] double teraflop(int64_t m, int64_t n) const {
    return 2e-12 * static_cast<double>(m * n * size_);
  }

  [[nodiscard]] std::string title(const std::string& what, int64_t m, int64_t n) const {
    return what + ", " + std::to_string(m) + " x " + std::to_string(n) + " x " +
           std::to_string(size_);
  }

  /// All NaN, since its memory may be that of an earlier, right result.
  [[nodiscard]] Tensor output(DType dtype, int64_t rows, int64_t cols) const {
    Tensor tensor = exact_.allocate(dtype, rows, cols);
    exact_.write(tensor, std::vector(tensor.nbytes(), std::byte{0xFF}));
    return tensor;
  }

  void compare(const std::string& what, const char* unit, const char* peer, double target,
               const Entrant& ours, const Entrant& theirs) const {
    const std::array timers = {vendor_.timer_of(ours.call), vendor_.timer_of(theirs.call)};
    const std::vector<Samples> seconds = interleave(timers, kRounds);
    const double ratio = median_ratio(seconds[1], seconds[0]) * ours.amount / theirs.amount;
    std::printf("%-38s %9.1f %9.1f %-7s %-15s %6.2f %6.2f %s\n", what.c_str(),
                ours.amount / median(seconds[0]), theirs.amount / median(seconds[1]), unit, peer,
                ratio, target, ratio >= target ? "met" : "MISSED");
    std::fflush(stdout);
  }

  /// The sampled rows of `x · wᵀ`.
  [[nodiscard]] std::vector<float> on_cpu(const ConstView& x, const Weights& w) const {
    std::vector<float> y(sample(x).rows * w.n());
    cpu_.linear(sample(x), w, {y.data(), sample(x).rows, w.n()});
    return y;
  }

  [[nodiscard]] std::vector<float> on_cpu(const ConstView& x, const ConstView& w) const {
    return on_cpu(x, cpu_.pack(w));
  }

  /// `tolerance` is a share of the largest value. With 0, the bits must match.
  void check(const char* who, const Tensor& y, const std::vector<float>& expected,
             double tolerance) {
    const View rows = sample(y.view());
    std::vector<float> found(expected.size());
    exact_.cast(rows, {found.data(), rows.rows, rows.cols});
    const double limit = tolerance * std::ranges::max(expected);
    const auto near = [&](float a, float b) { return std::abs(a - b) <= limit; };
    if (tolerance > 0 ? std::ranges::equal(found, expected, near)
                      : std::memcmp(found.data(), expected.data(), 4 * found.size()) == 0) {
      return;
    }
    std::printf("  WRONG: the output of %s differs from the CPU's\n", who);
    right_ = false;
  }

  int64_t size_;
  int64_t wide_;  ///< The outputs of a feed-forward layer.
  Vendor vendor_;
  Runtime cpu_;
  Runtime exact_{{.device = "cuda", .lane = "cuda", .stream = vendor_.stream()}};
  bool right_ = true;
};

}  // namespace
}  // namespace samebit::bench

int main(int argc, char** argv) try {
  const long size = argc == 2 ? std::strtol(argv[1], nullptr, 10) : 4096;
  if (argc > 2 || size < 512 || size > 16384 || size % 512 != 0) {
    std::fputs("Usage: cuda_bench [SIZE], a multiple of 512 up to 16384\n", stderr);
    return 2;
  }
  for (const samebit::LaneInfo& lane : samebit::lanes()) {
    if (lane.name != "cuda" || lane.available) continue;
    std::printf("There is no GPU to time: %s\n", lane.reason.c_str());
    return 1;
  }
  return samebit::bench::Bench(size).run() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "cuda_bench: %s\n", error.what());
  return 1;
}
