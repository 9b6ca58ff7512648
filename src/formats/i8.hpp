// i8: an f32 scale for the whole row, and then a signed byte for each weight.
#pragma once

#include "formats/description.hpp"
#include "formats/record.hpp"

namespace samebit {

struct I8 {
  using Record = RecordOf<32, 8>;
  using Codes = CodeClass<kSigned, 0, Scaling::whole_row>;

  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    return r.word(t);
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = {
      .name = "i8", .gguf_type = std::nullopt, .check_crc = 0xcf0762ff};
  static constexpr auto kScales = std::array{ScaleField{ScaleType::f32, 0}};

  static Block decode(const std::byte* record, int /*j*/) {
    return make_block(1, 0, [&](int i) { return read<std::int8_t>(record + i); });
  }
#endif
};

}  // namespace samebit
