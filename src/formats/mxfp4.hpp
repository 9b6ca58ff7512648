// mxfp4: an 8-bit exponent and 32 nibbles that index a codebook.
#pragma once

#include "formats/description.hpp"
#include "formats/record.hpp"

namespace samebit {

using Fp4Values = Codebook<0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12>;

struct Mxfp4 {
  using Record = RecordOf<32, 4, 1>;
  using Codes = CodeClass<31, 16>;

  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    return r.look_up(Fp4Values{}, r.word(t % 4), t / 4);
  }
  /// 2^(e - 128), which is subnormal for the first two exponents.
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    const auto e = r.short_byte();
    return r.from_bits(e >> 1 == 0U ? (e + 1) << 21 : (e - 1) << 23);
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = {
      .name = "mxfp4", .gguf_type = 39, .check_crc = 0xde762a15};
  static constexpr auto kScales = std::array{ScaleField{ScaleType::exponent, 0}};

  static Block decode(const std::byte* record, int /*j*/) {
    return make_block(std::ldexp(1.0F, bits_at(record, 8, 0) - 128), 0,
                      [&](int i) { return value_in(Fp4Values{}, nibble_at(record + 1, i)); });
  }
#endif
};

}  // namespace samebit
