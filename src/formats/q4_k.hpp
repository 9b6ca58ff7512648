// q4_k: a header, then 256 nibbles, of which each pair of blocks shares 32 bytes.
#pragma once

#include "formats/k_header.hpp"

namespace samebit {

struct Q4K {
  using Record = RecordOf<256, 36>;
  using Codes = CodeClass<15, 0, Scaling::offset>;

  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    return r.nibbles(r.word(4 + 8 * (r.j >> 1) + t), r.j & 1);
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
  static constexpr Description kDescription = {.name = "q4_k",
                                               .gguf_type = 12,
                                               .check_crc = 0xd79ede4c,
                                               .largest_code = 32,
                                               .scales_first = true,
                                               .unrolled = 2};
  static constexpr auto kScales = kF16At<0, 2>;

  static Block decode(const std::byte* record, int j) {
    return KHeader::block(record, j,
                          [&](int i) { return bits_at(record + 16 + 32 * (j / 2) + i, 4, j % 2); });
  }

  static void quantize(const float* values, std::byte* record) {
    const auto fit = search_with_minimums(values, 15);
    std::fill_n(record, Record::kBytes, std::byte{});
    KHeader::store(fit, record, record + 16);
  }
#endif
};

}  // namespace samebit
