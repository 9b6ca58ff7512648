#include "cpu/threads/pool.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <new>
#include <vector>

namespace samebit::cpu {
namespace {

/// Long enough to bridge an engine's work between two products, since waking costs about as much.
constexpr std::chrono::microseconds kSpinTime{100};

/// Whether `ready` came true within the spin time.
template <class Ready>
bool spin_until(const Ready& ready) {
  using Clock = std::chrono::steady_clock;
  if (ready()) return true;
  for (const auto end = Clock::now() + kSpinTime; Clock::now() < end;) {
    for (int i = 0; i < 16; ++i) {
      if (ready()) return true;
      platform::pause();
    }
  }
  return false;
}

}  // namespace

/// Lets threads wait for a condition on atomics: spinning at first, and then asleep.
class Signal {
 public:
  template <class Ready>
  void wait(const Ready& ready) {
    if (spin_until(ready)) return;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    changed_.wait(lock, ready);
    --sleepers_;
  }

  /// Call it after making the condition true.
  void notify() {
    if (sleepers_ == 0) return;
    { const std::lock_guard lock(mutex_); }  // A sleeper that has counted itself is now waiting.
    changed_.notify_all();
  }

 private:
  std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
};

class Pool::Team {
 public:
  Team(int threads, const platform::Affinity& affinity) : most_(threads - 1), affinity_(affinity) {}

  ~Team() {
    stopping_ = true;
    work_.notify();
    helpers_.clear();
  }

  /// False in the child of a fork, where the helpers are gone and their locks may be held.
  [[nodiscard]] bool alive() const { return born_ == platform::fork_count(); }

  /// Returns false, having run nothing, if another caller has the team.
  bool try_run(std::int64_t tasks, TaskBody body) {
    if (taken_.exchange(true, std::memory_order_acquire)) return false;
    grow(tasks);
    body_ = body;
    tasks_ = tasks;
    next_.store(0, std::memory_order_relaxed);
    state_ += kStep + kOpen;
    work_.notify();
    take_tasks(0);
    // Only helpers that have joined are waited for, so one that wakes late delays nothing.
    state_ -= kOpen;
    done_.wait([this] { return state_ % kOpen == 0; });
    taken_.store(false, std::memory_order_release);
    return true;
  }

 private:
  // The state holds the step's number, whether helpers may still join it, and how many are in it.
  static constexpr std::uint64_t kOpen = 1 << 16;
  static constexpr std::uint64_t kStep = 2 * kOpen;

  /// Starts helpers until there is one for each of `tasks` but the caller's.
  void grow(std::int64_t tasks) {
    try {
      while (std::ssize(helpers_) < std::min(most_, tasks - 1)) {
        const auto worker = static_cast<int>(helpers_.size()) + 1;
        helpers_.reserve(most_);
        auto helper = platform::Thread::start([this, worker] { help(worker); });
        if (!helper) throw std::bad_alloc();
        helpers_.push_back(std::move(helper));
      }
    } catch (const std::bad_alloc&) {
      most_ = 0;  // The system allows no more threads. Fewer give the same result.
    }
  }

  void help(int worker) {
    affinity_.apply();
    for (std::uint64_t seen = 0;;) {
      work_.wait([&] { return state_ / kStep != seen || stopping_; });
      if (stopping_) return;
      std::uint64_t state = state_;
      while ((state & kOpen) && !state_.compare_exchange_weak(state, state + 1)) {
      }
      seen = state / kStep;
      if (!(state & kOpen)) continue;
      take_tasks(worker);
      if (--state_ % kStep == 0) done_.notify();
    }
  }

  void take_tasks(int worker) {
    for (std::int64_t task = 0; (task = next_.fetch_add(1, std::memory_order_relaxed)) < tasks_;) {
      body_(task, worker);
    }
  }

  alignas(64) std::atomic<std::uint64_t> state_ = 0;
  TaskBody body_ = {};
  std::int64_t tasks_ = 0;
  std::atomic<bool> stopping_ = false;
  alignas(64) std::atomic<std::int64_t> next_ = 0;
  std::atomic<bool> taken_ = false;
  unsigned born_ = platform::fork_count();
  std::int64_t most_;
  platform::Affinity affinity_;
  Signal work_;
  Signal done_;
  std::vector<std::unique_ptr<platform::Thread>> helpers_;
};

Pool::~Pool() {
  const Team* team = team_;
  if (team && team->alive()) delete team;
}

Pool::Team* Pool::team() {
  Team* current = team_;
  if (current && current->alive()) return current;
  // A parent's team cannot be joined or unlocked here, so it is abandoned. The child may have
  // been given CPUs of its own.
  Team* fresh = new (std::nothrow)
      Team(threads_, platform::fork_count() == born_ ? affinity_ : platform::Affinity());
  if (!fresh || team_.compare_exchange_strong(current, fresh)) return fresh;
  delete fresh;
  return current;
}

void Pool::run(std::int64_t tasks, TaskBody body) {
  Team* helpers = team();
  if (helpers && helpers->try_run(tasks, body)) return;
  for (std::int64_t task = 0; task < tasks; ++task) body(task, 0);
}

}  // namespace samebit::cpu
