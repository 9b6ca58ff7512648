// q2_0: an f16 scale and 64 2-bit codes in order, centred on 1.
#pragma once

#include "formats/description.hpp"
#include "formats/record.hpp"

namespace samebit {

struct Q2_0 {
  using Record = RecordOf<64, 4, 2>;
  using Codes = CodeClass<15, 8>;
  /// Each code is looked up where it lies in its nibble.
  using Values = Codebook<-1, 0, 1, 2, 0, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0>;

  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    const auto byte = r.repeated(r.word(2 * r.j + t / 4), t % 4);
    return r.values(Values{}, (byte & 0x00000C03U) | (byte >> 4 & 0x0C030000U));
  }
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    return r.short_f16();
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = {
      .name = "q2_0", .gguf_type = 42, .check_crc = 0x2a0ede22, .unrolled = 1, .one_row = true};
  static constexpr auto kScales = kF16At<0>;

  static Block decode(const std::byte* record, int j) {
    return make_block(f16_at(record), 0,
                      [&](int i) { return bits_at(record + 2 + 8 * j, 2, i) - 1; });
  }
#endif
};

}  // namespace samebit
