// The library's own threads, as guests in someone else's process.
#include "cpu/threads/pool.hpp"

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <atomic>
#include <chrono>
#include <csignal>
#include <ctime>
#include <filesystem>
#include <thread>

#include "core/threads/layer.hpp"

// ThreadSanitizer otherwise stops a child of a threaded process when it starts a thread.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("default")]] const char* __tsan_default_options() {
  return "die_after_fork=0";
}

namespace samebit::test {
namespace {

using namespace std::chrono_literals;

template <class Body>
void run_on(cpu::Pool& pool, std::int64_t tasks, Body body) {
  const auto call = [](void* context, std::int64_t task, int worker) {
    (*static_cast<Body*>(context))(task, worker);
  };
  pool.run(tasks, {call, &body});
}

/// Whether `check()` is true on all of the pool's threads, which must all be at work together.
bool on_every_thread(cpu::Pool& pool, const std::function<bool(int)>& check) {
  std::atomic<int> arrived = 0;
  std::atomic<int> passed = 0;
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  run_on(pool, pool.max_workers(), [&](std::int64_t /*task*/, int worker) {
    ++arrived;
    while (arrived < pool.max_workers() && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(100us);
    passed += arrived == pool.max_workers() && check(worker);
  });
  return passed == pool.max_workers();
}

void on_threads(int count, const std::function<void(int)>& body) {
  std::vector<std::thread> threads(count);
  for (int i = 0; i < count; ++i) threads[i] = std::thread(body, i);
  for (std::thread& thread : threads) thread.join();
}

TEST(Pool, RunsEachTaskOnceWhetherItsThreadsAreAwakeOrAsleep) {
  cpu::Pool pool(4);
  std::array<int, 4> by_worker = {};
  int total = 0;
  for (int step = 0; step < 3000; ++step) {
    if (step % 100 == 0) std::this_thread::sleep_for(step / 10 * 1us);
    std::vector<int> runs(step % 9);
    run_on(pool, std::ssize(runs), [&](std::int64_t task, int worker) {
      ++runs[task];
      ++by_worker.at(worker);
    });
    ASSERT_EQ(runs, std::vector(runs.size(), 1));
    total += step % 9;
  }
  EXPECT_EQ(by_worker[0] + by_worker[1] + by_worker[2] + by_worker[3], total);
}

TEST(Pool, AllItsThreadsWorkAtOnce) {
  cpu::Pool pool(3);
  EXPECT_TRUE(on_every_thread(pool, [](int worker) { return worker < 3; }));
}

TEST(Pool, ServesConcurrentCallers) {
  const Layer layer;
  const Runtime rt({.threads = 3});
  const Stored stored = random_stored(with_header(), 70, 512, 3);
  const Array expected = portable_linear(layer.x, stored);
  on_threads(4, [&](int caller) {
    for (Index m = 1 + caller; m <= layer.x.rows; m += 3) {
      EXPECT_TRUE(layer.works_on(rt));
      const Array y(m, stored.n);
      rt.linear(corner(layer.x, m, stored.k), rt.pack(stored), y);
      EXPECT_TRUE(y.holds(corner(expected, m, stored.n)));
    }
  });
}

TEST(Pool, ThreadsMayPackRangesThatShareAPanel) {
  Layer layer;
  const Runtime rt({.threads = 2});
  const Stored& stored = layer.stored;
  const Buffer bytes(rt.packed_size(stored.format, stored.n, stored.k));
  const PackedMemory memory = {bytes, stored.format, stored.n, stored.k};
  on_threads(10, [&](int i) { rt.pack_rows(memory, 7 * i, stored.rows(7 * i, 7)); });
  layer.weights = rt.borrow(memory);
  EXPECT_TRUE(layer.works_on(rt));
}

TEST(Pool, HandlesMayBeFreedInAnyOrderOnAnyThread) {
  const Layer layer;
  for (int round = 0; round < 10; ++round) {
    std::vector<std::optional<Runtime>> runtimes(3, Runtime({.threads = 2}));
    std::vector<Layer> layers(3, layer);
    for (Layer& one : layers) one.weights = runtimes[0]->pack(layer.stored);
    on_threads(3, [&](int i) {
      EXPECT_TRUE(layers[i].works_on(*runtimes[i]));
      if (i == round % 3) layers[i].weights = {};
      runtimes[i].reset();
      layers[i].weights = {};
    });
  }
}

// Windows has no forks or masks of signals, and its clock() counts idle time too.
#ifndef _WIN32
bool passes_in_a_child(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(check() ? 0 : 1);
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

TEST(Pool, TheCallerWorksTooAndAloneTakesTheHostsSignals) {
  cpu::Pool pool(3);
  const auto caller = std::this_thread::get_id();
  for (const auto pause : {0ms, 20ms}) {
    std::this_thread::sleep_for(pause);
    EXPECT_TRUE(on_every_thread(pool, [&](int worker) {
      sigset_t blocked;
      pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
      const bool calls = std::this_thread::get_id() == caller;
      return calls == (worker == 0) && calls == !sigismember(&blocked, SIGUSR1);
    }));
  }
}

TEST(Pool, UsesAlmostNoCpuTimeWhileIdle) {
  const Runtime rt({.threads = 4});
  EXPECT_TRUE(Layer().works_on(rt));
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(1s);
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 20);
}

TEST(Pool, ParentAndChildBothGoOnAfterAFork) {
  const Layer layer;
  std::optional<Runtime> rt(RuntimeOptions{.threads = 3});
  cpu::Pool pool(3);
  const auto works = [&] {
    return layer.works_on(*rt) && on_every_thread(pool, [](int) { return true; });
  };
  ASSERT_TRUE(works());
  EXPECT_TRUE(passes_in_a_child([&] { return works() && passes_in_a_child(works); }));
  EXPECT_TRUE(passes_in_a_child([&] {
    rt.reset();
    return true;
  }));
  EXPECT_TRUE(works());
}

TEST(Pool, AChildGoesOnAfterAForkInTheMiddleOfAnotherThreadsCall) {
  const Layer layer;
  const Runtime rt({.threads = 2});
  const Array y(layer.expected.rows, layer.expected.cols);
  std::atomic<int> calls = 0;
  std::atomic<bool> done = false;
  std::thread busy([&] {
    for (; !done; ++calls) rt.linear(layer.x, layer.weights, y);
  });
  while (calls == 0) std::this_thread::yield();
  for (int i = 0; i < 10; ++i) EXPECT_TRUE(passes_in_a_child([&] { return layer.works_on(rt); }));
  done = true;
  busy.join();
}
#endif

#ifdef __linux__
TEST(Pool, StartsOnFirstNeedAndStopsWithItsRuntime) {
  const std::filesystem::path tasks = "/proc/self/task";
  const auto threads = [&] {
    return std::distance(std::filesystem::directory_iterator(tasks), {});
  };
  const Layer layer;
  const int helpers = std::min(9, platform::Affinity().count()) - 1;
  std::optional<Runtime> rt(RuntimeOptions{.threads = 9});
  rt->matmul(row_of({1}), row_of({1}), Array(1, 1));
  const auto before = threads();
  EXPECT_TRUE(layer.works_on(*rt));
  EXPECT_EQ(rt->threads(), 9);
  // It starts no more than there are CPUs. A sanitizer may start one of its own.
  const auto during = threads();
  EXPECT_GE(during, before + helpers);
  EXPECT_LE(during, before + helpers + 1);
  rt.reset();
  for (int i = 0; i < 1000 && threads() > during - helpers; ++i) std::this_thread::sleep_for(10ms);
  EXPECT_LE(threads(), during - helpers);
}

TEST(Pool, DoesNotInheritThePinningOfItsFirstCaller) {
  const int cpus = platform::Affinity().count();
  if (cpus < 2) GTEST_SKIP() << "this process has one CPU";
  cpu::Pool pool(2);
  std::thread([&] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_TRUE(on_every_thread(pool, [&](int worker) {
      return platform::Affinity().count() == (worker == 0 ? 1 : cpus);
    }));
  }).join();
}
#endif

}  // namespace
}  // namespace samebit::test
