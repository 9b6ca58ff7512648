#include "api/devices.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "api/names.hpp"
#include "cpu/lanes/list.hpp"
#include "cuda/backend.hpp"
#include "metal/backend.hpp"
#include "platform/features.hpp"

namespace samebit {
namespace {

constexpr gpu::Backend kBackends[] = {
    {DeviceKind::cuda, "cuda", cuda::kLanes, cuda::list_devices, cuda::open_device},
    {DeviceKind::metal, "metal", metal::kLanes, metal::list_devices, metal::open_device}};

std::string why_unavailable(const cpu::Lane& lane) {
  const std::string missing = platform::missing_features(lane.needs);
  return missing.empty() ? missing : "this CPU or operating system lacks " + missing;
}

const cpu::Lane& fastest_cpu_lane() {
  const auto all = cpu::lanes();
  return **std::find_if(all.rbegin(), all.rend(),
                        [](const cpu::Lane* lane) { return why_unavailable(*lane).empty(); });
}

/// A lane that was asked for by name: one of the CPU's, one of a back end's, or none.
struct Wanted {
  const cpu::Lane* cpu_lane = nullptr;
  const gpu::Backend* backend = nullptr;
  int lane = 0;
};

Wanted find_lane(std::string_view wanted, const char* origin) {
  if (wanted.empty()) return {};
  std::string names;
  for (const cpu::Lane* lane : cpu::lanes()) {
    names.append(names.empty() ? "" : ", ").append(lane->name);
    if (!is_name(wanted, lane->name)) continue;
    const std::string reason = why_unavailable(*lane);
    if (reason.empty()) return {lane};
    fail(ErrorCode::unavailable, "lane '", wanted, "'", origin, " cannot run here: ", reason);
  }
  for (const gpu::Backend& backend : kBackends) {
    for (int i = 0; i < std::ssize(backend.lanes); ++i) {
      names.append(", ").append(backend.lanes[i].name);
      if (is_name(wanted, backend.lanes[i].name)) return {nullptr, &backend, i};
    }
  }
  fail(ErrorCode::unavailable, "there is no lane '", wanted, "'", origin, "; this build has ",
       names);
}

/// A back end and an index, or null for the CPU.
std::pair<const gpu::Backend*, int> find_device(std::string_view device) {
  if (device.empty() || is_name(device, "cpu")) return {nullptr, 0};
  const std::size_t colon = device.find(':');
  const std::string_view number = colon == device.npos ? "0" : device.substr(colon + 1);
  int index = 0;
  const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), index);
  const bool numbered = error == std::errc() && end == number.data() + number.size() && index >= 0;
  for (const gpu::Backend& backend : kBackends) {
    if (numbered && is_name(device.substr(0, colon), backend.name)) return {&backend, index};
  }
  fail(ErrorCode::unavailable, "there is no device '", device,
       "'; choose from cpu, cuda, cuda:N, metal and auto");
}

std::shared_ptr<gpu::Gpu> open_gpu(const gpu::Backend& backend, int index) {
  const auto count = std::ssize(backend.list());
  if (index >= count)
    fail(ErrorCode::unavailable, "the last one is ", backend.name, ":", count - 1);
  return gpu::Gpu::open(backend, index);
}

/// What the lane can do on this GPU, which is found out when it is first asked.
const LaneInfo& examine(const std::shared_ptr<gpu::Gpu>& gpu, int lane) {
  const std::lock_guard lock(gpu->testing);
  if (gpu->lanes[lane]) return *gpu->lanes[lane];
  const gpu::LaneKind& kind = gpu->backend.lanes[lane];
  std::unique_lock turn(gpu->turn);
  LaneInfo info = {kind.name, gpu->backend.name, false, gpu->device->why_unavailable(lane)};
  turn.unlock();
  try {
    if (info.reason.empty()) {
      info.reason = self_test({gpu, lane, true});
      info.available = true;
      info.exact = info.reason.empty();
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::out_of_memory) throw;  // That may pass.
    info.reason = std::string("its self-test failed: ") + error.what();
  }
  return gpu->lanes[lane].emplace(std::move(info));
}

