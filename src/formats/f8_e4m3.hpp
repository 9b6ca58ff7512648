// f8_e4m3: a byte for each weight, with a sign, four bits of exponent and three of fraction. It
// has no infinity, and its greatest size stands for NaN.
#pragma once

#include "formats/description.hpp"
#include "formats/record.hpp"

namespace samebit {

struct F8E4m3 {
  using Record = RecordOf<1, 0, 1>;

#ifdef SAMEBIT_HOST
  static constexpr DType kElement = kE4m3;
  static constexpr Description kDescription = {
      .name = "f8_e4m3", .gguf_type = 43, .check_crc = 0x903b4dfb};

  static float decode(std::byte weight) {
    const int byte = std::to_integer<int>(weight);
    if (byte % 128 == 127) return SAMEBIT_NAN;
    return byte < 128 ? e4m3_size(byte) : -e4m3_size(byte);
  }
#endif
};

}  // namespace samebit
