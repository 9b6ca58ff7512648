#include "team.hpp"

#include <thread>

#include "ggml-impl.h"

namespace samebit::ggml {
namespace {

template <class Ready>
void spin_until(const Ready& ready) {
  for (unsigned spins = 1; !ready(); ++spins) {
    if (spins % 1024 == 0) std::this_thread::yield();  // There may be more threads than CPUs.
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
  }
}

bool is_empty(std::uint64_t range) { return (range & UINT32_MAX) >= range >> 32; }

}  // namespace

const Runtime& runtime() {
  // Never destroyed, since a program may free its model while it exits.
  static const Runtime* const instance = new Runtime;
  return *instance;
}

Executor& this_thread() {
  struct Alone final : Executor {
    [[nodiscard]] int max_workers() const override { return 1; }
    void run(std::int64_t tasks, TaskBody body) override {
      for (std::int64_t task = 0; task < tasks; ++task) body(task, 0);
    }
  };
  static Alone alone;
  return alone;
}

void Team::run(std::int64_t tasks, TaskBody body) {
  body_ = body;
  unfinished_.store(tasks, std::memory_order_relaxed);
  const auto start = [&](int i) -> std::uint64_t { return (tasks * i + threads_ - 1) / threads_; };
  for (int i = threads_ - 1; i >= 0; --i)
    shares_[i].range.store(start(i + 1) << 32 | start(i), std::memory_order_release);
  work(0, threads_);
  spin_until([&] { return unfinished_.load(std::memory_order_acquire) == 0; });
}

bool Team::has_tasks(int thread) const {
  return !is_empty(shares_[thread].range.load(std::memory_order_relaxed));
}

void Team::work(int thread, int threads) {
  for (int i = 0; i < threads; ++i) {
    const int owner = (thread + i) % threads;
    std::int64_t finished = 0;
    for (; has_tasks(owner); ++finished) {
      const std::uint64_t range = shares_[owner].range.fetch_add(1, std::memory_order_acquire);
      if (is_empty(range)) break;
      body_(static_cast<std::int64_t>(range & UINT32_MAX), thread);
    }
    if (finished > 0 && unfinished_.fetch_sub(finished, std::memory_order_release) == finished)
      return;
  }
}

Job::Job(Team& team, std::function<void()> work) : team_(team), work_(std::move(work)) {
  const auto join = [](ggml_tensor* /*node*/, int thread, int threads, void* job) {
    static_cast<Job*>(job)->join(thread, threads);
  };
  const ggml_custom_op_params parameters = {join, GGML_N_TASKS_MAX, this};
  ggml_set_op_params(&node_, &parameters, sizeof parameters);
  node_.op = GGML_OP_CUSTOM;
  node_.flags = GGML_TENSOR_FLAG_COMPUTE;
  std::ranges::fill(node_.ne, 1);
}

ggml_tensor* Job::start() {
  done_.store(false, std::memory_order_relaxed);
  return &node_;
}

void Job::join(int thread, int threads) {
  if (thread == 0) {
    team_.threads_ = threads;
    work_();
    return done_.store(true, std::memory_order_release);
  }
  spin_until([&] {
    if (team_.has_tasks(thread)) team_.work(thread, threads);
    return done_.load(std::memory_order_acquire);
  });
}

}  // namespace samebit::ggml
