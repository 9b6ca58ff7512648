// q3_k: the top bits of 256 codes, their low two bits, a 6-bit multiplier for each 16, and an f16
// scale.
#pragma once

#include "formats/description.hpp"
#include "formats/record.hpp"

namespace samebit {

struct Q3K {
  using Record = RecordOf<256, 27, 0, 2>;
  using Codes = CodeClass<7, 4, Scaling::multipliers>;

  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    return two_bit_codes(r, 8, t) | r.moved_bit(r.word(t), r.j, 2);
  }
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    return r.short_f16();
  }
  /// Four are decoded at once, and 32 is taken from each with no borrow from the next.
  template <class R>
  SAMEBIT_FN static auto multiplier(R r, int side) {
    const auto low = r.nibbles(r.word(24 + (r.j >> 1 & 1)), r.j >> 2);
    const auto high = r.to_fifth(r.word(26), r.j & 6) & 0x30303030U;
    return r.multiplier_in(((low | high) + 0x60606060U) ^ 0x80808080U, 2 * (r.j & 1) + side);
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = {.name = "q3_k",
                                               .gguf_type = 11,
                                               .check_crc = 0xd8b31e18,
                                               .scales_first = true,
                                               .unrolled = 4};
  static constexpr auto kScales = kF16At<108>;

  static Block decode(const std::byte* record, int j) {
    return make_block(f16_at(record + 108), 0, [&](int i) {
      const int half = 2 * j + i / 16;
      const int multiplier = bits_at(record + 96 + half % 8, 4, half / 8) +
                             16 * bits_at(record + 104 + half % 4, 2, half / 4) - 32;
      const int low = two_bit_code_at(record + 32, j, i);
      return multiplier * (low + 4 * bits_at(record + i, 1, j) - 4);
    });
  }
#endif
};

}  // namespace samebit
