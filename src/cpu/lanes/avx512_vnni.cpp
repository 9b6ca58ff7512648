// AVX-512 with VNNI's dot products.
#include "cpu/isa/x86/avx512.hpp"
#include "cpu/isa/x86/bf16_pairs.hpp"
#include "cpu/isa/x86/quad_dot.hpp"

namespace samebit::cpu {
namespace {

struct Avx512Vnni : Avx512 {
  using Dot = QuadDot<Avx512Vnni>;
  using Pairs = PairsOf<Avx512Vnni>;

  using ExpandedShapes = Shapes<0, 6, 6, 0, 6>;
  using ByteShapes = ExpandedShapes;
  using HalfBlockShapes = Shapes<0, 4, 4, 0, 4>;  // Multipliers take a third set of sums.
  using DecodingShapes = Shapes<0, 8, 0, 0, 8>;

  SAMEBIT_INLINE static I add_quads(I sum, U a, U b) {
    asm volatile("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
  }
  SAMEBIT_INLINE static I add_quads(I sum, U a, const std::int8_t* four) {
    asm volatile("vpdpbusd %2%{1to16%}, %1, %0"
                 : "+v"(sum)
                 : "v"(a), "m"(*reinterpret_cast<const std::int8_t(*)[4]>(four)));
    return sum;
  }
};

}  // namespace

extern const Lane lane_avx512;
extern constexpr Lane lane_avx512_vnni = make_lane<Avx512Vnni, &lane_avx512, kAllButDots>(
    "avx512_vnni",
    platform::kAvx2 | platform::kFma | platform::kF16c | platform::kAvx512 | platform::kAvx512Vnni);

}  // namespace samebit::cpu
