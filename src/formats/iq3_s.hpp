// iq3_s: an f16 scale, the low bytes of 64 indices, their top bits, 256 signs, and a 4-bit scale
// for each block.
#pragma once

#include "formats/grid_terms.hpp"

namespace samebit {

struct Iq3S {
  using Record = RecordOf<256, 27, 2>;
  using Codes = CodeClass<31, 16>;
  using Values = Codebook<1, 3, 5, 7, 9, 11, 13, 15, -1, -3, -5, -7, -9, -11, -13, -15>;
  static SAMEBIT_CONSTANT int kEarlyWords = 32;

  template <class R>
  SAMEBIT_FN static auto early(R r, int i) {
    const auto tops = r.byte_in(r.word(16 + (i >> 4)), i >> 2 & 3);
    const auto placed = (tops << 8 | tops << 22) >> (2 * (i & 2) + (i & 1));
    return two_bytes(r.word(i >> 1), i & 1) | (placed & 0x01000100U);
  }
  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    return iq3_codes(r, Values{}, kIq3SGrid, r.word(18 + r.j), t);
  }
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    return r.short_f16() * r.to_float((r.word(26) >> 4 * r.j & 15) << 1 | 1);
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = grid_format("iq3_s", 21, 0x13203965);
  static constexpr auto kScales = kF16At<0>;

  static Block decode(const std::byte* record, int j) {
    const float scale = f16_at(record) * static_cast<float>(2 * bits_at(record + 106, 4, j) + 1);
    return make_block(scale, 0, [&](int i) {
      const int index =
          bits_at(record + 2 + 8 * j, 8, i / 4) + 256 * bits_at(record + 66 + j, 1, i / 4);
      return grid_code<4>(Values{}, kIq3SGrid[index], i, bits_at(record + 74 + 4 * j, 1, i));
    });
  }
#endif
};

}  // namespace samebit
