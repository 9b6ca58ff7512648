// Opening a runtime, and what it says of itself.
#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "api/devices.hpp"
#include "platform/cpu_count.hpp"

namespace samebit {
namespace {

/// Process pools limit each worker with this variable. Its first number is for the outermost level.
/// It is not ours to refuse, so anything else counts as 0, which is no limit.
int openmp_threads() {
  const char* variable = std::getenv("OMP_NUM_THREADS");
  const long count = variable ? std::strtol(variable, nullptr, 10) : 0;
  return static_cast<int>(std::clamp<long>(count, 0, kMostWorkers));
}

int choose_threads(int threads) {
  if (threads < 0 || threads > kMostWorkers) {
    refuse("threads is ", threads, ", but must be from 1 to ", kMostWorkers,
           ", or 0 for the default");
  }
  const char* variable = std::getenv("SAMEBIT_NUM_THREADS");
  const std::string_view text = variable ? variable : "";
  if (threads == 0 && !text.empty()) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), threads);
    if (error != std::errc() || end != text.data() + text.size() || threads < 0 ||
        threads > kMostWorkers) {
      refuse("SAMEBIT_NUM_THREADS is '", text, "', but must be a whole number from 1 to ",
             kMostWorkers);
    }
  }
  if (threads == 0) threads = openmp_threads();
  return std::min(threads > 0 ? threads : platform::default_threads(), kMostWorkers);
}

}  // namespace

Runtime::Runtime() : Runtime(RuntimeOptions{}) {}

Runtime::Runtime(const RuntimeOptions& options)
    : state_(needing_memory("a runtime", [&] {
        name(options.math);  // Refuses a value that is no enumerator.
        const int threads = choose_threads(options.threads);
        const Choice choice = choose(options);
        if (options.stream && !choice.gpu_lane.gpu) refuse("stream is given, but the CPU has none");
        return std::make_shared<detail::RuntimeState>(*choice.host_lane, threads, choice.gpu_lane,
                                                      options);
      })) {}

Runtime::Runtime(detail::RuntimeState& state) : state_(state.shared_from_this()) {}

Runtime Runtime::open(std::string_view device) { return Runtime({.device = std::string(device)}); }

std::string_view Runtime::device() const noexcept { return state_->device_name(); }

std::string_view Runtime::lane() const noexcept {
  const GpuLane& chosen = state_->gpu_lane;
  return chosen.gpu ? chosen.gpu->backend.lanes[chosen.lane].name : state_->lane->name;
}

DeviceKind Runtime::kind() const noexcept {
  return state_->device ? state_->gpu_lane.gpu->backend.kind : DeviceKind::cpu;
}

int Runtime::threads() const {
  const bool pooled = &state_->executor == &state_->pool;
  return pooled ? state_->chosen_threads : state_->executor.max_workers();
}
Math Runtime::math() const noexcept { return state_->math; }
void* Runtime::stream() const noexcept {
  return state_->device ? state_->device->handle() : nullptr;
}
Counters Runtime::counters() const { return state_->stream().counters(); }

bool Runtime::wants(std::int64_t m, std::int64_t n, std::int64_t k) const noexcept {
  if (!state_->device) return true;
  // A submission costs about 0.2 ms, and with few rows the copies take longer than the CPU would.
  // These limits are the ones that other engines use, and have not been measured with our kernels.
  const bool unified = state_->gpu_lane.gpu->device->unified();
  const double work = 2 * static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k);
  return std::min({m, n, k}) >= (unified ? 16 : 32) && work >= (unified ? 3e8 : 1e9);
}

namespace detail {

RuntimeState::RuntimeState(const cpu::Lane& host_lane, int threads, GpuLane chosen,
                           const RuntimeOptions& options)
    : lane(&host_lane),
      math(options.math),
      chosen_threads(threads),
      pool(std::min(threads, platform::Affinity().count())),
      executor(options.executor ? *options.executor : pool),
      gpu_lane(std::move(chosen)) {
  context({});  // Refuses an executor that no call could use.
  if (!gpu_lane.gpu) return;
  device = std::make_shared<gpu::DeviceStream>(gpu_lane.gpu, options.stream);
  gpu_lane.gpu->add_stream(device);
}

cpu::Context RuntimeState::any_context(const CallOptions& options) {
  if (options.math) name(*options.math);
  Executor& chosen = options.executor ? *options.executor : executor;
  const int workers = chosen.max_workers();
  if (workers < 1 || workers > kMostWorkers) {
    refuse("the executor's max_workers is ", workers, ", but must be from 1 to ", kMostWorkers);
  }
  return {*lane, tuning, scratch, chosen, workers};
}

gpu::Method RuntimeState::method(const CallOptions& options) const {
  if (options.math.value_or(math) == math) return {gpu_lane.lane, math, tile};
  name(*options.math);
  return {lane_for(gpu_lane, *options.math), *options.math};
}

}  // namespace detail
}  // namespace samebit
