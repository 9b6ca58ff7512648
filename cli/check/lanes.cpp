#include "check/lanes.hpp"

#include <algorithm>

#include "samebit/error.hpp"

namespace samebit::cli {

std::vector<Runtime> open_lanes(const CommonOptions& options, CheckReport& report) {
  const RuntimeOptions asked = runtime_options(options);
  const auto open = [&](const std::string& device, const std::string& lane, Math math) {
    return Runtime({.device = device, .lane = lane, .threads = asked.threads, .math = math});
  };
  std::vector<Runtime> runtimes = {open("cpu", "portable", asked.math)};

  // Opening the choice resolves "auto", and refuses a wrong name. Any lane takes fast math.
  std::optional<Runtime> chosen;
  if (!options.device.empty() || !options.lane.empty()) {
    chosen = open(asked.device, asked.lane, Math::fast);
  }
  std::vector<DeviceInfo> picked = devices();
  if (chosen) picked = {{std::string(chosen->device()), ""}};

  for (const LaneInfo& lane : lanes()) {
    if (lane.name == "portable" || (!options.lane.empty() && lane.name != chosen->lane())) continue;
    const auto has_lane = [&](const DeviceInfo& device) { return is_lane_of(lane, device.name); };
    if (!chosen && std::ranges::none_of(picked, has_lane)) {
      report.skipped.push_back({lane.name, lane.reason});
    }
    for (const DeviceInfo& device : picked) {
      if (!has_lane(device)) continue;
      const std::string label = lane.name + (device.name == "cpu" ? "" : " on " + device.name);
      // What lanes() says holds for the first device of each kind, so each is asked itself.
      std::optional<Runtime> fast;
      try {
        fast = open(device.name, lane.name, Math::fast);
        runtimes.push_back(open(device.name, lane.name, asked.math));
      } catch (const Error& error) {
        if (error.code() == ErrorCode::device || error.code() == ErrorCode::out_of_memory) throw;
        if (fast) runtimes.push_back(*fast);
        const std::string message = error.what();
        const bool listed = !lane.reason.empty() && message.ends_with(lane.reason);
        (fast ? report.inexact : report.skipped).push_back({label, listed ? lane.reason : message});
      }
    }
  }
  return runtimes;
}

}  // namespace samebit::cli
