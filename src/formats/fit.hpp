// Choosing scales and codes for floats. A format's `quantize` lays one of these out as its record.
//
// Every step is a float operation in a fixed order, so the bytes are the same on every machine.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/scalar.hpp"

namespace samebit {

template <int Weights>
struct Fit {
  f16 scale;
  f16 offset;
  /// Of the scale, and of the offset, for each group of weights that has its own.
  std::array<std::int8_t, Weights / 16> multipliers;
  std::array<std::int8_t, Weights / 16> minimums;
  /// As they are stored: with their zero point, or as indices into a codebook.
  std::array<std::uint8_t, Weights> codes;

  /// The inverse of nibble_at, for the 32 codes from `first` on.
  void write_nibbles(std::byte* field, int first = 0) const {
    std::array<std::uint8_t, 16> bytes;
    for (int i = 0; i < 16; ++i)
      bytes[i] = static_cast<std::uint8_t>((codes[first + i] & 15) | codes[first + 16 + i] << 4);
    write(field, bytes);
  }

  void write_fifth_bits(std::byte* field) const {
    std::uint32_t bits = 0;
    for (int i = 0; i < kBlock; i += 8) {
      // The product gathers a bit from each of eight bytes in its top one.
      const auto eight = read<std::uint64_t>(reinterpret_cast<const std::byte*>(&codes[i]));
      bits |= ((eight >> 4 & 0x0101010101010101U) * 0x0102040810204080U) >> 56 << i;
    }
    write(field, bits);
  }
};

// These two only round, as the gguf package does.

/// The value of greatest magnitude gets code 0, and 0 gets the code `zero`.
Fit<kBlock> round_about_zero(const float* values, int zero);
/// The least value gets code 0, and the greatest gets `largest`.
Fit<kBlock> round_over_range(const float* values, int largest);

// These search for the least error, in which large weights count for more.

/// Codes from 0 to `largest`, with a 6-bit multiplier and minimum for each 32.
Fit<kChunk> search_with_minimums(const float* values, int largest);
/// Codes from -32 to 31, with a signed byte as the multiplier of each 16.
Fit<kChunk> search_with_multipliers(const float* values);

/// 16 rising values that fit in a byte, with the nearest of them for each step of a half.
struct Levels {
  template <class... Values>
  consteval explicit Levels(Values... rising) : values{static_cast<float>(rising)...} {
    for (int i = 0, code = 0; i < std::ssize(nearest); ++i) {
      while (code < 15 && static_cast<float>(i - 256) >= values[code] + values[code + 1]) ++code;
      nearest[i] = static_cast<std::uint8_t>(code);
    }
  }

  std::array<float, 16> values;
  std::array<std::uint8_t, 512> nearest = {};
};

Fit<kBlock> search_block(const float* values, const Levels& levels);
/// With a multiplier from -32 to 31 for each 32.
Fit<kChunk> search_chunk(const float* values, const Levels& levels);

}  // namespace samebit
