#include "bench/command.hpp"

#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include "bench/report.hpp"
#include "text.hpp"

namespace samebit::cli {
namespace {

void require_positive(const std::string& option, std::int64_t value) {
  if (value >= 1) return;
  throw std::runtime_error(option + " must be 1 or more, not " + std::to_string(value));
}

template <class T>
std::vector<T> without_repeats(const std::vector<T>& list) {
  std::vector<T> kept;
  for (const T& item : list) {
    if (std::find(kept.begin(), kept.end(), item) == kept.end()) kept.push_back(item);
  }
  return kept;
}

std::string suite_of(const BenchOptions& options) {
  const bool shaped = options.k || options.n;
  if (options.model) {
    if (options.suite.empty() && !shaped) return "model";
    throw std::runtime_error("--model brings its own shapes, so it takes no suite, -k or -n");
  }
  if (!shaped && options.suite != "shape") return options.suite.empty() ? "summary" : options.suite;
  if (!options.suite.empty() && options.suite != "shape") {
    throw std::runtime_error("-k and -n belong to the suite 'shape', not '" + options.suite + "'");
  }
  if (!options.k || !options.n) throw std::runtime_error("a shape needs both -k and -n");
  return "shape";
}

BenchChoices choices_of(const BenchOptions& options) {
  std::vector<Format> chosen;
  for (const std::string& text : options.formats) {
    const std::vector<Format> named =
        text == "all" ? every_format() : std::vector{parse_format(text)};
    chosen.insert(chosen.end(), named.begin(), named.end());
  }
  BenchChoices choices{without_repeats(chosen), without_repeats(options.tokens),
                       options.from_memory,     options.k.value_or(1),
                       options.n.value_or(1),   options.keys};
  for (const std::int64_t tokens : choices.tokens) require_positive("--tokens", tokens);
  for (const std::int64_t keys : choices.keys) require_positive("--keys", keys);
  require_positive("-k", choices.k);
  require_positive("-n", choices.n);
  return choices;
}

/// The CPU's, which are timed alone or beside a GPU.
std::vector<Runtime> open_runtimes(const BenchOptions& options, const std::string& suite,
                                   bool beside_gpu) {
  RuntimeOptions settings = beside_gpu ? RuntimeOptions() : runtime_options(options.common);
  settings.device = "cpu";
  std::vector<int> counts = options.threads;
  if (counts.empty()) {
    const int all = Runtime(settings).threads();
    if (suite == "summary" && !beside_gpu) counts = {1};
    for (int count = 1; suite == "ceilings" && count < all; count *= 2) counts.push_back(count);
    counts.push_back(all);
  }
  std::vector<Runtime> runtimes;
  for (const int count : without_repeats(counts)) {
    require_positive("--threads", count);
    settings.threads = count;
    runtimes.emplace_back(settings);
  }
  return runtimes;
}

}  // namespace

int run_bench(const BenchOptions& options) {
  const std::string suite = suite_of(options);
  const BenchChoices choices = choices_of(options);
  const int reps = options.reps.value_or(suite == "summary" ? 3 : 5);
  require_positive("--reps", reps);
  if (!options.keys.empty() && suite != "attention") {
    throw std::runtime_error("--keys belongs to the suite 'attention', not '" + suite + "'");
  }

  std::optional<Runtime> gpu = Runtime(runtime_options(options.common));
  if (gpu->kind() == DeviceKind::cpu) gpu.reset();
  if (gpu && suite == "ceilings") {
    throw std::runtime_error("the ceilings are the CPU's; on a GPU, try the suite 'tokens'");
  }
  if (gpu && (suite == "attention" || suite == "rows")) {
    throw std::runtime_error("the suite '" + suite + "' times only the CPU");
  }
  BenchRunner runner(open_runtimes(options, suite, gpu.has_value()), gpu, reps);
  const BenchResults& results = runner.results();
  std::vector<ModelMatrix> matrices;
  if (options.model) {
    matrices = run_model(runner, *options.model, choices);
  } else {
    run_suite(runner, suite, choices);
  }
  if (results.rows.empty() && results.layers.empty()) {
    throw std::runtime_error("nothing to time: " + results.notes.back());
  }
  runner.finish();

  if (options.common.json) {
    std::vector<Json::Field> fields = timing_fields(runner);
    fields.insert(fields.begin(), {{"suite", suite}, {"reps", reps}});
    if (options.model) {
      for (const Json::Field& field : model_fields(matrices, results.rows)) fields.push_back(field);
    }
    Json::object(fields).print();
    return 0;
  }
  if (gpu) {
    print_beside_cpu(runner);
  } else {
    print_ceilings(runner);
    print_timings(results.rows);
    print_layers(results.layers);
  }
  if (options.model) print_model(matrices, results.rows);
  if (gpu) print_counters(*gpu);
  std::fflush(stdout);
  for (const std::string& text : results.notes) note(text);
  return 0;
}

}  // namespace samebit::cli
