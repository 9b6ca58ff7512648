#pragma once

#include <atomic>
#include <cstdint>

#include "platform/cpu_count.hpp"
#include "platform/threads.hpp"
#include "samebit/executor.hpp"

namespace samebit::cpu {

/// The library's own threads. Each starts when a step first has work for it, and again in the child
/// of a fork. The caller works too, and works alone while another caller has the threads.
class Pool final : public Executor {
 public:
  explicit Pool(int threads) : threads_(threads) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() override;

  [[nodiscard]] int max_workers() const override { return threads_; }
  void run(std::int64_t tasks, TaskBody body) override;

 private:
  class Team;

  /// This process's team, or null if there is no memory for one.
  Team* team();

  int threads_;
  unsigned born_ = platform::fork_count();
  platform::Affinity affinity_;  ///< Taken now, since the first caller may be pinned to one CPU.
  std::atomic<Team*> team_ = nullptr;
};

}  // namespace samebit::cpu
