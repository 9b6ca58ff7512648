#pragma once

#include <algorithm>
#include <atomic>

#include "core/fail.hpp"
#include "core/sizes.hpp"
#include "cpu/lane.hpp"
#include "cpu/threads/scratch.hpp"
#include "cpu/tuning.hpp"
#include "platform/float_mode.hpp"
#include "samebit/executor.hpp"

namespace samebit::cpu {

/// What one call runs on.
struct Context {
  const Lane& lane;
  const Tuning& tuning;
  ScratchStore& scratch;
  Executor& executor;
  int most_workers;  ///< The executor's.
  int workers = most_workers;

  /// Borrows `size_for(*this)` bytes. If memory is short, it takes fewer workers, who need less.
  template <class Size>
  ScratchStore::Lease lease(const Size& size_for) {
    for (; workers > 1; workers /= 2) {
      if (ScratchStore::Lease lease = scratch.try_lease(size_for(*this))) return lease;
    }
    return scratch.lease(size_for(*this));
  }

  /// How many tasks to cut work into that would take one core about `nanoseconds`.
  /// Several for each worker make up for one that starts late or runs slowly.
  [[nodiscard]] Index tasks_for(double nanoseconds) const {
    if (workers == 1 || nanoseconds < tuning.shared_work) return 1;
    const auto tasks =
        static_cast<Index>(std::min(nanoseconds / tuning.shared_work + 1, 16.0 * workers));
    return tasks < workers ? tasks : tasks / workers * workers;
  }

  /// One parallel step: `body(task, worker)` for each task, in the standard float mode.
  /// Unless `shared`, the calling thread runs them all as worker 0.
  template <class Body>
  void run(Index tasks, bool shared, const Body& body) const {
    struct Step {
      const Body& body;
      Index tasks;
      int workers;
      std::atomic<bool> misused = false;

      [[gnu::noinline]] void work(Index task, int worker) const { body(task, worker); }
    } step{body, tasks, workers};

    const auto guarded = [](void* context, Index task, int worker) {
      Step& self = *static_cast<Step*>(context);
      if (task < 0 || task >= self.tasks || worker < 0 || worker >= self.workers) {
        self.misused = true;
        return;
      }
      const platform::StandardFloatMode mode;
      self.work(task, worker);
    };

    if (!shared || tasks <= 1 || workers == 1) {
      for (Index task = 0; task < tasks; ++task) guarded(&step, task, 0);
      return;
    }
    if (workers < most_workers) return run_on_fewer(tasks, {guarded, &step});
    executor.run(tasks, {guarded, &step});
    if (step.misused) {
      refuse("the executor passed a task outside [0, ", tasks, ") or a worker outside [0, ",
             workers, ")");
    }
  }

  /// Calls `body(i, worker)` for each i below `count`, which together take about `nanoseconds`.
  template <class Body>
  void for_each(Index count, double nanoseconds, const Body& body) const {
    const Index tasks = std::min(count, tasks_for(nanoseconds));
    run(tasks, true, [&](Index task, int worker) {
      const Index end = share(count, tasks, task + 1);
      for (Index i = share(count, tasks, task); i < end; ++i) body(i, worker);
    });
  }

 private:
  /// The executor gets one task for each of our workers, which takes the real ones in turn.
  void run_on_fewer(Index tasks, TaskBody body) const {
    Context all = *this;
    all.workers = most_workers;
    all.run(std::min<Index>(tasks, workers), true, TakeInTurn{tasks, body});
  }

  struct TakeInTurn {
    Index tasks;
    TaskBody body;
    mutable std::atomic<Index> next = 0;

    void operator()(Index worker, int /*executors_worker*/) const {
      for (Index task = 0; (task = next++) < tasks;) body(task, static_cast<int>(worker));
    }
  };
};

}  // namespace samebit::cpu
