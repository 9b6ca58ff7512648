// tq1_0: 256 ternary digits, centred on 1, and an f16 scale. A byte is a fraction of 256, whose
// first digits in base 3 are the codes. Runs of 32, 16 and 4 bytes hold five, five and four each.
#pragma once

#include "formats/description.hpp"
#include "formats/record.hpp"

namespace samebit {

struct Tq1_0 {
  using Record = RecordOf<256, 13, 0, 2>;
  using Codes = CodeClass<15, 8>;
  using First = Codebook<-1, -1, -1, 0, 0, 0, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0>;
  using Second = Codebook<-1, 0, 1, -1, 0, 1, -1, 0, 1, 0, 0, 0, 0, 0, 0, 0>;
  static SAMEBIT_CONSTANT int kEarlyWords = 38;

  /// Each byte is two digits of that byte of word i / 3: the first two, the next two or the last.
  template <class R>
  SAMEBIT_FN static auto early(R r, int i) {
    const auto word = r.word(i / 3);
    return (digits(r, word, i % 3) >> 8 & 0x00FF00FFU) |
           (digits(r, word >> 8, i % 3) & 0xFF00FF00U);
  }
  /// The digits of each half's low byte, in its high one.
  template <class R, class W>
  SAMEBIT_FN static W digits(R r, W word, int pair) {
    if (pair > 0) word = r.times_halves(word, pair == 1 ? 0x00090009U : 0x00510051U);
    return r.times_halves(word & 0x00FF00FFU, 0x00090009U);
  }
  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    const bool last = r.j == 7 && t >= 4;
    const auto word = r.j < 5 ? t : last ? 12 : 8 + t % 4;
    const auto digit = r.j < 5 ? r.j : last ? t - 4 : 2 * (r.j - 5) + t / 4;
    const auto both = r.early(3 * word + (digit >> 1));
    return digit & 1 ? r.values(Second{}, both) : r.values(First{}, both);
  }
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    return r.short_f16();
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = {
      .name = "tq1_0", .gguf_type = 34, .check_crc = 0x7854e3e0, .one_row = true};
  static constexpr auto kScales = kF16At<52>;

  static Block decode(const std::byte* record, int j) {
    return make_block(f16_at(record + 52), 0, [&](int i) {
      static constexpr std::array kPowers = {1, 3, 9, 27, 81};
      const int weight = j * kBlock + i;
      const int before = weight < 160 ? 0 : weight < 240 ? 32 : 48;
      const int run = weight < 160 ? 32 : weight < 240 ? 16 : 4;
      const int place = weight - 5 * before;
      return bits_at(record + before, 8, place % run) * kPowers[place / run] % 256 * 3 / 256 - 1;
    });
  }
#endif
};

}  // namespace samebit
