// NEON with sdot: Cortex-A55 and A75 on, Neoverse N1, Apple M1.
#include "cpu/isa/arm/element_dot.hpp"
#include "cpu/isa/arm/neon.hpp"

namespace samebit::cpu {
namespace {

struct NeonDot : Neon {
  using Dot = ElementDot<NeonDot>;

  using ByteShapes = Shapes<0, 4, 0, 0, 4>;
  using DecodingShapes = Shapes<0, 4, 0, 0, 4>;
  using ExpandedShapes = ByteShapes;
  static constexpr int kExpandBlocksFrom = 13;
};

}  // namespace

extern const Lane lane_neon;
extern constexpr Lane lane_neon_dot =
    make_lane<NeonDot, &lane_neon, kAllButDots>("neon_dot", platform::kDotProduct);

}  // namespace samebit::cpu
