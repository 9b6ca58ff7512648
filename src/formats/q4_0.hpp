// q4_0: an f16 scale and 32 nibbles, centred on 8.
#pragma once

#include "formats/description.hpp"
#include "formats/record.hpp"

namespace samebit {

struct Q4_0 {
  using Record = RecordOf<32, 4, 2>;
  using Codes = CodeClass<15, 8>;

  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    return block_nibbles(r, 0, t);
  }
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    return r.short_f16();
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = {
      .name = "q4_0", .gguf_type = 2, .check_crc = 0x99b66bbb, .largest_code = 8, .caches = true};
  static constexpr auto kScales = kF16At<0>;

  static Block decode(const std::byte* record, int /*j*/) {
    return make_block(f16_at(record), 0, [&](int i) { return nibble_at(record + 2, i) - 8; });
  }

  static void quantize(const float* values, std::byte* record) {
    const auto fit = round_about_zero(values, 8);
    write(record, fit.scale);
    fit.write_nibbles(record + 2);
  }
#endif
};

}  // namespace samebit
