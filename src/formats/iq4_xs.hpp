// iq4_xs: an f16 scale, a 6-bit multiplier for each of eight blocks, and nibbles that index a
// codebook.
#pragma once

#include "formats/iq4_nl.hpp"

namespace samebit {

struct Iq4Xs {
  using Record = RecordOf<256, 34>;
  using Codes = CodeClass<kSigned, 0>;

  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    return r.look_up(Iq4Values{}, r.word(2 + 4 * r.j + t % 4), t / 4);
  }
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    const auto biased = (r.word(1) >> 4 * r.j & 0x0F) | (r.word(0) >> (12 + 2 * r.j) & 0x30);
    return r.f16_in(r.word(0), 0) * r.to_float(biased - 32);
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = {.name = "iq4_xs",
                                               .gguf_type = 23,
                                               .check_crc = 0x9cf59cb3,
                                               .largest_code = 2048,
                                               .scales_first = true,
                                               .unrolled = 1};
  static constexpr auto kScales = kF16At<0>;

  static Block decode(const std::byte* record, int j) {
    const int multiplier = bits_at(record + 4, 4, j) + 16 * bits_at(record + 2, 2, j) - 32;
    return make_block(f16_at(record) * static_cast<float>(multiplier), 0, [&](int i) {
      return value_in(Iq4Values{}, nibble_at(record + 8 + 16 * j, i));
    });
  }

  static void quantize(const float* values, std::byte* record) {
    const auto fit = search_chunk(values, Iq4Nl::kLevels);
    write(record, std::array{fit.scale, f16{}, f16{}, f16{}});
    for (int j = 0; j < Record::kBlocks; ++j) {
      put_bits(record + 4, 4, j, fit.multipliers[j] + 32);
      put_bits(record + 2, 2, j, (fit.multipliers[j] + 32) >> 4);
      fit.write_nibbles(record + 8 + 16 * j, kBlock * j);
    }
  }
#endif
};

}  // namespace samebit
