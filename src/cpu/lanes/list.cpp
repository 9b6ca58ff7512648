#include "cpu/lanes/list.hpp"

#include <array>

namespace samebit::cpu {

// The build defines SAMEBIT_LANES as LANE(portable) LANE(avx2) and so on.
#define LANE(name) extern const Lane lane_##name;
SAMEBIT_LANES
#undef LANE

std::span<const Lane* const> lanes() {
#define LANE(name) &lane_##name,
  static constexpr std::array kLanes = {SAMEBIT_LANES};
#undef LANE
  return kLanes;
}

}  // namespace samebit::cpu
