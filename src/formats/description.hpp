// The part of a format's file that only the host sees, and what its plain decoder is written with.
//
// A quantized format has `decode(record, j)`, which reads block j a byte at a time. It is the
// reference for the word decoder. With `quantize(values, record)`, it can be made from 32 floats.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>

#include "core/scalar.hpp"
#include "formats/record.hpp"
#include "samebit/formats.hpp"

namespace samebit {

inline constexpr std::array kDTypeNames = {"f32", "f16", "bf16"};

struct Description {
  const char* name;
  std::optional<int> gguf_type;
  std::uint32_t check_crc;
  /// The scale that `quantize` stores as f16 is the largest magnitude over this.
  float largest_code = 0;

  // These three only help the CPU's kernels to be fast.

  /// Its scales and the like are best decoded together, before a record's codes.
  bool scales_first = false;
  /// The blocks of a record differ only in where they are, so unrolling them gains nothing.
  bool alike_blocks = false;
  /// Its loads jump back and forth.
  bool out_of_order = false;
};

template <int... Offsets>
inline constexpr std::array<ScaleField, sizeof...(Offsets)> kF16At = {
    ScaleField{ScaleType::f16, Offsets}...};

/// 32 weights, each `scale * code + offset`.
struct Block {
  float scale = 0;
  float offset = 0;
  std::array<std::int16_t, kBlock> codes = {};
};

/// A block whose code `i` is `code(i)`.
template <class Code>
Block make_block(float scale, float offset, const Code& code) {
  Block block = {scale, offset};
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): a code may be a signed byte.
  for (int i = 0; i < kBlock; ++i) block.codes[i] = static_cast<std::int16_t>(code(i));
  return block;
}

inline float f16_at(const std::byte* field) { return widen(read<f16>(field)); }

/// The `index`th group of `width` bits, counting from the low end of the first byte.
inline int bits_at(const std::byte* field, int width, int index) {
  return std::to_integer<int>(field[index * width / 8]) >> (index * width % 8) & ((1 << width) - 1);
}

/// Code `i` of 32 that 16 bytes hold: the low nibbles, then the high ones.
inline int nibble_at(const std::byte* field, int i) { return bits_at(field + i % 16, 4, i / 16); }

template <int... Values>
int value_in(Codebook<Values...> /*codebook*/, int code) {
  static constexpr std::array kValues = {Values...};
  return kValues[code];
}

/// What a quantizer multiplies by. A scale too small to invert makes a block of zeros.
inline float inverse_of(float scale) {
  const float inverse = 1 / scale;
  return std::isinf(inverse) ? 0 : inverse;
}

}  // namespace samebit
