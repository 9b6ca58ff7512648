// A format that is fit as it stands. CMakeLists.txt spoils it, one macro at a time.
#ifdef __x86_64__
#include "cpu/isa/x86/avx2.hpp"
#else
#include "cpu/isa/arm/neon.hpp"
#endif

#ifndef RECORD
#define RECORD 32, 5
#endif
#ifndef CODES
#define CODES 15, 0, Scaling::offset
#endif

namespace samebit::cpu {
namespace {

#ifdef __x86_64__
using Vectors = Avx2;
#else
using Vectors = Neon;
#endif

struct Trial {
  using Record = RecordOf<RECORD>;
  using Codes = CodeClass<CODES>;
  static constexpr Description kDescription = {};

  static auto codes(auto r, int t) { return block_nibbles(r, 1, t); }
  static auto scale(auto r) { return r.f16_in(r.word(0), 0); }
  static auto offset(auto r) { return r.f16_in(r.word(0), 1); }
};

[[maybe_unused]] constexpr TileKernel kTile =
    QuantizedTile<Vectors, Packed<Vectors, Trial>>::run<1, 4>;

}  // namespace
}  // namespace samebit::cpu
