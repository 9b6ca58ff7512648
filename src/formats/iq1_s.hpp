// iq1_s: an f16 scale, the low bytes of 32 indices, and 16 bits for each block: its indices' top
// three bits, a 3-bit scale, and the sign of an eighth that is added to every weight.
#pragma once

#include "formats/grid_terms.hpp"

namespace samebit {

struct Iq1S {
  using Record = RecordOf<256, 12, 2>;
  using Codes = CodeClass<31, 16>;
  static SAMEBIT_CONSTANT int kEarlyWords = 16;

  template <class R>
  SAMEBIT_FN static auto early(R r, int i) {
    const auto tops = iq1_field(r, i >> 1) & 0xFFFU;
    return two_bytes(r.word(i >> 1), i & 1) |
           ((tops << 8 | tops << 18) >> 3 * (i & 1) & 0x07000700U);
  }
  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    const auto signs = -(iq1_field(r, r.j) >> 15 & 1) & kSignBits;
    return r.values(Iq1Values{}, (entry_of_eight(r, kIq1Grid, t) | signs) >> t % 2 * 4);
  }
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    return r.short_f16() * 0.125F * r.to_float((iq1_field(r, r.j) >> 11 & 14) | 1);
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = grid_format("iq1_s", 19, 0xf3818a5c);
  static constexpr auto kScales = kF16At<0>;

  static Block decode(const std::byte* record, int j) {
    const int field = read<std::uint16_t>(record + 34 + 2 * j);
    return make_block(
        f16_at(record) * static_cast<float>(2 * (field >> 12 & 7) + 1) / 8, 0, [&](int i) {
          const int index = bits_at(record + 2 + 4 * j, 8, i / 8) + 256 * (field >> i / 8 * 3 & 7);
          return grid_code<8>(Iq1Values{}, kIq1Grid[index], i, field >> 15);
        });
  }
#endif
};

}  // namespace samebit
