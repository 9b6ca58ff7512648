// AVX2 with VNNI's dot products.
#include "cpu/isa/x86/avx2.hpp"
#include "cpu/isa/x86/quad_dot.hpp"

namespace samebit::cpu {
namespace {

// Bochs has vpdpbusd only in AVX-512's encoding, so the tests build this file again with that.
#ifdef SAMEBIT_VNNI_AS_EVEX
#define SAMEBIT_ENCODING "%{evex%} "
constexpr unsigned kVnni = platform::kAvx512 | platform::kAvx512Vnni;
#else
#define SAMEBIT_ENCODING "%{vex%} "
constexpr unsigned kVnni = platform::kAvxVnni;
#endif

struct AvxVnni : Avx2 {
  static constexpr bool kWeaves = false;
  using Dot = QuadDot<AvxVnni>;

  using ByteShapes = Shapes<0, 3, 0, 0, 3>;
  using DecodingShapes = Shapes<0, 3, 0, 0, 3>;
  using ExpandedShapes = Shapes<0, 3, 0, 0, 3>;
  static constexpr int kExpandBlocksFrom = 7;

  SAMEBIT_INLINE static I add_quads(I sum, U a, U b) {
    asm volatile(SAMEBIT_ENCODING "vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
  }
};

}  // namespace

extern const Lane lane_avx2;
extern constexpr Lane lane_avx_vnni = make_lane<AvxVnni, &lane_avx2, kAllButDots>(
    "avx_vnni", platform::kAvx2 | platform::kFma | platform::kF16c | kVnni);

}  // namespace samebit::cpu
