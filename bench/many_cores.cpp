// Simulates how well calls share out on many cores. docs/benchmarks.md has the method.
// Usage: many_cores [TEXT], which runs only the calls with that in their name.
#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <samebit/samebit.hpp>
#include <string>
#include <utility>
#include <vector>

#include "measure/random.hpp"
#include "measure/timing.hpp"

namespace samebit::bench {
namespace {

using Index = std::int64_t;

constexpr int kRounds = 9;

/// States many workers, and times each of their tasks on this thread.
class Simulator : public Executor {
 public:
  explicit Simulator(int workers) : workers_(workers) {}

  [[nodiscard]] int max_workers() const override { return workers_; }

  void run(Index tasks, TaskBody body) override {
    double start = now();  // One reading between tasks, or the clock's own time would seem serial.
    for (Index task = 0; task < tasks; ++task) {
      body(task, 0);  // One worker's scratch stays in the caches, as each real one's would.
      const double end = now();
      round_.push_back(end - std::exchange(start, end));
    }
    steps_.push_back(tasks);
  }

  /// Keeps the least time that each task, and all the rest of the call, has taken.
  void sample(const std::function<void(const CallOptions&)>& call) {
    round_.clear(), steps_.clear();
    const double start = now();
    call({.executor = this});
    double serial = now() - start;
    tasks_.resize(round_.size(), 1e9);
    for (std::size_t i = 0; i < round_.size(); ++i)
      serial -= round_[i], tasks_[i] = std::min(tasks_[i], round_[i]);
    serial_ = std::min(serial_, serial);
  }

  [[nodiscard]] std::size_t steps() const { return steps_.size(); }

  [[nodiscard]] double serial() const { return serial_; }

  /// The share of an even split of `alone` seconds, if `slow` of the workers run at a third of the
  /// speed. Each task goes to the worker that is free first.
  [[nodiscard]] double efficiency(double alone, int slow) const {
    double seconds = serial_;
    auto task = tasks_.begin();
    for (const Index count : steps_) {
      std::vector<double> free_at(workers_);
      for (Index i = 0; i < count; ++i) {
        const auto worker = std::ranges::min_element(free_at);
        *worker += *task++ * (free_at.end() - worker <= slow ? 3 : 1);
      }
      seconds += std::ranges::max(free_at);
    }
    return alone / (workers_ - slow * 2.0 / 3) / seconds;
  }

 private:
  int workers_;
  std::vector<double> round_;
  std::vector<double> tasks_;
  std::vector<Index> steps_;
  double serial_ = 1e9;
};

std::string for_tokens(Index tokens) {
  return ", " + std::to_string(tokens) + (tokens == 1 ? " token" : " tokens");
}

class Calls {
 public:
  explicit Calls(std::string wanted) : wanted_(std::move(wanted)) {}

  /// With several `experts`, each token takes eight of them.
  void product(Format format, Index tokens, Index k, Index n, Index experts = 1) {
    const std::string title =
        std::string(name(format)) + " [" + std::to_string(n) + ", " + std::to_string(k) + "]" +
        (experts > 1 ? ", 8 of " + std::to_string(experts) + " experts" : "") + for_tokens(tokens);
    if (title.find(wanted_) == std::string::npos) return;
    const Buffer blocks = random_rows(runtime_, format, n, k, 1);
    const Buffer x = random_floats(tokens * k, 2);
    const Index each = experts > 1 ? 8 : 1;
    const Buffer y(each * tokens * n * sizeof(float));
    std::vector<std::vector<Index>> rows(experts);
    for (Index i = 0; i < tokens * each; ++i)
      rows[(i / each * (i / each) + i % each * 13) % experts].push_back(i / each);
    std::vector<Weights> weights;
    weights.reserve(experts);
    std::vector<Projection> projections;
    auto* out = y.as<float>();
    for (const std::vector<Index>& own : rows) {
      if (own.empty()) continue;
      weights.push_back(runtime_.pack(Blocks{blocks.bytes(), format, n, k}));
      projections.push_back({weights.back(), {out, std::ssize(own), n}});
      if (experts > 1) projections.back().x_rows = own;
      out += std::ssize(own) * n;
    }
    print(title, [&](const CallOptions& how) {
      runtime_.linear({x.as<float>(), tokens, k}, projections, how);
    });
  }

  /// 32 heads of depth 128, over an f16 cache of 8 heads.
  void attention(Index tokens, Index keys) {
    const std::string title =
        "attention over " + std::to_string(keys) + " keys" + for_tokens(tokens);
    if (title.find(wanted_) == std::string::npos) return;
    const Buffer q = random_floats(32 * tokens * 128, 1);
    const Buffer y(q.size());
    const Buffer cache = random_rows(runtime_, Format::f16, 16 * keys, 128, 2);
    const auto heads = [&](const Buffer& floats) {
      return View(floats.as<float>(), tokens, 128)
          .batched({8, 4 * tokens * 128}, {4, tokens * 128});
    };
    const auto half = [&](Index which) {
      return ConstView(cache.data() + which * cache.size() / 2, DType::f16, keys, 128, 128)
          .batched({8, keys * 128}, {1, 0});
    };
    print(title, [&](const CallOptions& how) {
      runtime_.attention(heads(q), half(0), half(1), heads(y), {.causal = true}, how);
    });
  }

 private:
  void print(const std::string& title, const std::function<void(const CallOptions&)>& call) {
    std::array simulators = {Simulator(6), Simulator(16), Simulator(48), Simulator(96)};
    double alone = 1e9;
    for (int round = 0; round < kRounds; ++round) {
      for (Simulator& simulator : simulators) simulator.sample(call);
      const double start = now();
      call({});
      alone = std::min(alone, now() - start);
    }
    std::printf("| %s | %.0f | %zu |", title.c_str(), alone * 1e6, simulators[1].steps());
    for (const Simulator& simulator : simulators)
      std::printf(" %.2f |", simulator.efficiency(alone, 0));
    std::printf(" %.2f | %.1f |\n", simulators[1].efficiency(alone, 8),
                simulators[1].serial() * 1e6);
  }

  std::string wanted_;
  Runtime runtime_{{.threads = 1}};
};

}  // namespace
}  // namespace samebit::bench

int main(int argc, char** argv) try {
  using samebit::Format;
  std::puts(
      "Simulated shares of an even split\n\n"
      "| Call | On one core, µs | Steps | 6 workers | 16 | 48 | 96 | 16, half of them slow | "
      "Serial, µs |\n"
      "|---|---|---|---|---|---|---|---|---|");
  samebit::bench::Calls calls(argc > 1 ? argv[1] : "");
  for (const int tokens : {1, 8, 512}) {
    calls.product(Format::q4_0, tokens, 4096, 4096);
    calls.product(Format::q4_0, tokens, 4096, 14336);
    calls.product(Format::q4_0, tokens, 14336, 4096);
    calls.product(Format::bf16, tokens, 2048, 2048);
    calls.product(Format::q4_0, tokens, 2048, 768, 128);
    calls.attention(tokens, 1024);
    calls.attention(tokens, 8192);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
