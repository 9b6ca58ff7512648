// The formats whose weights are plain elements.
#pragma once

#include "formats/description.hpp"
#include "formats/record.hpp"

namespace samebit {

template <DType Type, int GgufType, uint32_t Crc>
struct Elements {
  using Record = RecordOf<1, Type == DType::f32 ? 1 : 0, Type == DType::f32 ? 0 : 2>;

#ifdef SAMEBIT_HOST
  static constexpr DType kElement = Type;
  static constexpr Description kDescription = {kDTypeNames[static_cast<int>(Type)], GgufType, Crc};
#endif
};

using F32 = Elements<DType::f32, 0, 0x62914de3>;
using F16 = Elements<DType::f16, 1, 0xf622c823>;
using Bf16 = Elements<DType::bf16, 30, 0xefd8acdb>;

}  // namespace samebit
