// q5_k: a header, 256 fifth bits, then 256 nibbles, of which each pair of blocks shares 32 bytes.
#pragma once

#include "formats/k_header.hpp"

namespace samebit {

struct Q5K {
  using Record = RecordOf<256, 44>;
  using Codes = CodeClass<31, 0, Scaling::offset>;

  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    return r.nibbles(r.word(12 + 8 * (r.j >> 1) + t), r.j & 1) | r.moved_bit(r.word(4 + t), r.j, 4);
  }
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    return KHeader::scale(r);
  }
  template <class R>
  SAMEBIT_FN static auto offset(R r) {
    return KHeader::offset(r);
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = {.name = "q5_k",
                                               .gguf_type = 13,
                                               .check_crc = 0x2ad566a4,
                                               .largest_code = 32,
                                               .scales_first = true,
                                               .unrolled = 2};
  static constexpr auto kScales = kF16At<0, 2>;

  static Block decode(const std::byte* record, int j) {
    return KHeader::block(record, j, [&](int i) {
      return bits_at(record + 48 + 32 * (j / 2) + i, 4, j % 2) +
             16 * bits_at(record + 16 + i, 1, j);
    });
  }

  static void quantize(const float* values, std::byte* record) {
    const auto fit = search_with_minimums(values, 31);
    std::fill_n(record, Record::kBytes, std::byte{});
    KHeader::store(fit, record, record + 48);
    for (int j = 0; j < Record::kBlocks; ++j) {
      for (int i = 0; i < kBlock; ++i)
        put_bits(record + 16 + i, 1, j, fit.codes[kBlock * j + i] >> 4);
    }
  }
#endif
};

}  // namespace samebit
