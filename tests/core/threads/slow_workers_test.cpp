// A slow core must not hold up a step. Time here is counted in outputs written, and not by a clock.
#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "core/support/lanes.hpp"

namespace samebit::test {
namespace {

/// Gives each task to the worker that is free first. The last half run at a third of the speed.
class HalfSlow : public Executor {
 public:
  HalfSlow(int workers, const Array& output)
      : free_at_(workers), outputs_(static_cast<float*>(output.data), output.rows * output.cols) {
    std::ranges::fill(outputs_, NAN);
  }

  [[nodiscard]] int max_workers() const override { return static_cast<int>(free_at_.size()); }

  void run(Index tasks, TaskBody body) override {
    for (Index task = 0; task < tasks; ++task) {
      const auto worker = static_cast<int>(std::ranges::min_element(free_at_) - free_at_.begin());
      const Index before = written();
      body(task, worker);
      free_at_[worker] += (written() - before) * (2 * worker < max_workers() ? 1 : 3);
    }
    std::ranges::fill(free_at_, std::ranges::max(free_at_));
  }

  /// Of the speed of all workers together. An even split, one task each, would get a half.
  [[nodiscard]] double share() const {
    return static_cast<double>(written()) / static_cast<double>(free_at_[0]) /
           (max_workers() * 2.0 / 3);
  }

 private:
  [[nodiscard]] Index written() const {
    return std::ranges::count_if(outputs_, [](float value) { return !std::isnan(value); });
  }

  std::vector<Index> free_at_;
  std::span<float> outputs_;
};

TEST(SlowWorkers, LeaveMostOfAProductToTheOthers) {
  const Runtime runtime({.threads = 1});
  const Weights weights = runtime.pack(random_stored(Format::q4_0, 4096, 2048, 1));
  for (const int workers : {6, 8}) {
    for (const Index tokens : {1, 8}) {
      const Array y(tokens, weights.n());
      HalfSlow executor(workers, y);
      runtime.linear(random_array(tokens, weights.k(), 2), weights, y, {}, {.executor = &executor});
      EXPECT_GT(executor.share(), 0.75) << tokens << " tokens on " << workers << " workers";
    }
  }
}

TEST(SlowWorkers, LeaveMostOfAPromptsAttentionToTheOthers) {
  const Runtime runtime({.threads = 1});
  const Array cache = random_array(256, 32, 1);
  const Array y(8 * 192, 32);
  HalfSlow executor(6, y);
  const auto heads = [](const View& all) { return corner(all, 192, 32).batched({8, 192 * 32}); };
  runtime.attention(heads(random_array(y.rows, 32, 2)), ConstView(cache), ConstView(cache),
                    heads(y), {}, {.executor = &executor});
  EXPECT_GT(executor.share(), 0.7);
}

}  // namespace
}  // namespace samebit::test
