// The C interface: runtimes, their timelines, executors and call options.
#include "api/c/handles.hpp"

using namespace samebit;
using namespace samebit::c;

namespace {

constexpr Path kOptions = {"options"};
constexpr auto kExecutorFailed = static_cast<ErrorCode>(SAMEBIT_ERROR_EXECUTOR);

std::optional<Math> math_of(samebit_math math) {
  if (math == SAMEBIT_MATH_DEFAULT) return std::nullopt;
  return static_cast<Math>(math);
}

RuntimeOptions options_of(const samebit_runtime_options& given, Executor* executor) {
  RuntimeOptions options;
  if (given.device) options.device = given.device;
  if (given.lane) options.lane = given.lane;
  options.threads = given.threads;
  options.math = math_of(given.math).value_or(options.math);
  options.executor = executor;
  options.stream = given.stream;
  return options;
}

void fill(samebit_event& to, const Event& event) {
  to = {to.header, static_cast<samebit_device_kind>(event.kind), event.handle, event.value};
}

}  // namespace

CallerExecutor::CallerExecutor(const samebit_executor* given, const Path& path) {
  if (!given) return;
  executor_ = load(kExecutor, given, path);
  required(executor_.run, {"run", &path});
}

void CallerExecutor::run(std::int64_t tasks, TaskBody body) {
  int result = 0;
  try {
    result = executor_.run(executor_.context, tasks, body.function, body.context);
  } catch (const std::exception& error) {
    fail(kExecutorFailed, "the executor's run threw: ", error.what());
  } catch (...) {
    fail(kExecutorFailed, "the executor's run threw");
  }
  if (result != 0) fail(kExecutorFailed, "the executor's run returned ", result);
}

const Runtime& samebit::c::runtime_of(const samebit_runtime* handle) {
  return required(handle, {"runtime"})->runtime;
}

Call::Call(samebit_runtime* handle, const samebit_call_options* given)
    : runtime(runtime_of(handle)) {
  if (!given) return;
  const samebit_call_options from = load(kCallOptions, given, kOptions);
  options.math = math_of(from.math);
  options.executor = executor_.emplace(from.executor, Path{"executor", &kOptions}).get();
  if (from.scratch || from.scratch_size > 0) {
    options.scratch =
        span_of(static_cast<std::byte*>(from.scratch), from.scratch_size, {"scratch", &kOptions});
  }
  if (from.scratch_tensor) options.scratch_tensor = &from.scratch_tensor->tensor;
}

samebit_runtime::samebit_runtime(const samebit_runtime_options& options)
    : executor(options.executor, {"executor", &kOptions}),
      runtime(options_of(options, executor.get())) {}

samebit_status samebit_runtime_open(const samebit_runtime_options* options,
                                    samebit_runtime** runtime) {
  return guard(runtime, "runtime", [&] {
    return new samebit_runtime(options ? load(kRuntimeOptions, options, kOptions)
                                       : kRuntimeOptions.defaults);
  });
}

void samebit_runtime_free(samebit_runtime* runtime) { delete runtime; }

const char* samebit_runtime_device(const samebit_runtime* runtime) {
  return runtime ? runtime->runtime.device().data() : "";
}

const char* samebit_runtime_lane(const samebit_runtime* runtime) {
  return runtime ? runtime->runtime.lane().data() : "";
}

int32_t samebit_runtime_threads(const samebit_runtime* runtime) {
  return runtime ? runtime->runtime.threads() : 0;
}

samebit_math samebit_runtime_math(const samebit_runtime* runtime) {
  if (!runtime) return SAMEBIT_MATH_DEFAULT;
  return static_cast<samebit_math>(runtime->runtime.math());
}

samebit_device_kind samebit_runtime_kind(const samebit_runtime* runtime) {
  return runtime ? static_cast<samebit_device_kind>(runtime->runtime.kind()) : 0;
}

void* samebit_runtime_stream(const samebit_runtime* runtime) {
  return runtime ? runtime->runtime.stream() : nullptr;
}

samebit_status samebit_runtime_counters(const samebit_runtime* runtime,
                                        samebit_counters* counters) {
  return guard(kCounters, counters, "counters", [&](samebit_counters& to) {
    const Counters from = runtime_of(runtime).counters();
    to = {to.header,           from.calls,          from.bytes_to_device, from.bytes_from_device,
          from.device_seconds, from.vendor_products};
  });
}

int samebit_wants(const samebit_runtime* runtime, int64_t m, int64_t n, int64_t k) {
  return runtime && runtime->runtime.wants(m, n, k);
}

samebit_status samebit_commit(samebit_runtime* runtime, samebit_event* event) {
  if (!event) return guard([&] { runtime_of(runtime).commit(); });
  return guard(kEvent, event, "event",
               [&](samebit_event& to) { fill(to, runtime_of(runtime).commit()); });
}

samebit_status samebit_synchronize(samebit_runtime* runtime) {
  return guard([&] { runtime_of(runtime).synchronize(); });
}

samebit_status samebit_wait_for(samebit_runtime* runtime, const samebit_event* event) {
  return guard([&] {
    const samebit_event from = load(kEvent, event, {"event"});
    runtime_of(runtime).wait_for({static_cast<DeviceKind>(from.kind), from.handle, from.value});
  });
}

samebit_status samebit_last_signaled(samebit_runtime* runtime, samebit_event* event) {
  return guard(kEvent, event, "event",
               [&](samebit_event& to) { fill(to, runtime_of(runtime).last_signaled()); });
}

samebit_status samebit_completed_value(samebit_runtime* runtime, uint64_t* value) {
  return guard(value, "value", [&] { return runtime_of(runtime).completed_value(); });
}
