// One element at a time: conversions, and the operations that ops/matmul/epilogue.hpp is written
// in.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "core/matrix.hpp"

namespace samebit {

struct Scalar {
  using F = float;
  using U = std::uint32_t;

  static F splat(float value) { return value; }
  static F fma(F a, F b, F c) { return std::fma(a, b, c); }
  static U bits(F value) { return std::bit_cast<U>(value); }
  static F from_bits(U value) { return std::bit_cast<F>(value); }
};

/// Reads a T at any alignment.
template <class T>
T read(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class T>
void write(std::byte* address, T value) {
  std::memcpy(address, &value, sizeof value);
}

inline float widen(bf16 value) { return Scalar::from_bits(std::uint32_t{value.bits} << 16); }

inline float widen(f16 value) {
  const std::uint32_t sign = (value.bits & 0x8000U) << 16;
  const std::uint32_t rest = value.bits & 0x7FFFU;
  if (rest >= 0x7C00) return Scalar::from_bits(sign | 0x7F800000 | rest << 13);
  if (rest >= 0x0400) return Scalar::from_bits(sign | ((rest << 13) + (112U << 23)));
  return Scalar::from_bits(sign | Scalar::bits(static_cast<float>(rest) * 0x1p-24F));
}

/// Drops the low `count` bits, rounding to nearest even.
constexpr std::uint16_t round_off(std::uint32_t bits, int count) {
  return static_cast<std::uint16_t>((bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >>
                                    count);
}

inline bf16 to_bf16(float value) {
  return {std::isnan(value) ? std::uint16_t{0x7FC0} : round_off(Scalar::bits(value), 16)};
}

inline f16 to_f16(float value) {
  if (std::isnan(value)) return {0x7E00};
  const std::uint32_t bits = Scalar::bits(value) & 0x7FFFFFFF;
  const int exponent = static_cast<int>(bits >> 23) - 127;
  std::uint32_t rest = 0;
  if (exponent > 15) {
    rest = 0x7C00;
  } else if (exponent >= -14) {
    rest = round_off(bits - (112U << 23), 13);
  } else if (exponent >= -25) {
    rest = round_off((bits & 0x7FFFFF) | 0x800000, -1 - exponent);
  }
  return {static_cast<std::uint16_t>((Scalar::bits(value) >> 16 & 0x8000) | rest)};
}

inline std::byte* address(const Matrix& matrix, Index row, Index col) {
  return matrix.data + row * matrix.row_stride + col * matrix.col_stride;
}

/// The part of `matrix` that starts at (row, col).
inline Matrix from(Matrix matrix, Index row, Index col) {
  matrix.data = address(matrix, row, col);
  return matrix;
}

inline bool is_same(const Matrix& one, const Matrix& other) {
  return one.data == other.data && one.dtype == other.dtype && one.row_stride == other.row_stride &&
         one.col_stride == other.col_stride;
}

inline Matrix transposed(const Matrix& matrix) {
  return {matrix.data, matrix.col_stride, matrix.row_stride, matrix.dtype};
}

/// An output that takes its values as they are.
inline Output plain_output(const Matrix& d) {
  return {d, {}, {}, {}, 1, 0, Activation::none, nullptr};
}

inline float load(const Matrix& matrix, Index row, Index col) {
  const std::byte* at = address(matrix, row, col);
  if (matrix.dtype == DType::f32) return read<float>(at);
  return matrix.dtype == DType::f16 ? widen(read<f16>(at)) : widen(read<bf16>(at));
}

/// Rounds to the matrix's type. Every NaN is stored as the same one.
inline void store(const Matrix& matrix, Index row, Index col, float value) {
  std::byte* at = address(matrix, row, col);
  switch (matrix.dtype) {
    case DType::f32:
      return write(at, std::isnan(value) ? 0x7FC00000 : Scalar::bits(value));
    case DType::f16:
      return write(at, to_f16(value));
    case DType::bf16:
      return write(at, to_bf16(value));
  }
}

}  // namespace samebit
