// nvfp4: four 8-bit float scales, and for each 16 nibbles that index a codebook: the low ones of
// eight bytes, and then the high ones.
#pragma once

#include "formats/mxfp4.hpp"

namespace samebit {

struct Nvfp4 {
  using Record = RecordOf<64, 9>;
  using Codes = CodeClass<63, 32, Scaling::halves>;

  template <class R>
  SAMEBIT_FN static auto codes(R r, int t) {
    return r.look_up(Fp4Values{}, r.word(1 + 4 * r.j + t / 4 * 2 + t % 2), t / 2 % 2);
  }
  /// Half the byte's size, as the codes are doubled. 0x7F stands for 0, and no sign counts.
  template <class R>
  SAMEBIT_FN static auto scale(R r, int side) {
    const auto byte = r.byte_in(r.word(0), 2 * r.j + side);
    const auto size = byte == 0x7FU ? decltype(byte){} : byte & 0x7FU;
    return size >> 3 == 0U ? r.to_float(size) * 0x1p-10F : r.from_bits((size << 20) + (119U << 23));
  }

#ifdef SAMEBIT_HOST
  static constexpr Description kDescription = {
      .name = "nvfp4", .gguf_type = 40, .check_crc = 0x588ab3cd, .one_row = true};
  static constexpr auto kScales =
      std::array{ScaleField{ScaleType::e4m3, 0}, ScaleField{ScaleType::e4m3, 1},
                 ScaleField{ScaleType::e4m3, 2}, ScaleField{ScaleType::e4m3, 3}};

  static Block decode(const std::byte* record, int j) {
    Block block = make_block(0, 0, [&](int i) {
      return value_in(Fp4Values{}, bits_at(record + 4 + 16 * j + i / 16 * 8 + i % 8, 4, i / 8 % 2));
    });
    for (int side = 0; side < 2; ++side) {
      const int byte = bits_at(record, 8, 2 * j + side);
      block.scales[side] = byte == 0x7F ? 0 : e4m3_size(byte) / 2;
    }
    return block;
  }
#endif
};

}  // namespace samebit
