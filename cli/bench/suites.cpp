#include "bench/suites.hpp"

#include <array>
#include <stdexcept>

#include "bench/transformer.hpp"
#include "memory.hpp"
#include "text.hpp"

namespace samebit::cli {
namespace {

using bench::Operation;
using bench::Work;
using Counts = std::vector<std::int64_t>;

/// Work that is timed together, at each token count.
struct Group {
  std::string suite;
  std::vector<Work> works;
  Counts tokens;
};

class Planner {
 public:
  Planner(BenchRunner& runner, const BenchChoices& choices) : runner_(runner), choices_(choices) {}

  std::vector<Group> plan(const std::string& suite) {
    if (suite == "summary") {
      sweep("ceilings", {Format::bf16, Format::q4_0}, {1, 4, 32});
      layer(1024, 3072, {60}, {Format::f32, Format::bf16, Format::i8, Format::q8_0, Format::q4_0});
    } else if (suite == "ceilings") {
      sweep(suite, {Format::f32, Format::bf16, Format::q8_0, Format::q4_0}, {1, 4, 32});
    } else if (suite == "layers") {
      layer(1024, 3072, {60, 960}, every_format());
      layer(1024, 1024, {60}, every_format());
      layer(1024, 5248, {60, 960}, every_format());
      layer(2624, 1024, {60, 960}, every_format());
    } else if (suite == "tokens") {
      sweep(suite, every_format(), {1, 2, 3, 4, 8, 16, 32, 64, 128, 256, 512});
    } else if (suite == "squares") {
      cubes(suite, {64, 128, 256, 512, 1024, 2048, 4096}, 1);
    } else if (suite == "batches") {
      cubes(suite, {8}, 1);
      cubes(suite, {8, 16, 32, 64}, 1000);
    } else if (suite == "shape") {
      own_shape();
    } else if (suite != "attention" && suite != "rows") {
      throw std::runtime_error(
          "there is no suite '" + suite + "'; the choices are summary, " +
          "ceilings, layers, tokens, squares, batches, attention, rows and shape");
    }
    return groups_;
  }

 private:
  // One format at a time, since each fills a whole rotation.
  void sweep(const std::string& suite, const std::vector<Format>& formats, const Counts& tokens) {
    for (const Format format : or_default(choices_.formats, formats)) {
      const Work work{Operation::linear, format, 2560, 10240, /*from_memory=*/true};
      groups_.push_back({suite, {work}, or_default(choices_.tokens, tokens)});
    }
  }

  void layer(std::int64_t k, std::int64_t n, const Counts& tokens,
             const std::vector<Format>& formats) {
    groups_.push_back({"layers", {}, or_default(choices_.tokens, tokens)});
    for (const Format format : or_default(choices_.formats, formats)) {
      if (runner_.fits(format, k)) add({Operation::linear, format, k, n});
    }
  }

  void cubes(const std::string& suite, const Counts& sizes, std::int64_t batch) {
    for (const std::int64_t size : or_default(choices_.tokens, sizes)) {
      require_memory("a size of " + std::to_string(size), 12.0 * batch * size * size);
      groups_.push_back({suite, {}, {size}});
      for (const Format format : or_default(choices_.formats, {Format::f32})) {
        if (format_info(format).dtype) {
          add({Operation::matmul, format, size, size, false, false, false, batch});
        } else {
          runner_.note("left out " + std::string(name(format)) + ": " + suite +
                       " times matmul, which takes f32, f16 and bf16");
        }
      }
    }
  }

  void own_shape() {
    const std::int64_t k = choices_.k;
    const std::int64_t n = choices_.n;
    require_memory("a weight matrix of " + shape_text(std::array{n, k}), 8.0 * n * k);
    for (const Format format : or_default(choices_.formats, every_format())) {
      if (!runner_.fits(format, k)) continue;
      groups_.push_back({"shape", {}, or_default(choices_.tokens, {1, 4, 32, 256})});
      add({Operation::linear, format, k, n});
      if (format_info(format).dtype) add({Operation::matmul, format, k, n});
    }
  }

  void add(const Work& work) {
    groups_.back().works.push_back(placed(runner_, work, choices_.from_memory));
  }

  BenchRunner& runner_;
  const BenchChoices& choices_;
  std::vector<Group> groups_;
};

}  // namespace

void run_suite(BenchRunner& runner, const std::string& suite, const BenchChoices& choices) {
  const std::vector<Group> groups = Planner(runner, choices).plan(suite);
  const std::vector<bench::LayerWork> layers = plan_layers(runner, suite, choices);
  const std::int64_t steps = std::ssize(groups) + std::ssize(layers);
  std::int64_t done = 0;
  for (const Group& group : groups) {
    runner.advance(done++, steps);
    std::vector<Entry> entries;
    entries.reserve(group.works.size());
    for (const Work& work : group.works) {
      entries.push_back({work, bench::random_b(runner.runtime(), work)});
    }
    runner.time(group.suite, entries, group.tokens);
  }
  for (const bench::LayerWork& work : layers) {
    runner.advance(done++, steps);
    runner.time(work);
  }
}

}  // namespace samebit::cli
