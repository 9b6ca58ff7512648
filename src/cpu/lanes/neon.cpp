// Any AArch64.
#include "cpu/isa/arm/neon.hpp"
#include "cpu/isa/arm/long_dot.hpp"

namespace samebit::cpu {
namespace {

struct PlainNeon : Neon {
  using Dot = LongDot<PlainNeon>;

  // Rows share no work in these tiles, so tall ones gain nothing and expanding pays early.
  using ByteShapes = Shapes<0, 2, 0, 0, 2>;
  using DecodingShapes = Shapes<0, 1, 0, 0, 1>;
  using ExpandedShapes = ByteShapes;
  static constexpr int kExpandBlocksFrom = 3;
};

}  // namespace

extern constexpr Lane lane_neon = make_lane<PlainNeon>("neon", 0);

}  // namespace samebit::cpu