/// The first GPU that has an exact lane, or none.
GpuLane first_exact_gpu(Math math) {
  for (const DeviceInfo& device : devices()) {
    const auto [backend, index] = find_device(device.name);
    if (!backend) continue;
    try {
      GpuLane chosen = {gpu::Gpu::open(*backend, index)};
      lane_for(chosen, Math::exact);
      chosen.lane = lane_for(chosen, math);
      return chosen;
    } catch (const Error&) {
      continue;  // lanes() and asking for it by name both give the reason.
    }
  }
  return {};
}

}  // namespace

int lane_for(const GpuLane& chosen, Math math) {
  const int first = chosen.forced ? chosen.lane : 0;
  const int last = chosen.forced ? chosen.lane : static_cast<int>(chosen.gpu->lanes.size()) - 1;
  std::string reasons;
  for (int lane = last; lane >= first; --lane) {
    // There is no need to load a lane that is never exact, only to say so.
    if (math == Math::exact && !chosen.forced && !chosen.gpu->backend.lanes[lane].exact) continue;
    if (!chosen.forced && chosen.gpu->device->gains_nothing(lane)) continue;
    const LaneInfo& info = examine(chosen.gpu, lane);
    if (math == Math::exact ? info.exact : info.available) return lane;
    reasons += (reasons.empty() ? "lane '" : "; lane '") + info.name +
               (info.available ? "' takes only fast math: " : "' cannot run here: ") + info.reason;
  }
  fail(ErrorCode::unavailable, reasons);
}

Choice choose(const RuntimeOptions& options) {
  const char* variable = options.lane.empty() ? std::getenv("SAMEBIT_LANE") : nullptr;
  const Wanted wanted =
      variable ? find_lane(variable, " (from SAMEBIT_LANE)") : find_lane(options.lane, "");
  const cpu::Lane* host_lane = wanted.cpu_lane ? wanted.cpu_lane : &fastest_cpu_lane();
  const bool any = options.device.empty() ? !options.lane.empty() : is_name(options.device, "auto");
  if (any && !wanted.cpu_lane && !wanted.backend) return {host_lane, first_exact_gpu(options.math)};

  const auto [backend, index] = any ? std::pair(wanted.backend, 0) : find_device(options.device);
  if (!options.lane.empty() && wanted.backend != backend) {
    refuse("lane '", options.lane, "' runs on ", wanted.backend ? wanted.backend->name : "cpu",
           ", but the device is '", options.device, "'");
  }
  if (!backend) return {host_lane, {}};
  try {
    GpuLane chosen = {open_gpu(*backend, index), wanted.lane, wanted.backend == backend};
    chosen.lane = lane_for(chosen, options.math);
    return {host_lane, chosen};
  } catch (const Error& error) {
    fail(error.code(), "cannot open ", backend->name, ":", index, ": ", error.what());
  }
}

std::vector<LaneInfo> lanes() {
  std::vector<LaneInfo> all;
  for (const cpu::Lane* lane : cpu::lanes()) {
    const std::string reason = why_unavailable(*lane);
    all.push_back({lane->name, "cpu", reason.empty(), reason, reason.empty()});
  }
  for (const gpu::Backend& backend : kBackends) {
    std::shared_ptr<gpu::Gpu> gpu;
    for (int lane = 0; lane < std::ssize(backend.lanes); ++lane) {
      try {
        if (!gpu) gpu = open_gpu(backend, 0);
        all.push_back(examine(gpu, lane));
      } catch (const Error& error) {
        all.push_back({backend.lanes[lane].name, backend.name, false, error.what()});
      }
    }
  }
  return all;
}

std::vector<DeviceInfo> devices() {
  std::vector<DeviceInfo> all = {{"cpu", platform::cpu_name()}};
  for (const gpu::Backend& backend : kBackends) {
    try {
      int index = 0;
      for (std::string& description : backend.list())
        all.push_back({backend.name + (':' + std::to_string(index++)), std::move(description)});
    } catch (const Error&) {
      continue;  // lanes() gives the reason.
    }
  }
  return all;
}

}  // namespace samebit
