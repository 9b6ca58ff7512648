// Each CUDA kernel beside its ceiling: cuBLAS, cuBLASLt or the memory's own speed.
// Usage: cuda_bench [SIZE [ROUNDS]], where SIZE, a multiple of 256, scales every shape.
// It fails if an output is wrong or there is no GPU, but not for a missed target.
#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "cuda/table.hpp"
#include "cuda/vendor.hpp"
#include "measure/random.hpp"
#include "samebit/samebit.hpp"

namespace samebit::bench {
namespace {

using std::int64_t;

class Bench : public Table {
 public:
  Bench(int64_t size, int rounds) : Table(rounds), size_(size), wide_(size * 7 / 2) {}

  /// The rows that tell most come first.
  void run() {
    exact_f32(size_, "float_tile_large", 0.85);
    few_tokens(Format::q4_0, 1, "one_quantized", 0.8);
    prompt(size_ / 8, "quantized_tile", 3);
    for (const Format cache : {Format::f16, Format::q8_0}) attention(cache, 1, 0.6);
    host_time();
    for (const DType dtype : {DType::f32, DType::f16, DType::bf16}) fast(dtype);
    for (const int64_t m : {int64_t{16}, int64_t{64}, size_ / 8}) fast_packed(m);
    prompt(size_ / 2, "quantized_tile", 3);
    prompt(32, "quantized_strip", 0);
    exact_f32(size_ * 5 / 32, "float_tile_small", 0);
    few_tokens(Format::f16, 1, "few_floats", 0.8);
    few_tokens(Format::q4_0, 4, "few_quantized", 0);
    attention(Format::f16, size_ / 64, 0);
    along_rows();
    for (const Format format : formats()) {
      if (format != Format::q4_0 && format_info(format).arithmetic != Arithmetic::floats)
        few_tokens(format, 1, "one_quantized", 0.8);
    }
  }

 private:
  void exact_f32(int64_t side, const char* kernel, double target) {
    row(title("exact f32", side, side), [&] {
      const Operand x(exact, DType::f32, side, size_, 1);
      const Operand w(exact, DType::f32, side, size_, 2);
      const Tensor ours = output(DType::f32, side, side);
      const Tensor theirs = output(DType::f32, side, side);
      const double work = teraflop(side, side);
      const Call call = [&] { exact.matmul(x.device.view(), w.device.view().t(), ours.view()); };
      compare("TFLOP/s", target, {kernel, call, work},
              {"cuBLAS f32", sgemm(stream, x.device, w.device, theirs), work});
      const std::vector<float> expected = on_cpu(x.host, cpu.pack(w.host));
      check("samebit", ours, expected);
      check("cuBLAS", theirs, expected, 1e-4);
    });
  }

  /// Each call takes the next of several copies of the weights, so that no cache helps.
  void few_tokens(Format format, int64_t m, const char* kernel, double target) {
    row(title("exact " + std::string(name(format)), m, wide_), [&] {
      const Operand x(exact, DType::f32, m, size_, 1);
      const Buffer rows = random_rows(cpu, format, wide_, size_, 2);
      const Blocks blocks = {rows.bytes(), format, wide_, size_};
      const std::size_t rotation = size_ * size_ * size_ / 128;  // 512 MB at the default size.
      std::vector<Weights> copies;
      while (copies.size() * rows.size() < rotation) copies.push_back(exact.pack(blocks));
      const Tensor y = output(DType::f32, m, wide_);
      std::size_t turn = 0;
      beside_copy(kernel, target, rows.size(),
                  [&] { exact.linear(x.device.view(), copies[turn++ % copies.size()], y.view()); });
      check("samebit", y, on_cpu(x.host, cpu.borrow(blocks)));
    });
  }

  void prompt(int64_t m, const char* kernel, double target) {
    row(title("exact q4_0", m, wide_), [&] {
      const Operand x(exact, DType::f32, m, size_, 1);
      const Operand w(exact, DType::f32, wide_, size_, 2);
      const Weights weights = exact.pack(w.host, Format::q4_0);
      const Tensor ours = output(DType::f32, m, wide_);
      const Tensor theirs = output(DType::f32, m, wide_);
      const double work = teraflop(m, wide_);
      compare("TFLOP/s", target,
              {kernel, [&] { exact.linear(x.device.view(), weights, ours.view()); }, work},
              {"cuBLAS f32", sgemm(stream, x.device, w.device, theirs), work});
      check("samebit", ours, on_cpu(x.host, cpu.pack(w.host, Format::q4_0)));
    });
  }

  using Body = std::function<void(const Runtime& on, const ConstView& x, const View& y)>;

  void fast(DType dtype) {
    row(title("fast " + std::string(name(dtype)), size_, size_), [&] {
      const Operand w(exact, dtype, size_, size_, 2);
      beside_cublaslt(size_, w, "float_tile_large", 0.97,
                      [&](auto& on, auto& x, auto& y) { on.matmul(x, w.device.view().t(), y); });
    });
  }

