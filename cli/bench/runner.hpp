// The measuring that every suite of `bench` shares.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "measure/ceilings.hpp"
#include "measure/layer_work.hpp"
#include "measure/work.hpp"
#include "progress.hpp"

namespace samebit::cli {

struct CeilingRow {
  int threads;
  double flops;  ///< A second.
  double bytes;  ///< A second.
  int streams;
};

/// The same product as a GPU's, on the CPU.
struct OnCpu {
  double seconds;
  std::int64_t differing;  ///< Outputs whose bits are not the GPU's.
  double difference;       ///< The GPU's relative difference.
};

struct TimingRow {
  std::string suite;
  bench::Work work;
  std::int64_t m;
  int threads;
  double seconds;
  double error;  ///< See bench::relative_error.
  /// Shares of the CPU's ceilings, which a GPU's rows lack. The second needs weights from memory.
  std::optional<double> of_fma = std::nullopt;
  std::optional<double> of_read = std::nullopt;
  std::optional<OnCpu> cpu = std::nullopt;  ///< For a GPU's rows, whose `threads` are these.
  bool wanted = true;                       ///< See Runtime::wants.
};

struct LayerRow {
  bench::LayerWork work;
  int threads;
  double seconds;
  double error;
  std::optional<double> of_fma = std::nullopt;   ///< Only for attention.
  std::optional<double> of_read = std::nullopt;  ///< Not for attention over keys in cache.
};

/// Work with its right operand, in stored form.
struct Entry {
  bench::Work work;
  bench::Buffer b;
};

struct BenchResults {
  std::vector<CeilingRow> ceilings;
  std::vector<TimingRow> rows;
  std::vector<LayerRow> layers;
  std::vector<std::string> notes;  ///< What was left out, and why.
};

class BenchRunner {
 public:
  /// `runtimes` has one CPU lane at one or more thread counts. A `gpu` is timed beside each.
  BenchRunner(std::vector<Runtime> runtimes, std::optional<Runtime> gpu, int reps);

  /// For work that is not timed.
  [[nodiscard]] const Runtime& runtime() const { return runtimes_.back(); }
  /// The GPU, or else the CPU.
  [[nodiscard]] const Runtime& timed() const { return gpu_ ? *gpu_ : runtime(); }
  [[nodiscard]] bool on_gpu() const { return gpu_.has_value(); }
  [[nodiscard]] std::string_view instructions() const { return ceilings_.instructions(); }
  [[nodiscard]] const BenchResults& results() const { return results_; }

  /// Says that `done` of `total` steps are over.
  void advance(std::int64_t done, std::int64_t total);
  void show(const std::string& activity) { progress_.update(activity, done_, total_); }

  /// Records `text`, once.
  void note(const std::string& text);

  /// Whether `format` can hold rows of `k`. If not, notes why.
  bool fits(Format format, std::int64_t k);

  /// Adds a row for each thread count, token count and entry. The entries are interleaved with the
  /// ceilings, or on a GPU with the CPU.
  void time(const std::string& suite, std::span<const Entry> entries,
            std::span<const std::int64_t> tokens);

  /// Adds a row for each thread count, interleaved with the ceilings. Not for a GPU.
  void time(const bench::LayerWork& work);

  /// Measures the CPU's ceilings alone, and leaves the terminal ready for the report.
  void finish();

 private:
  void time(const std::string& suite, const Runtime& runtime, std::span<const Entry> entries,
            std::span<const bench::Loaded> loaded, std::int64_t m);
  void time_gpu(const std::string& suite, const Runtime& cpu, const Entry& entry,
                std::span<const std::int64_t> tokens);

  std::vector<Runtime> runtimes_;
  std::optional<Runtime> gpu_;
  int reps_;
  bench::Ceilings ceilings_;
  BenchResults results_;
  Progress progress_;
  std::int64_t done_ = 0;
  std::int64_t total_ = 1;
};

/// `work`, from memory if that is asked for and its weights are large enough to rotate.
bench::Work placed(BenchRunner& runner, bench::Work work, bool from_memory);

}  // namespace samebit::cli
