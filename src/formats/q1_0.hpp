// q1_0: an f16 scale and 128 bits, which stand for -1 and 1.
#pragma once

#include "formats/description.hpp"
#include "formats/record.hpp"

namespace samebit {

struct Q1_0 {
  using Record = RecordOf<128, 4, 2>;
  using Codes = CodeClass<15, 8>;
  /// Each bit is looked up where it lies in its nibble.
  using Values = Codebook<-1, 1, 1, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0>;

  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    return r.values(Values{}, r.repeated(r.word(r.j) >> t % 2 * 4, t / 2) & 0x08040201U);
  }
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    return r.short_f16();
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = {
      .name = "q1_0", .gguf_type = 41, .check_crc = 0x73277727, .unrolled = 1, .one_row = true};
  static constexpr auto kScales = kF16At<0>;

  static Block decode(const std::byte* record, int j) {
    return make_block(f16_at(record), 0,
                      [&](int i) { return 2 * bits_at(record + 2 + 4 * j, 1, i) - 1; });
  }
#endif
};

}  // namespace samebit
