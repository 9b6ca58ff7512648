// Running the library's tasks on ggml's own threads.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>

#include "ggml.h"
#include "samebit/runtime.hpp"

namespace samebit::ggml {

/// The plug-in's one runtime, which starts no thread of its own. The first call may throw.
const Runtime& runtime();

/// An executor for calls from inside a task.
Executor& this_thread();

/// The threads that compute a graph, while they are in one of its Jobs.
class Team final : public Executor {
 public:
  [[nodiscard]] int max_workers() const override { return threads_; }
  void run(std::int64_t tasks, TaskBody body) override;

 private:
  friend class Job;

  /// The consecutive tasks that one thread starts with, so that it streams through its weights.
  /// The next is in the low half and the end in the high half, so even a late claim is a sound one.
  struct alignas(64) Share {
    std::atomic<std::uint64_t> range = 0;
  };

  [[nodiscard]] bool has_tasks(int thread) const;
  void work(int thread, int threads);

  std::array<Share, GGML_MAX_N_THREADS> shares_;
  alignas(64) TaskBody body_ = {};
  int threads_ = 1;
  alignas(64) std::atomic<std::int64_t> unfinished_ = 0;
};

/// A node for ggml's CPU back end. Its first thread calls `work`, and the others serve the team
/// until that returns. No step waits for a thread that has taken no task, as a barrier would.
class Job {
 public:
  /// `work` must not throw.
  Job(Team& team, std::function<void()> work);

  /// Call it before each time that the node is computed.
  ggml_tensor* start();

 private:
  void join(int thread, int threads);

  ggml_tensor node_ = {};
  Team& team_;
  std::function<void()> work_;
  alignas(64) std::atomic<bool> done_ = false;
};

}  // namespace samebit::ggml
