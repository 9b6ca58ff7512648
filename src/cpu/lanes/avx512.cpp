#include "cpu/isa/x86/avx512.hpp"

namespace samebit::cpu {

extern const Lane lane_avx2;
extern constexpr Lane lane_avx512 = make_lane<Avx512, &lane_avx2>(
    "avx512", platform::kAvx2 | platform::kFma | platform::kF16c | platform::kAvx512);

}  // namespace samebit::cpu
