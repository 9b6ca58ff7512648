#include "core/lanes/counted_lane.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "api/state.hpp"

namespace samebit::test {
namespace {

struct Entry {
  void (*kernel)();
  std::string label;
  bool reached = false;
};

std::vector<Entry> entries;

// Kernels are plain function pointers, so each needs a stand-in of its own.
template <std::size_t Slot, class... Arguments>
void stand_in(Arguments... arguments) {
  entries[Slot].reached = true;
  reinterpret_cast<void (*)(Arguments...)>(entries[Slot].kernel)(arguments...);
}

template <class... Arguments, std::size_t... Slots>
constexpr auto stand_ins(std::index_sequence<Slots...> /*slots*/) {
  return std::array<void (*)(Arguments...), sizeof...(Slots)>{stand_in<Slots, Arguments...>...};
}

/// Replaces `kernel`, which must be among the first `Most` different ones. A kernel that is in the
/// table twice has one entry.
template <std::size_t Most, class... Arguments>
void count(void (*&kernel)(Arguments...), const std::string& label) {
  static constexpr auto kStandIns = stand_ins<Arguments...>(std::make_index_sequence<Most>());
  if (!kernel) return;
  const auto erased = reinterpret_cast<void (*)()>(kernel);
  const std::size_t slot = std::ranges::find(entries, erased, &Entry::kernel) - entries.begin();
  if (slot == entries.size()) entries.push_back({erased, label});
  kernel = kStandIns.at(slot);
}

}  // namespace

CountedLane::CountedLane(const Runtime& runtime)
    : slot_(detail::Access::state(runtime).lane), original_(slot_), lane_(*slot_) {
  slot_ = &lane_;
  entries.clear();
  count<4>(lane_.widen, "widen");
  count<4>(lane_.finish, "finish");
  if (!lane_.tiles) return;
  tiles_ = *std::exchange(lane_.tiles, &tiles_);
  count<4>(tiles_.round, "round");
  for (auto& kernel : tiles_.multiply_chunks) count<5>(kernel, "multiply_chunks");
  for (const Format format : formats()) {
    cpu::FormatKernels& kernels = tiles_.formats[static_cast<int>(format)];
    count<5 + 2 * kFormatCount>(kernels.expand, std::string(name(format)) + " expand");
    count<5 + 2 * kFormatCount>(kernels.interleave, std::string(name(format)) + " interleave");
  }
  if (tiles_.pairs && detail::Access::state(runtime).tuning.paired_rows > 0) {
    pairs_ = *std::exchange(tiles_.pairs, &pairs_);
    pairs_.tiles = counted(pairs_.tiles, "pairs");
  }
  for (const Format format : formats()) {
    const auto i = static_cast<std::size_t>(format);
    const std::string label(name(format));
    tiles_.formats[i].direct = counted(tiles_.formats[i].direct, label + " direct");
    tiles_.formats[i].expanded = counted(tiles_.formats[i].expanded, label + " expanded");
    if (i >= std::size(tiles_.transposing)) continue;
    tiles_.transposing[i] = counted(tiles_.transposing[i], label + " transposing");
  }
}

CountedLane::~CountedLane() { slot_ = original_; }

const cpu::Family* CountedLane::counted(const cpu::Family* family, const std::string& label) {
  if (!family) return nullptr;
  cpu::Family& copy = families_.emplace_back(*family);
  for (int width = 0; width < cpu::kWidths; ++width) {
    for (int rows = 1; rows <= cpu::kTallest; ++rows) {
      count<832>(copy.kernels[width][rows - 1], label + " " + std::to_string(rows) + "x" +
                                                    std::to_string(cpu::kNarrowest << width));
    }
  }
  return &copy;
}

std::vector<std::string> CountedLane::unreached() {
  std::vector<std::string> labels;
  for (const Entry& entry : entries) {
    if (!entry.reached) labels.push_back(entry.label);
  }
  return labels;
}

}  // namespace samebit::test
