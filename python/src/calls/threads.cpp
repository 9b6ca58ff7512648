#include "calls/threads.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string>
#include <tuple>

#include "arrays/frameworks.hpp"

namespace samebit::python {
namespace {

/// What `#pragma omp parallel` compiles to with GCC. LLVM's and Intel's runtimes offer it too.
using Parallel = void (*)(void (*member)(void*), void* context, unsigned threads, unsigned flags);

constexpr int kMostWorkers = 1024;

// The GIL guards these.
int most_threads = kMostWorkers;
Parallel parallel = nullptr;
bool searched = false;
/// A fork leaves OpenMP waiting for threads that are gone, while the library's own pool recovers.
bool forked = false;

/// Looks among the libraries that PyTorch has loaded, so this is its runtime and never a second.
void find_openmp(nb::handle torch) {
  const nb::object os = nb::module_::import_("os");
  const auto path = nb::cast<nb::bytes>(os.attr("fsencode")(torch.attr("_C").attr("__file__")));
  if (void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
    parallel = reinterpret_cast<Parallel>(dlsym(library, "GOMP_parallel"));
  }
  searched = true;
}

/// Whether this process came from a fork with no exec since. Only Linux needs to know: elsewhere
/// PyTorch has LLVM's OpenMP, which starts its threads again.
bool born_of_fork() {
#ifdef __linux__
  constexpr unsigned long kForkedWithoutExec = 0x40;  // The kernel's PF_FORKNOEXEC.
  std::string line;
  std::getline(std::ifstream("/proc/self/stat"), line, '\0');
  // The flags are the seventh field after the program's name, which may itself hold anything.
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  for (int skipped = 0; skipped < 6; ++skipped) fields >> line;
  unsigned long flags = 0;
  return !(fields >> flags) || (flags & kForkedWithoutExec) != 0;
#else
  return false;
#endif
}

/// Never destroyed, since a daemon thread may be using it when the process exits.
const Runtime& with_threads(const Runtime& runtime, int threads) {
  static auto& open = *new std::map<std::pair<std::string, int>, Runtime>;
  const std::string lane(runtime.lane());
  const RuntimeOptions options = {.lane = lane, .threads = threads};
  return open.try_emplace({lane, threads}, options).first->second;
}

struct Step {
  std::int64_t tasks;
  TaskBody body;
  int workers;
  std::atomic<int> joined = 0;
  alignas(64) std::atomic<std::int64_t> next = 0;
};

void take_tasks(void* context) {
  Step& step = *static_cast<Step*>(context);
  const int worker = step.joined.fetch_add(1, std::memory_order_relaxed);
  if (worker >= step.workers) return;
  for (std::int64_t task = 0;
       (task = step.next.fetch_add(1, std::memory_order_relaxed)) < step.tasks;) {
    step.body(task, worker);
  }
}

}  // namespace

void watch_forks() {
  forked = born_of_fork();
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

Engine::Engine(const RuntimeOptions& options, std::shared_ptr<const void> stream)
    : stream_owner(std::move(stream)), runtime(options) {
  static std::atomic<std::uint64_t> opened = 0;
  id = opened++;
  // The runtime has already refused a variable that is not a number.
  const char* variable = std::getenv("SAMEBIT_NUM_THREADS");
  chosen_threads = options.threads > 0 || (variable && std::strtol(variable, nullptr, 10) > 0);
}

const Engine& engine_or_default(const Engine* given) {
  if (given) return *given;
  // Never destroyed, since a daemon thread may be using it when the process exits.
  static const Engine* standard = new Engine(RuntimeOptions{});
  return *standard;
}

nb::handle shared_like(const Engine& engine) {
  static auto& open = *new std::map<std::tuple<std::string, int, Math>, nb::object>;
  // A GPU's runtime must close while its driver is still there.
  if (open.empty())
    nb::module_::import_("atexit").attr("register")(nb::cpp_function([] { open.clear(); }));
  const RuntimeOptions options = {.device = std::string(engine.runtime.device()),
                                  .threads = engine.chosen_threads ? engine.runtime.threads() : 0,
                                  .math = engine.runtime.math()};
  nb::object& shared = open[{options.device, options.threads, options.math}];
  if (!shared) {
    const bool standard = engine.runtime.kind() == DeviceKind::cpu && options.threads == 0 &&
                          options.math == Math::exact;
    shared = nb::cast(standard ? Engine(engine_or_default(nullptr))
                               : without_gil([&] { return Engine(options); }));
  }
  return shared;
}

int threads_of(const Engine& engine) { return std::min(engine.runtime.threads(), most_threads); }

void limit_threads(int count) {
  most_threads = count < 1 ? kMostWorkers : std::min(count, kMostWorkers);
}

int thread_limit() { return most_threads == kMostWorkers ? 0 : most_threads; }

Team::Team(const Engine& engine, const Array& array) : runtime_(&engine.runtime) {
  if (array.kind == Kind::torch) {
    const Torch& torch = *loaded_torch();
    if (!searched) find_openmp(torch.module);
    torch_threads_ = nb::cast<int>(torch.get_num_threads());
  } else if (most_threads == kMostWorkers) {
    return;
  }
  // The runtime's default is no guide to PyTorch: torch.set_num_threads overrides OMP_NUM_THREADS,
  // and with OMP_PROC_BIND the runtime sees only this thread's one CPU.
  const bool follows_torch = array.kind == Kind::torch && !engine.chosen_threads;
  const int wanted = follows_torch ? std::min(torch_threads_, most_threads) : threads_of(engine);
  if (wanted == 1 || (wanted <= torch_threads_ && parallel && !forked)) {
    workers_ = wanted;
  } else if (runtime_->kind() != DeviceKind::cpu) {
    workers_ = wanted < runtime_->threads() ? 1 : 0;  // A GPU's threads only pack weights.
  } else if (wanted != runtime_->threads()) {
    runtime_ = &with_threads(*runtime_, wanted);
  }
}

void Team::run(std::int64_t tasks, TaskBody body) {
  Step step{tasks, body, workers_};
  if (tasks == 1 || workers_ == 1) return take_tasks(&step);
  // Always the whole team: OpenMP would end the threads that a smaller one leaves out.
  parallel(take_tasks, &step, torch_threads_, 0);
}

}  // namespace samebit::python
