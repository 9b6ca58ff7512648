#include "cpu/tuning.hpp"

#include "platform/features.hpp"

namespace samebit::cpu {

const Tuning& tuning_for_this_cpu() {
  // Zen 3's prefetchers are keener than most, and Zen 4's more so. Zen 5 gains from our help.
  static constexpr Tuning kUsual;
  static constexpr Tuning kZen3 = {.woven_bytes = 8192, .unaided_panels = 4};
  static constexpr Tuning kZen4 = {
      .unaided_panels = 1, .prefetching_f32_rows = 5, .prefetching_half_rows = 5};
  // Measured on Ice Lake, where widening takes the FMAs' ports, and L3 is far slower than L2.
  static constexpr Tuning kIntel = {
      .band_rows = 192, .widening_queries = 48, .next_keys_bytes = 128 << 10};
  static constexpr const Tuning* kByCore[] = {&kUsual, &kZen3, &kZen4, &kIntel};
  static const Tuning tuning = [] {
    const platform::Core core = platform::read_core();
    Tuning chosen = *kByCore[static_cast<int>(core)];
    // Intel's bf16 dot product has no more throughput than its multiply-adds.
    if (core != platform::Core::intel && platform::has_features(platform::kAvx512Bf16))
      chosen.paired_rows = 9;
    return chosen;
  }();
  return tuning;
}

}  // namespace samebit::cpu
