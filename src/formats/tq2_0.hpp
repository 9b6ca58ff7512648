// tq2_0: 256 2-bit codes, centred on 1, and an f16 scale.
#pragma once

#include "formats/description.hpp"
#include "formats/record.hpp"

namespace samebit {

struct Tq2_0 {
  using Record = RecordOf<256, 16, 0, 2>;
  using Codes = CodeClass<3, 1>;

  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    return two_bit_codes(r, 0, t);
  }
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    return r.short_f16();
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = {
      .name = "tq2_0", .gguf_type = 35, .check_crc = 0x5c681baf, .unrolled = 4, .one_row = true};
  static constexpr auto kScales = kF16At<64>;

  static Block decode(const std::byte* record, int j) {
    return make_block(f16_at(record + 64), 0,
                      [&](int i) { return two_bit_code_at(record, j, i) - 1; });
  }
#endif
};

}  // namespace samebit
