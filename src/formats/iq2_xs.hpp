// iq2_xs: an f16 scale, a 9-bit index and seven signs for each eight weights, and a 4-bit
// multiplier for each 16.
#pragma once

#include "formats/grid_terms.hpp"

namespace samebit {

struct Iq2Xs {
  using Record = RecordOf<256, 18, 2>;
  using Codes = CodeClass<127, 64, Scaling::multipliers>;
  static SAMEBIT_CONSTANT int kEarlyWords = 16;

  template <class R>
  SAMEBIT_FN static auto early(R r, int i) {
    return r.word(i) & 0x01FF01FFU;
  }
  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    const auto signs = with_parity((r.word(2 * r.j) >> 9 & 0x007F007FU) |
                                   (r.word(2 * r.j + 1) >> 1 & 0x7F007F00U));
    const int side = t / 2 % 2;
    return iq2_codes(r, r.entry(kIq2XsGrid, 2 * r.j + t / 4, side), signs, 2 * side + t / 4, t);
  }
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    return r.short_f16() * 0.125F;
  }
  template <class R>
  SAMEBIT_FN static auto multiplier(R r, int side) {
    return odd_multiplier(r, 16, side);
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = grid_format("iq2_xs", 17, 0x7e776b7c);
  static constexpr auto kScales = kF16At<0>;

  static Block decode(const std::byte* record, int j) {
    return make_block(f16_at(record) / 8, 0, [&](int i) {
      const auto field = read<std::uint16_t>(record + 2 + 8 * j + i / 8 * 2);
      return (2 * bits_at(record + 66 + j, 4, i / 16) + 1) *
             grid_code<8>(Iq2Values{}, kIq2XsGrid[field % 512], i, even_sign(field / 512, i % 8));
    });
  }
#endif
};

}  // namespace samebit
