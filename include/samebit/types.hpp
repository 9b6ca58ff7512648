// Element types, weight formats and the other named choices. Enumerator values are fixed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "samebit/export.h"

namespace samebit {

/// The element type of a view.
enum class DType { f32 = 0, f16 = 1, bf16 = 2 };

/// How weights are stored. All but `i8` are GGUF's types of the same names.
enum class Format {
  f32 = 0,
  f16 = 1,
  bf16 = 2,
  i8 = 3,  ///< int8 codes with one f32 scale for each row.
  q8_0 = 4,
  q4_0 = 5,
  q4_1 = 6,
  q5_0 = 7,
  q5_1 = 8,
  q4_k = 9,
  q5_k = 10,
  q6_k = 11,
  iq4_nl = 12,
  iq4_xs = 13,
  mxfp4 = 14,
  q3_k = 15,
  q2_k = 16,
  iq3_s = 17,
  iq3_xxs = 18,
  iq2_xxs = 19,
  iq2_xs = 20,
  iq2_s = 21,
  iq1_s = 22,
  iq1_m = 23,
  tq1_0 = 24,
  tq2_0 = 25,
  q1_0 = 26,
  q2_0 = 27,
  nvfp4 = 28,
  f8_e4m3 = 29,
};

enum class Activation { none = 0, relu = 1, gelu = 2, gelu_tanh = 3, silu = 4 };

enum class Math {
  exact = 0,  ///< The same bits everywhere.
  fast = 1,   ///< Lets a device round differently. CPU lanes are exact either way.
};

/// An IEEE binary16 number. Runtime::cast converts to and from it.
struct f16 {
  std::uint16_t bits;
};

/// A bfloat16 number: the upper half of an f32.
struct bf16 {
  std::uint16_t bits;
};

/// Bytes in one element.
constexpr std::size_t size_of(DType dtype) { return dtype == DType::f32 ? 4 : 2; }

/// The format that keeps elements of `dtype` as they are.
constexpr Format format_of(DType dtype) { return static_cast<Format>(dtype); }

/// Every format, in the order of their values.
SAMEBIT_API std::span<const Format> formats();

/// Whether Runtime::pack can make `format` from floats. The others come from existing blocks.
SAMEBIT_API bool can_pack_floats(Format format);

/// The bytes that one row of `k` weights takes in stored form (see Blocks).
/// Throws if `format` cannot hold such a row.
SAMEBIT_API std::size_t row_bytes(Format format, std::int64_t k);

/// The enumerator's name, as a null-terminated literal.
SAMEBIT_API std::string_view name(DType dtype);
SAMEBIT_API std::string_view name(Format format);
SAMEBIT_API std::string_view name(Activation activation);
SAMEBIT_API std::string_view name(Math math);

/// The enumerator called `text`, in any letter case. The error lists the choices.
SAMEBIT_API DType parse_dtype(std::string_view text);
SAMEBIT_API Format parse_format(std::string_view text);
SAMEBIT_API Activation parse_activation(std::string_view text);
SAMEBIT_API Math parse_math(std::string_view text);

/// The library's version, such as "0.1.0", as a null-terminated literal.
SAMEBIT_API std::string_view version();

}  // namespace samebit
