// iq1_m: the low bytes of 32 indices; a nibble for each, with its top three bits and the sign of
// an eighth that is added to its weights; and four 16-bit fields, each with four 3-bit multipliers
// and a nibble of the f16 scale.
#pragma once

#include "formats/grid_terms.hpp"

namespace samebit {

struct Iq1M {
  using Record = RecordOf<256, 14>;
  using Codes = CodeClass<63, 32, Scaling::multipliers>;
  static SAMEBIT_CONSTANT int kEarlyWords = 16;

  template <class R>
  SAMEBIT_FN static auto early(R r, int i) {
    const auto tops = iq1_field(r, i >> 1) & 0xFFFFU;
    return two_bytes(r.word(i >> 1), i & 1) |
           ((tops << 8 | tops << 16) >> 4 * (i & 1) & 0x07000700U);
  }
  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    const auto signs = r.times_halves(
        r.repeated(iq1_field(r, r.j) >> (t / 2 % 2 * 4 + 1) & 0x0404U, t / 4), 0x00110011U);
    return r.values(Iq1Values{}, (entry_of_eight(r, kIq1Grid, t) | signs) >> t % 2 * 4);
  }
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    const auto nibbles = (r.word(12) >> 12 & 0x000F000FU) | (r.word(13) >> 4 & 0x0F000F00U);
    return r.f16_in(nibbles | nibbles >> 12, 0) * 0.125F;
  }
  template <class R>
  SAMEBIT_FN static auto multiplier(R r, int side) {
    const auto three = r.word(12 + (r.j >> 2)) >> (8 * (r.j & 2) + 6 * (r.j & 1) + 3 * side);
    return r.multiplier_in((three & 7) << 1 | 1, 0);
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = grid_format("iq1_m", 29, 0x5900f17b);
  static constexpr auto kScales = std::array{ScaleField{ScaleType::scattered_f16, 48}};

  static Block decode(const std::byte* record, int j) {
    const int multipliers = read<std::uint16_t>(record + 48 + j / 2 * 2) >> j % 2 * 6;
    return make_block(scattered_f16_at(record + 48) / 8, 0, [&](int i) {
      const int top = bits_at(record + 32 + 2 * j, 4, i / 8);
      const int index = bits_at(record + 4 * j, 8, i / 8) + 256 * (top % 8);
      return (2 * (multipliers >> i / 16 * 3 & 7) + 1) *
             grid_code<8>(Iq1Values{}, kIq1Grid[index], i, top / 8);
    });
  }
#endif
};

}  // namespace samebit
