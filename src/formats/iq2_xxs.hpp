// iq2_xxs: an f16 scale, and for each block four 8-bit indices, 28 signs and a 4-bit scale.
#pragma once

#include "formats/grid_terms.hpp"

namespace samebit {

struct Iq2Xxs {
  using Record = RecordOf<256, 16, 2>;
  using Codes = CodeClass<127, 64>;
  static SAMEBIT_CONSTANT int kEarlyWords = 16;

  template <class R>
  SAMEBIT_FN static auto early(R r, int i) {
    return two_bytes(r.word(i & ~1), i & 1);
  }
  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    return iq2_codes(r, entry_of_eight(r, kIq2XxsGrid, t), signs_in_sevens(r.word(2 * r.j + 1)),
                     t / 2, t);
  }
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    return r.short_f16() * 0.125F * r.to_float(r.word(2 * r.j + 1) >> 27 | 1);
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = grid_format("iq2_xxs", 16, 0x46232f99);
  static constexpr auto kScales = kF16At<0>;

  static Block decode(const std::byte* record, int j) {
    const std::byte* own = record + 2 + 8 * j;
    const float scale = f16_at(record) * static_cast<float>(2 * bits_at(own + 7, 4, 1) + 1) / 8;
    return make_block(scale, 0, [&](int i) {
      const int sign = even_sign(read<std::uint32_t>(own + 4) >> i / 8 * 7, i % 8);
      return grid_code<8>(Iq2Values{}, kIq2XxsGrid[bits_at(own, 8, i / 8)], i, sign);
    });
  }
#endif
};

}  // namespace samebit
