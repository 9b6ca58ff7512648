// The first 16 bytes of some records: an f16 for the scales, one for the offsets, and a 6-bit
// multiplier of each for eight blocks.
#pragma once

#include "formats/description.hpp"
#include "formats/record.hpp"

namespace samebit {

struct KHeader {
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    return r.f16_in(r.word(0), 0) * factor(r, 0);
  }
  template <class R>
  SAMEBIT_FN static auto offset(R r) {
    return -r.f16_in(r.word(0), 1) * factor(r, 1);
  }

  template <class R>
  SAMEBIT_FN static auto factor(R r, int which) {
    const auto first = r.word(1 + which);
    const auto last = (r.word(3) >> 4 * which & 0x0F0F0F0FU) | (first >> 2 & 0x30303030U);
    return r.to_float(r.byte_in(r.j < 4 ? first & 0x3F3F3F3FU : last, r.j & 3));
  }

#ifdef SAMEBIT_HOST
  /// Block `j` of the record, whose code `i` is `code(i)`.
  template <class Code>
  static Block block(const std::byte* record, int j, const Code& code) {
    const auto times = [&](int which) {
      const std::byte* field = record + 4 + j % 4;
      const int first = bits_at(field, 8, 4 * which);
      const int multiplier = j < 4 ? first % 64 : bits_at(field + 8, 4, which) + 16 * (first / 64);
      return f16_at(record + 2 * which) * static_cast<float>(multiplier);
    };
    return make_block(times(0), -times(1), code);
  }

  /// Writes the header, and the low nibbles of the codes, to a record of zeros.
  static void store(const Fit<kChunk>& fit, std::byte* record, std::byte* nibbles) {
    write(record, std::array{fit.scale, fit.offset});
    for (int j = 0; j < kChunk / kBlock; ++j) {
      std::byte* field = record + 4 + j % 4;
      for (const int which : {0, 1}) {
        const int factor =
            static_cast<std::uint8_t>((which == 0 ? fit.multipliers : fit.minimums)[j]);
        put_bits(field, 8, 4 * which, j < 4 ? factor : factor / 16 * 64);
        if (j >= 4) put_bits(field + 8, 4, which, factor);
      }
      for (int i = 0; i < kBlock; ++i)
        put_bits(nibbles + 32 * (j / 2) + i, 4, j % 2, fit.codes[kBlock * j + i]);
    }
  }
#endif
};

}  // namespace samebit
