#include "cpu/isa/x86/avx2.hpp"

namespace samebit::cpu {

extern constexpr Lane lane_avx2 =
    make_lane<Avx2>("avx2", platform::kAvx2 | platform::kFma | platform::kF16c);

}  // namespace samebit::cpu
