#include "cpu/kernels/x86_avx512.hpp"

namespace samebit::cpu {

extern const Lane lane_avx2;
extern constexpr Lane lane_avx512 =
    make_lane<Avx512, &lane_avx2>("avx512", kAvx2 | kFma | kF16c | kAvx512);

}  // namespace samebit::cpu