  void fast_packed(int64_t m) {
    row(title("fast packed bf16", m, wide_), [&] {
      const Operand w(exact, DType::bf16, wide_, size_, 2);
      const Weights weights = exact.pack(w.host);
      beside_cublaslt(m, w, "half_strip_mma", 0,
                      [&](auto& on, auto& x, auto& y) { on.linear(x, weights, y); });
    });
  }

  /// The row names `kernel` unless cuBLASLt takes our call too.
  void beside_cublaslt(int64_t m, const Operand& w, const char* kernel, double target,
                       const Body& multiply) {
    const Runtime runtime({.lane = "cublaslt", .math = Math::fast, .stream = stream.get()});
    const Operand x(runtime, w.host.dtype, m, size_, 1);
    const Tensor ours = output(w.host.dtype, m, w.host.rows);
    const Tensor theirs = output(w.host.dtype, m, w.host.rows);
    const Call direct = lt_matmul(stream, x.device, w.device, theirs);
    if (!direct) {
      std::printf("Skipped: cuBLASLt has no algorithm for %s here\n", name(w.host.dtype).data());
      return;
    }
    const Call call = [&] { multiply(runtime, x.device.view(), ours.view()); };
    call();
    const double work = teraflop(m, w.host.rows);
    if (runtime.counters().vendor_products > 0) kernel = "cuBLASLt";
    compare("TFLOP/s", target, {kernel, call, work}, {"cuBLASLt", direct, work});
    const std::vector<float> expected = on_cpu(x.host, cpu.pack(w.host));
    check("samebit", ours, expected, 1e-2);
    check("cuBLASLt", theirs, expected, 1e-2);
    const Counters counters = runtime.counters();
    std::printf("  cuBLASLt took %lu of samebit's %lu calls\n", counters.vendor_products,
                counters.calls);
  }

  /// Four heads share each of the cache's, which are 128 deep.
  void attention(Format format, int64_t tokens, double target) {
    const int64_t keys = size_ * size_ / 512;
    const int64_t shared = std::max<int64_t>(size_ / 512, 1);
    const auto stride = static_cast<int64_t>(row_bytes(format, 128));
    const auto attend = [&](const Runtime& on, ConstView q, const View& memory, View y) {
      const auto half = [&](int64_t which) -> CacheView {
        const void* first = static_cast<std::byte*>(memory.data) + which * shared * keys * stride;
        const ConstBlockView blocks = {first, format, keys, 128, stride, {}, memory.tensor};
        if (format != Format::f16) return blocks.batched({shared, keys * stride});
        ConstView floats(first, DType::f16, keys, 128, 128);
        floats.tensor = memory.tensor;
        return floats.batched({shared, keys * 128});
      };
      q.rows = y.rows = tokens;
      const Axis heads = {4 * shared, tokens * 128};
      on.attention(q.batched(heads), half(0), half(1), y.batched(heads), {.causal = true});
    };
    const std::string sizes = std::to_string(tokens) + " over " + std::to_string(keys) + " keys";
    row("attention, " + std::string(name(format)) + ", " + sizes, [&] {
      const Operand q(exact, DType::f32, 4 * shared * tokens, 128, 1);
      const Buffer rows = random_rows(cpu, format, 2 * shared * keys, 128, 2);
      const Tensor cache = exact.allocate(rows.size());
      exact.write(cache, rows.bytes());
      const Tensor y = output(DType::f32, q.host.rows, 128);
      beside_copy("attention_*", target, rows.size(),
                  [&] { attend(exact, q.device.view(), cache.view(), y.view()); });
      check_whole(y, [&](const View& to) { attend(cpu, q.host, {rows.as<float>(), 1, 1}, to); });
    });
  }

