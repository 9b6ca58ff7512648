// iq3_xxs: an f16 scale, 64 8-bit indices, and for each block 28 signs and a 4-bit scale.
#pragma once

#include "formats/grid_terms.hpp"

namespace samebit {

struct Iq3Xxs {
  using Record = RecordOf<256, 24, 2>;
  using Codes = CodeClass<127, 64>;
  using Values = Codebook<4, 12, 20, 28, 36, 44, 52, 62, -4, -12, -20, -28, -36, -44, -52, -62>;
  static SAMEBIT_CONSTANT int kEarlyWords = 32;

  template <class R>
  SAMEBIT_FN static auto early(R r, int i) {
    return two_bytes(r.word(i >> 1), i & 1);
  }
  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    return iq3_codes(r, Values{}, kIq3XxsGrid, signs_in_sevens(r.word(16 + r.j)), t);
  }
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    return r.short_f16() * 0.25F * r.to_float(r.word(16 + r.j) >> 27 | 1);
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = grid_format("iq3_xxs", 18, 0x5c402632);
  static constexpr auto kScales = kF16At<0>;

  static Block decode(const std::byte* record, int j) {
    const std::byte* rest = record + 66 + 4 * j;
    const float scale = f16_at(record) * static_cast<float>(2 * bits_at(rest + 3, 4, 1) + 1) / 4;
    return make_block(scale, 0, [&](int i) {
      const int sign = even_sign(read<std::uint32_t>(rest) >> i / 8 * 7, i % 8);
      return grid_code<4>(Values{}, kIq3XxsGrid[bits_at(record + 2 + 8 * j, 8, i / 4)], i, sign);
    });
  }
#endif
};

}  // namespace samebit
