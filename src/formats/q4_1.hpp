// q4_1: an f16 scale, an f16 offset and 32 nibbles.
#pragma once

#include "formats/description.hpp"
#include "formats/record.hpp"

namespace samebit {

struct Q4_1 {
  using Record = RecordOf<32, 5>;
  using Codes = CodeClass<15, 0, Scaling::offset>;

  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    return block_nibbles(r, 1, t);
  }
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    return r.f16_in(r.word(0), 0);
  }
  template <class R>
  SAMEBIT_FN static auto offset(R r) {
    return r.f16_in(r.word(0), 1);
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = {
      .name = "q4_1", .gguf_type = 3, .check_crc = 0x0b5c02de, .largest_code = 1};
  static constexpr auto kScales = kF16At<0, 2>;

  static Block decode(const std::byte* record, int /*j*/) {
    return make_block(f16_at(record), f16_at(record + 2),
                      [&](int i) { return nibble_at(record + 4, i); });
  }

  static void quantize(const float* values, std::byte* record) {
    const auto fit = round_over_range(values, 15);
    write(record, fit.scale);
    write(record + 2, fit.offset);
    fit.write_nibbles(record + 4);
  }
#endif
};

}  // namespace samebit
