// q8_0: an f16 scale and 32 signed bytes.
#pragma once

#include "core/rounding.hpp"
#include "formats/description.hpp"
#include "formats/record.hpp"

namespace samebit {

struct Q8_0 {
  using Record = RecordOf<32, 8, 2>;
  using Codes = CodeClass<kSigned, 0>;

  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    return r.word(t);
  }
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    return r.short_f16();
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = {
      .name = "q8_0", .gguf_type = 8, .check_crc = 0xd81e54f7, .largest_code = 127, .caches = true};
  static constexpr auto kScales = kF16At<0>;

  static Block decode(const std::byte* record, int /*j*/) {
    return make_block(f16_at(record), 0, [&](int i) { return read<std::int8_t>(record + 2 + i); });
  }

  static void quantize(const float* values, std::byte* record) {
    const float scale = absmax(values, kBlock) / 127;
    const float inverse = inverse_of(scale);
    std::array<std::int8_t, kBlock> bytes;
    for (int i = 0; i < kBlock; ++i) {
      // Halves round away from zero. Doubling is exact, and unlike std::round this vectorizes.
      const float scaled = values[i] * inverse;
      bytes[i] = static_cast<std::int8_t>(static_cast<int>(2 * scaled) - static_cast<int>(scaled));
    }
    write(record, to_f16(scale));
    write(record + 2, bytes);
  }
#endif
};

}  // namespace samebit
