// iq4_nl: an f16 scale and 32 nibbles that index a codebook.
#pragma once

#include "formats/description.hpp"
#include "formats/record.hpp"

namespace samebit {

using Iq4Values =
    Codebook<-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113>;

struct Iq4Nl {
  using Record = RecordOf<32, 4, 2>;
  using Codes = CodeClass<kSigned, 0>;

  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    return r.look_up(Iq4Values{}, r.word(t % 4), t / 4);
  }
  template <class R>
  SAMEBIT_FN static auto scale(R r) {
    return r.short_f16();
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = {
      .name = "iq4_nl", .gguf_type = 20, .check_crc = 0x7bf509d4, .largest_code = 64};
  static constexpr auto kScales = kF16At<0>;
  static constexpr Levels kLevels = levels_of(Iq4Values{});

  static Block decode(const std::byte* record, int /*j*/) {
    return make_block(f16_at(record), 0,
                      [&](int i) { return value_in(Iq4Values{}, nibble_at(record + 2, i)); });
  }

  static void quantize(const float* values, std::byte* record) {
    const auto fit = search_block(values, kLevels);
    write(record, fit.scale);
    fit.write_nibbles(record + 2);
  }
#endif
};

}  // namespace samebit
