// What a program needs to know of a weight format, so that it can serve them all alike.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "samebit/export.h"
#include "samebit/types.hpp"
#include "samebit/weights.hpp"

namespace samebit {

/// How a format's products are summed, and so what becomes of the activations.
enum class Arithmetic {
  floats = 0,  ///< They are used as they are.
  rows = 1,    ///< They are rounded to int8, with a scale for each row.
  blocks = 2,  ///< They are rounded to int8, with a scale for each 32.
};

enum class ScaleType {
  f32 = 0,
  f16 = 1,
  exponent = 2,  ///< One byte, which stands for a power of two.
  e4m3 = 3,  ///< One byte, with four bits of exponent and three of fraction. It is always finite.
  scattered_f16 = 4,  ///< Its nibbles, lowest first, are the top ones of four 16-bit fields.
};

/// A float that is stored among the codes.
struct ScaleField {
  ScaleType type;
  int offset;  ///< In bytes, from the start of its block.
};

struct FormatInfo {
  Format format;
  std::string_view name;
  Arithmetic arithmetic;
  /// The type of the weights, if they are elements that a view can have.
  std::optional<DType> dtype;
  /// The weights in one stored block, or 0 if a whole row is one.
  int block_weights;
  /// A row's length must be a multiple of this.
  int k_multiple;
  std::span<const ScaleField> scales;
  /// The type's number in GGUF files and in ggml, if it has one.
  std::optional<int> gguf_type;
  /// What `samebit check` must give.
  std::uint32_t check_crc;
  /// Whether its weights for that are made from floats. Those of other formats are random bytes.
  bool checks_floats;
};

/// Throws if `format` is not an enumerator. The result is never destroyed.
SAMEBIT_API const FormatInfo& format_info(Format format);

/// The format that GGUF and ggml give this number, if the library has it.
SAMEBIT_API std::optional<Format> format_of_gguf_type(int type) noexcept;

/// Throws if a block has a scale that is not finite, as those of a damaged or big-endian file do.
SAMEBIT_API void check_scales(const Blocks& blocks);

}  // namespace samebit
