// The part of a format's file that only the host sees, and what its plain decoder is written with.
//
// A quantized format has `decode(record, j)`, which reads block j a byte at a time. It is the
// reference for the word decoder. With `quantize(values, record)`, it can be made from floats.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>

#include "core/scalar.hpp"
#include "formats/fit.hpp"
#include "formats/record.hpp"
#include "samebit/formats.hpp"

namespace samebit {

inline constexpr int kHalfBlock = kBlock / 2;

inline constexpr std::array kDTypeNames = {"f32", "f16", "bf16"};

struct Description {
  const char* name;
  std::optional<int> gguf_type;
  std::uint32_t check_crc;
  /// With `quantize`: no f16 that it stores need exceed the largest magnitude over this.
  float largest_code = 0;
  /// Attention reads it, and the operation `quantize` writes it.
  bool caches = false;

  // These only help the CPU's kernels to be fast.

  /// Its scales and the like are best decoded together, before a record's codes.
  bool scales_first = false;
  /// The most blocks that a loop unrolls. That turns the places of bit fields into constants, but
  /// weights that stream through L2 push long code out of the caches.
  int unrolled = kChunk / kBlock;
  /// Its loads jump back and forth.
  bool out_of_order = false;
  /// Only a single row decodes it as it goes, one step after another. More rows expand it first.
  bool one_row = false;
};

template <int... Offsets>
inline constexpr std::array<ScaleField, sizeof...(Offsets)> kF16At = {
    ScaleField{ScaleType::f16, Offsets}...};

/// 32 weights, each `scale * code + offset * minimum`, with the scale and minimum of its half.
struct Block {
  std::array<float, 2> scales = {};
  float offset = 0;
  std::array<int, 2> minimums = {1, 1};
  std::array<std::int16_t, kBlock> codes = {};
};

/// A block whose code `i` is `code(i)`.
template <class Code>
Block make_block(float scale, float offset, const Code& code) {
  Block block = {{scale, scale}, offset};
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): a code may be a signed byte.
  for (int i = 0; i < kBlock; ++i) block.codes[i] = static_cast<std::int16_t>(code(i));
  return block;
}

inline float f16_at(const std::byte* field) { return widen(read<f16>(field)); }

/// The `index`th group of `width` bits, counting from the low end of the first byte.
inline int bits_at(const std::byte* field, int width, int index) {
  return std::to_integer<int>(field[index * width / 8]) >> (index * width % 8) & ((1 << width) - 1);
}

/// The inverse of bits_at, in bytes that start as zeros. It takes the low bits of `value`.
inline void put_bits(std::byte* field, int width, int index, int value) {
  field[index * width / 8] |=
      static_cast<std::byte>((value & ((1 << width) - 1)) << (index * width % 8));
}

/// An f16 of ScaleType::scattered_f16.
inline float scattered_f16_at(const std::byte* field) {
  int bits = 0;
  for (int i = 0; i < 4; ++i) bits |= bits_at(field, 4, 4 * i + 3) << 4 * i;
  return widen(f16{static_cast<std::uint16_t>(bits)});
}

/// The size that the low seven bits of an 8-bit float stand for, if none of them meant NaN.
inline float e4m3_size(int byte) {
  const int exponent = byte >> 3 & 15;
  const int fraction = byte & 7;
  return static_cast<float>(exponent == 0 ? fraction : (8 + fraction) << (exponent - 1)) / 512;
}

/// Code `i` of 32 that 16 bytes hold: the low nibbles, then the high ones.
inline int nibble_at(const std::byte* field, int i) { return bits_at(field + i % 16, 4, i / 16); }

/// Code `i` of block `j`, where 32 bytes hold two bits for each of four blocks.
inline int two_bit_code_at(const std::byte* field, int j, int i) {
  return bits_at(field + 32 * (j / 4) + i, 2, j % 4);
}

template <int... Values>
int value_in(Codebook<Values...> /*codebook*/, int code) {
  static constexpr std::array kValues = {Values...};
  return kValues[code];
}

template <int... Values>
consteval Levels levels_of(Codebook<Values...> /*codebook*/) {
  return Levels(Values...);
}

/// What a quantizer multiplies by. A scale too small to invert makes a block of zeros.
inline float inverse_of(float scale) {
  const float inverse = 1 / scale;
  return std::isinf(inverse) ? 0 : inverse;
}

}  // namespace samebit
