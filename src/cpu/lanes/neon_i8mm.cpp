// NEON with smmla: Cortex-A510 and A710 on, Neoverse V1 and N2, Apple M2.
#include "cpu/isa/arm/matrix_dot.hpp"
#include "cpu/isa/arm/neon.hpp"

namespace samebit::cpu {
namespace {

struct NeonI8mm : Neon {
  using Dot = MatrixDot<NeonI8mm>;

  using ByteShapes = Shapes<0, 4, 0, 0, 4>;
  using DecodingShapes = Shapes<0, 4, 0, 0, 4>;  // They are neon_dot's.
  using ExpandedShapes = ByteShapes;
  static constexpr int kExpandBlocksFrom = 8;
};

}  // namespace

extern const Lane lane_neon_dot;
extern constexpr Lane lane_neon_i8mm =
    make_lane<NeonI8mm, &lane_neon_dot, kAllButDots | kDecodingTiles>(
        "neon_i8mm", platform::kDotProduct | platform::kI8mm);

}  // namespace samebit::cpu
