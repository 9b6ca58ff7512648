// iq2_s: an f16 scale, the low bytes of 32 indices, 256 signs, the indices' top two bits, and a
// 4-bit multiplier for each 16 weights.
#pragma once

#include "formats/grid_terms.hpp"

namespace samebit {

struct Iq2S {
  using Record = RecordOf<256, 20, 2>;
  using Codes = CodeClass<127, 64, Scaling::multipliers>;
  static SAMEBIT_CONSTANT int kEarlyWords = 16;

  template <class R>
  SAMEBIT_FN static auto early(R r, int i) {
    const auto tops = r.byte_in(r.word(16 + (i >> 3)), i >> 1 & 3);
    return two_bytes(r.word(i >> 1), i & 1) |
           ((tops << 8 | tops << 20) >> 2 * (i & 1) & 0x03000300U);
  }
  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    return iq2_codes(r, entry_of_eight(r, kIq2SGrid, t), r.word(8 + r.j), t / 2, t);
  }
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    return r.short_f16() * 0.125F;
  }
  template <class R>
  SAMEBIT_FN static auto multiplier(R r, int side) {
    return odd_multiplier(r, 18, side);
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = grid_format("iq2_s", 22, 0x3f5f6123);
  static constexpr auto kScales = kF16At<0>;

  static Block decode(const std::byte* record, int j) {
    return make_block(f16_at(record) / 8, 0, [&](int i) {
      const int index =
          bits_at(record + 2 + 4 * j, 8, i / 8) + 256 * bits_at(record + 66 + j, 2, i / 8);
      return (2 * bits_at(record + 74 + j, 4, i / 16) + 1) *
             grid_code<8>(Iq2Values{}, kIq2SGrid[index], i, bits_at(record + 34 + 4 * j, 1, i));
    });
  }
#endif
};

}  // namespace samebit