  void along_rows() {
    std::vector<int64_t> positions(size_);
    std::iota(positions.begin(), positions.end(), 0);
    const IndexView places = {positions.data(), 1, size_};
    const std::pair<const char*, Body> operations[] = {
        {"cast", [](auto& on, auto& x, auto& y) { on.cast(x, y); }},
        {"sum_rows", [](auto& on, auto& x, auto& y) { on.rms_norm(x, y); }},
        {"softmax", [](auto& on, auto& x, auto& y) { on.softmax(x, y); }},
        {"elementwise", [](auto& on, auto& x, auto& y) { on.elementwise(Function::silu, x, y); }},
        {"rope", [&](auto& on, auto& x, auto& y) { on.rope(x, places, y, {.dims = 128}); }}};
    const std::string shape = ", " + std::to_string(size_) + " rows of " + std::to_string(size_);
    for (const auto& operation : operations) {
      row(operation.first + shape, [&] {
        const Operand x(exact, DType::f32, size_, size_, 1);
        const Tensor y = output(DType::f32, size_, size_);
        beside_copy(operation.first, 0, 2 * y.nbytes(),
                    [&] { operation.second(exact, x.device.view(), y.view()); });
        check_whole(y, [&](const View& to) { operation.second(cpu, x.host, to); });
      });
    }
    row("q8_0 and back" + shape, [&] {
      const Operand x(exact, DType::f32, size_, size_, 1);
      const auto stride = static_cast<int64_t>(row_bytes(Format::q8_0, size_));
      const Tensor blocks = exact.allocate(size_ * stride);
      const View memory = blocks.view();
      beside_copy("quantize", 0, x.device.nbytes() + blocks.nbytes(), [&] {
        exact.quantize(x.device.view(),
                       {memory.data, Format::q8_0, size_, size_, stride, {}, memory.tensor});
      });
      std::vector<std::byte> stored(size_ * stride);
      exact.read(blocks, stored);
      const Weights weights = exact.pack(Blocks{stored, Format::q8_0, size_, size_});
      const Tensor y = output(DType::f32, size_, size_);
      beside_copy("dequantize", 0, y.nbytes() + blocks.nbytes(),
                  [&] { exact.dequantize(weights, y.view()); });
      check_whole(y, [&](const View& to) { cpu.dequantize(cpu.pack(x.host, Format::q8_0), to); });
    });
  }

  void host_time() {
    const auto time = [&](const char* what, const std::function<Call(const Call&)>& wrap) {
      row(what, [&] {
        const Operand x(exact, DType::f32, 1, 256, 1);
        const Operand w(exact, DType::f32, 16, 256, 2);
        const Weights weights = exact.pack(w.host, Format::q4_0);
        const Tensor y = output(DType::f32, 1, 16);
        time_host(10, wrap([&] { exact.linear(x.device.view(), weights, y.view()); }));
        check("samebit", y, on_cpu(x.host, cpu.pack(w.host, Format::q4_0)));
      });
    };
    time("the host's time for a call", std::identity());
    time("the same, with a commit, as from Python",
         [this](const Call& call) { return [this, call] { call(), exact.commit(); }; });
    time("the same, replayed from a graph",
         [&](const Call& call) { return stream.replay_of(call); });
  }

  /// The ceiling counts the bytes that a copy reads, and those that it writes.
  void beside_copy(const char* kernel, double target, std::size_t bytes, const Call& call) {
    compare("GB/s", target, {kernel, call, static_cast<double>(bytes) / 1e9},
            {"copy, both ways", stream.copy(from_.device, to_),
             2 * static_cast<double>(to_.nbytes()) / 1e9});
  }

  /// `compute(output)` makes the whole of `y` on the CPU.
  void check_whole(const Tensor& y, const std::function<void(const View&)>& compute) {
    std::vector<float> all(y.rows() * y.cols());
    const View whole(all.data(), y.rows(), y.cols());
    compute(whole);
    std::vector<float> expected(sample(whole).rows * y.cols());
    cpu.cast(sample(whole), {expected.data(), sample(whole).rows, y.cols()});
    check("samebit", y, expected);
  }

  /// The sampled rows of `x · wᵀ`.
  [[nodiscard]] std::vector<float> on_cpu(const ConstView& x, const Weights& w) const {
    std::vector<float> y(sample(x).rows * w.n());
    cpu.linear(sample(x), w, {y.data(), sample(x).rows, w.n()});
    return y;
  }

  [[nodiscard]] double teraflop(int64_t m, int64_t n) const {
    return 2e-12 * static_cast<double>(m * n * size_);
  }

  [[nodiscard]] std::string title(const std::string& what, int64_t m, int64_t n) const {
    return what + ", " + std::to_string(m) + " x " + std::to_string(n) + " x " +
           std::to_string(size_);
  }

  int64_t size_;
  int64_t wide_;  ///< The outputs of a feed-forward layer.
  Operand from_{exact, DType::f32, 4 * size_, size_, 3};
  Tensor to_ = output(DType::f32, 4 * size_, size_);
};

}  // namespace
}  // namespace samebit::bench

int main(int argc, char** argv) try {
  const long size = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 4096;
  const long rounds = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 9;
  if (argc > 3 || size < 256 || size > 8192 || size % 256 != 0 || rounds < 1 || rounds > 99) {
    std::fputs("Usage: cuda_bench [SIZE [ROUNDS]]: a multiple of 256 up to 8192, and 1 to 99\n",
               stderr);
    return 2;
  }
  for (const samebit::LaneInfo& lane : samebit::lanes()) {
    if (lane.name != "cuda" || lane.available) continue;
    std::printf("There is no GPU to time: %s\n", lane.reason.c_str());
    return 1;
  }
  samebit::bench::Bench bench(size, static_cast<int>(rounds));
  bench.run();
  return bench.passed() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "cuda_bench: %s\n", error.what());
  return 1;
}
