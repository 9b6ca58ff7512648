// q6_k: 256 nibbles, their top two bits, a signed multiplier for each 16, and an f16 scale.
#pragma once

#include "formats/description.hpp"
#include "formats/record.hpp"

namespace samebit {

struct Q6K {
  using Record = RecordOf<256, 52, 0, 2>;
  using Codes = CodeClass<63, 32, Scaling::multipliers>;

  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    const auto low = r.word(16 * (r.j >> 2) + 8 * (r.j & 1) + t) >> 2 * (r.j & 2);
    const auto high = r.to_fifth(r.word(32 + 8 * (r.j >> 2) + t), 2 * (r.j & 3));
    return (low & 0x0F0F0F0FU) | (high & 0x30303030U);
  }
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    return r.short_f16();
  }
  template <class R>
  SAMEBIT_FN static auto multiplier(R r, int side) {
    return r.multiplier_in(r.word(48 + (r.j >> 1)), 2 * (r.j & 1) + side);
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = {.name = "q6_k",
                                               .gguf_type = 14,
                                               .check_crc = 0x835d463a,
                                               .largest_code = 2048,
                                               .unrolled = 4,
                                               .out_of_order = true};
  static constexpr auto kScales = kF16At<208>;

  static Block decode(const std::byte* record, int j) {
    return make_block(f16_at(record + 208), 0, [&](int i) {
      const int low = bits_at(record + 64 * (j / 4) + 32 * (j % 2) + i, 4, j / 2 % 2);
      const int high = bits_at(record + 128 + 32 * (j / 4) + i, 2, j % 4);
      return read<std::int8_t>(record + 192 + 2 * j + i / 16) * (low + 16 * high - 32);
    });
  }

  static void quantize(const float* values, std::byte* record) {
    const auto fit = search_with_multipliers(values);
    std::fill_n(record, Record::kBytes, std::byte{});
    for (int j = 0; j < Record::kBlocks; ++j) {
      for (int i = 0; i < kBlock; ++i) {
        const int code = fit.codes[kBlock * j + i];
        put_bits(record + 64 * (j / 4) + 32 * (j % 2) + i, 4, j / 2 % 2, code);
        put_bits(record + 128 + 32 * (j / 4) + i, 2, j % 4, code >> 4);
      }
    }
    write(record + 192, fit.multipliers);
    write(record + 208, fit.scale);
  }
#endif
};

}  // namespace samebit
