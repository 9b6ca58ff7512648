#include "bench/model.hpp"

#include <set>
#include <stdexcept>
#include <tuple>

#include "difference.hpp"
#include "measure/random.hpp"
#include "memory.hpp"
#include "samebit/io.hpp"
#include "text.hpp"

namespace samebit::cli {
namespace {

using bench::Buffer;

constexpr std::int64_t probe_rows = 16;

/// Vectors, such as biases, are left out without a note.
bool holds_weights(BenchRunner& runner, const io::TensorInfo& tensor) {
  if (tensor.shape.size() < 2) return false;
  std::string problem;
  if (!tensor.readable || (!tensor.format && tensor.type != "f64")) {
    problem = "its type is " + tensor.type;
  } else if (tensor.shape.size() > 3 || tensor.nbytes == 0) {
    problem = "its shape is " + shape_text(tensor.shape);
  }
  if (!problem.empty()) runner.note("left out '" + tensor.name + "': " + problem);
  return problem.empty();
}

class ModelRunner {
 public:
  ModelRunner(BenchRunner& runner, const BenchChoices& choices)
      : runner_(runner), runtime_(runner.runtime()), choices_(choices) {}

  void run(ModelMatrix& matrix, const Blocks& stored) {
    const std::int64_t n = matrix.n;
    const std::int64_t k = matrix.k;
    require_memory("'" + matrix.name + "'", 16.0 * n * k);
    runner_.show(matrix.name);
    const Buffer values(n * k * sizeof(float));
    const View floats(values.as<float>(), n, k);
    runtime_.dequantize(runtime_.borrow(stored), floats);
    const std::vector<float> reference = probe(runtime_.pack(floats));

    for (const Format format : or_default(choices_.formats, every_format())) {
      if (!runner_.fits(format, k)) continue;
      std::optional<Weights> weights;
      if (format == stored.format) {
        weights = runtime_.pack(stored);
      } else if (can_pack_floats(format)) {
        weights = convert(matrix.name, floats, format);
      }
      FormatCost cost{format, runtime_.packed_size(format, n, k), std::nullopt};
      if (weights) cost.error = relative_difference<float>(probe(*weights), reference);
      matrix.costs.push_back(cost);
      if (timed_.emplace(format, n, k).second) {
        time({bench::Operation::linear, format, k, n}, weights);
      }
    }
  }

 private:
  // One matrix that cannot be quantized should not end the report on the others.
  std::optional<Weights> convert(const std::string& what, const ConstView& floats, Format format) {
    try {
      return runtime_.pack(floats, format);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::invalid_argument) throw;
      runner_.note("'" + what + "' cannot be " + std::string(name(format)) + ": " + error.what());
      return std::nullopt;
    }
  }

  [[nodiscard]] std::vector<float> probe(const Weights& weights) const {
    const Buffer x = bench::random_floats(probe_rows * weights.k(), 1);
    std::vector<float> y(probe_rows * weights.n());
    runtime_.linear({x.as<const float>(), probe_rows, weights.k()}, weights,
                    {y.data(), probe_rows, weights.n()});
    return y;
  }

  // Random blocks stand in for a format that the matrix cannot be had in.
  void time(const bench::Work& work, const std::optional<Weights>& weights) {
    const Entry entry{placed(runner_, work, choices_.from_memory),
                      weights ? Buffer(work.bytes()) : bench::random_b(runtime_, work)};
    if (weights) runtime_.read_rows(*weights, 0, entry.b.bytes());
    runner_.time("model", {&entry, 1}, or_default(choices_.tokens, {1, 64}));
  }

  BenchRunner& runner_;
  const Runtime& runtime_;
  const BenchChoices& choices_;
  std::set<std::tuple<Format, std::int64_t, std::int64_t>> timed_;
};

}  // namespace

std::vector<ModelMatrix> run_model(BenchRunner& runner, const std::string& path,
                                   const BenchChoices& choices) {
  const io::File file(path);
  std::vector<io::TensorInfo> tensors;
  std::int64_t total = 0;
  for (const io::TensorInfo& tensor : file.tensors()) {
    if (!holds_weights(runner, tensor)) continue;
    tensors.push_back(tensor);
    total += tensor.slices;
  }
  if (total == 0) {
    throw std::runtime_error(path + " holds no matrix of weights; `samebit info FILE` lists it");
  }

  ModelRunner model(runner, choices);
  std::vector<ModelMatrix> matrices;
  for (const io::TensorInfo& tensor : tensors) {
    for (std::int64_t slice = 0; slice < tensor.slices; ++slice) {
      runner.advance(std::ssize(matrices), total);
      std::string label = tensor.name.empty() ? path : tensor.name;
      if (tensor.shape.size() == 3) label += shape_text({&slice, 1});
      matrices.push_back(
          {label, tensor.type, tensor.rows, tensor.cols, tensor.nbytes / tensor.slices});
      model.run(matrices.back(), file.blocks(tensor.name, slice).blocks);
    }
  }
  return matrices;
}

}  // namespace samebit::cli
