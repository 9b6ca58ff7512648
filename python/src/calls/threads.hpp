// Whose threads a call runs on.
#pragma once

#include <memory>
#include <optional>

#include "arrays/array.hpp"
#include "samebit/runtime.hpp"

namespace samebit::python {

/// samebit.Runtime.
struct Engine {
  /// `stream` keeps the caller's stream alive.
  explicit Engine(const RuntimeOptions& options, std::shared_ptr<const void> stream = {});

  std::shared_ptr<const void> stream_owner;  ///< First, so that it outlives the runtime.
  Runtime runtime;
  /// Whether the caller or the environment chose the number of threads.
  bool chosen_threads;
  /// Whether it came from engine_on(), and so stands for its device rather than for its stream.
  bool implicit = false;
  std::uint64_t id;  ///< Copies share it.
};

/// The engine that a `runtime` argument names: the default one if it is null.
const Engine& engine_or_default(const Engine* given);

/// A samebit.Runtime with `engine`'s device, threads and math, of which the process has only one.
nb::handle shared_like(const Engine& engine);

/// The most threads that a call through `engine` may use now.
int threads_of(const Engine& engine);
/// Limits every runtime, as threadpoolctl asks. 0 is no limit.
void limit_threads(int count);
int thread_limit();

/// The threads of one call. For a PyTorch tensor they are PyTorch's OpenMP threads: those spin
/// between its operators, so a second pool would have to take the cores from them at every layer.
class Team final : public Executor {
 public:
  /// Needs the GIL.
  Team(const Engine& engine, const Array& array);

  /// What to call: the engine's runtime, or its twin with a pool of the right size.
  [[nodiscard]] const Runtime& runtime() const { return *runtime_; }
  [[nodiscard]] CallOptions options() {
    return {.executor = workers_ > 0 ? this : nullptr, .output_name = "out"};
  }

  [[nodiscard]] int max_workers() const override { return workers_; }
  void run(std::int64_t tasks, TaskBody body) override;

 private:
  const Runtime* runtime_;
  int torch_threads_ = 0;
  int workers_ = 0;  ///< 0 if the runtime's pool does the work.
};

/// Call it once, when the module is imported.
void watch_forks();

}  // namespace samebit::python
