// Reading and writing runs: up to four floats of any type, at any stride.
#pragma once

#include "gpu/kernels/place.hpp"

namespace samebit::gpu::kernels {

/// Whether one instruction can move a whole run.
SAMEBIT_FN bool is_vector(Address first, Index stride, DType dtype) {
  return stride == bytes_of(dtype) && (first & (4 * bytes_of(dtype) - 1)) == 0;
}

// Loading is apart from widening, so that other work can go on while loads are under way.

SAMEBIT_FN Words<4> load_vector(Address first, DType dtype) {
  if (dtype == DType::f32) return load<Words<4>>(first);
  if (dtype == kE4m3) return {{load<uint32_t>(first), 0, 0, 0}};
  const auto halves = load<Words<2>>(first);
  return {{halves.at[0], halves.at[1], 0, 0}};
}

/// The first `count` elements, which may be none, and then zeros.
SAMEBIT_FN Words<4> load_elements(Address first, Index stride, int count, DType dtype) {
  Words<4> run = {};
  if (dtype == DType::f32) {
    SAMEBIT_UNROLLED
    for (int i = 0; i < 4; ++i, first += stride) {
      if (i < count) run.at[i] = load<uint32_t>(first);
    }
  } else if (dtype == kE4m3) {
    SAMEBIT_UNROLLED
    for (int i = 0; i < 4; ++i, first += stride) {
      if (i < count) run.at[0] |= uint32_t{load<uint8_t>(first)} << 8 * i;
    }
  } else {
    SAMEBIT_UNROLLED
    for (int i = 0; i < 4; ++i, first += stride) {
      if (i < count) run.at[i / 2] |= uint32_t{load<uint16_t>(first)} << i % 2 * 16;
    }
  }
  return run;
}

/// The low byte. As an f16 it is 256 times too small, and a NaN carries into the exponent's top.
SAMEBIT_FN float widen_e4m3(uint32_t bits) {
  const uint32_t size = (bits & 0x7FU) << 7;
  return widen_f16((bits & 0x80U) << 8 | size | ((size + 0x80U) & 0x4000U)) * 256;
}

SAMEBIT_FN Floats<4> widen_run(Words<4> run, DType dtype) {
  if (dtype == kE4m3) {
    return {{widen_e4m3(run.at[0]), widen_e4m3(run.at[0] >> 8), widen_e4m3(run.at[0] >> 16),
             widen_e4m3(run.at[0] >> 24)}};
  }
  if (dtype == DType::f32) {
    return {{float_of(run.at[0]), float_of(run.at[1]), float_of(run.at[2]), float_of(run.at[3])}};
  }
  if (dtype == DType::f16) {
    return {{widen_f16(run.at[0]), widen_f16(run.at[0] >> 16), widen_f16(run.at[1]),
             widen_f16(run.at[1] >> 16)}};
  }
  return {{float_of(run.at[0] << 16), float_of(run.at[0] & 0xFFFF0000U), float_of(run.at[1] << 16),
           float_of(run.at[1] & 0xFFFF0000U)}};
}

SAMEBIT_FN Words<4> load_run(Address first, Index stride, int count, DType dtype) {
  if (count >= 4 && is_vector(first, stride, dtype)) return load_vector(first, dtype);
  return load_elements(first, stride, count, dtype);
}

/// The bits of a value as an element. Every NaN becomes the same one.
SAMEBIT_FN uint32_t narrow(float value, DType dtype) {
  const bool nan = (bits_of(value) & 0x7FFFFFFFU) > 0x7F800000U;
  if (dtype == DType::f16) return nan ? 0x7E00U : narrow_f16(value);
  const uint32_t bits = nan ? 0x7FC00000U : bits_of(value);
  return dtype == DType::f32 ? bits : (bits + 0x7FFFU + (bits >> 16 & 1)) >> 16;
}

/// Stores the first `count` values from (row, col) on.
SAMEBIT_FN void store_run(Plane plane, Index row, Index col, int count, Floats<4> values) {
  const Address first = address_of(plane, row, col);
  const bool wide = plane.dtype == DType::f32;
  Words<4> run;
  SAMEBIT_UNROLLED
  for (int i = 0; i < 4; ++i) run.at[i] = narrow(values.at[i], plane.dtype);
  if (count >= 4 && is_vector(first, plane.col_stride, plane.dtype)) {
    if (wide) return store(first, run);
    return store(first, Words<2>{{run.at[0] | run.at[1] << 16, run.at[2] | run.at[3] << 16}});
  }
  SAMEBIT_UNROLLED
  for (int i = 0; i < 4; ++i) {
    if (i < count && wide) store(first + i * plane.col_stride, run.at[i]);
    if (i < count && !wide) store(first + i * plane.col_stride, static_cast<uint16_t>(run.at[i]));
  }
}

}  // namespace samebit::gpu::kernels
