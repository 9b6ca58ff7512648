// q2_k: a 4-bit multiplier and a 4-bit minimum for each 16 weights, 256 2-bit codes, an f16 scale,
// and an f16 for the minimums.
#pragma once

#include "formats/description.hpp"
#include "formats/record.hpp"

namespace samebit {

struct Q2K {
  using Record = RecordOf<256, 21>;
  using Codes = CodeClass<3, 0, Scaling::minimums>;

  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    return two_bit_codes(r, 4, t);
  }
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    return r.f16_in(r.word(20), 0);
  }
  template <class R>
  SAMEBIT_FN static auto offset(R r) {
    return -r.f16_in(r.word(20), 1);
  }
  template <class R>
  SAMEBIT_FN static auto multiplier(R r, int side) {
    return r.multiplier_in(r.nibbles(r.word(r.j >> 1), 0), 2 * (r.j & 1) + side);
  }
  template <class R>
  SAMEBIT_FN static auto minimum(R r, int side) {
    return r.byte_in(r.nibbles(r.word(r.j >> 1), 1), 2 * (r.j & 1) + side);
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = {.name = "q2_k",
                                               .gguf_type = 10,
                                               .check_crc = 0x553e04f7,
                                               .scales_first = true,
                                               .unrolled = 4,
                                               .one_row = true};
  static constexpr auto kScales = kF16At<80, 82>;

  static Block decode(const std::byte* record, int j) {
    Block block = make_block(f16_at(record + 80), -f16_at(record + 82), [&](int i) {
      return bits_at(record + 2 * j + i / 16, 4, 0) * two_bit_code_at(record + 16, j, i);
    });
    block.minimums = {bits_at(record + 2 * j, 4, 1), bits_at(record + 2 * j + 1, 4, 1)};
    return block;
  }
#endif
};

}  // namespace samebit
