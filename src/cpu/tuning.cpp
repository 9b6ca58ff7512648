#include "cpu/tuning.hpp"

#include "platform/features.hpp"

namespace samebit::cpu {

const Tuning& tuning_for_this_cpu() {
  // Zen 3's prefetchers are keener than most, and Zen 4's more so. Zen 5 gains from our help.
  static constexpr Tuning kUsual;
  static constexpr Tuning kZen3 = {.unaided_panels = 4};
  static constexpr Tuning kZen4 = {
      .unaided_panels = 1, .prefetching_f32_rows = 5, .prefetching_half_rows = 5};
  static const platform::Core core = platform::read_core();
  return core == platform::Core::zen3 ? kZen3 : core == platform::Core::zen4 ? kZen4 : kUsual;
}

}  // namespace samebit::cpu
