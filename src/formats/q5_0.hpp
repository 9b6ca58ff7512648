// q5_0: an f16 scale, 32 fifth bits and 32 nibbles, centred on 16.
#pragma once

#include "formats/description.hpp"
#include "formats/record.hpp"

namespace samebit {

struct Q5_0 {
  using Record = RecordOf<32, 5, 2>;
  using Codes = CodeClass<31, 16>;

  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    return block_nibbles(r, 1, t) | r.fifth_bits(r.word(0), t);
  }
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    return r.short_f16();
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = {
      .name = "q5_0", .gguf_type = 6, .check_crc = 0x98088e12, .largest_code = 16};
  static constexpr auto kScales = kF16At<0>;

  static Block decode(const std::byte* record, int /*j*/) {
    return make_block(f16_at(record), 0, [&](int i) {
      return nibble_at(record + 6, i) + 16 * bits_at(record + 2, 1, i) - 16;
    });
  }

  static void quantize(const float* values, std::byte* record) {
    const auto fit = round_about_zero(values, 16);
    write(record, fit.scale);
    fit.write_fifth_bits(record + 2);
    fit.write_nibbles(record + 6);
  }
#endif
};

}  // namespace samebit
