// Walking along a row of any length, a vector at a time.
#pragma once

#include "cpu/kernels/vectors.hpp"

namespace samebit::cpu {

/// One vector's place in some rows. If it is not `Whole`, only `count` of its elements are there.
template <class V, bool Whole>
struct Stretch {
  using F = typename V::F;

  Index first;
  Index count;

  [[nodiscard]] SAMEBIT_INLINE F load(const float* row, float padding = 0) const {
    if constexpr (Whole) return V::template load<F>(row + first);
    F values = V::splat(padding);
    __builtin_memcpy(&values, row + first, 4 * count);
    return values;
  }

  /// Each in a word.
  [[nodiscard]] SAMEBIT_INLINE auto load_bytes(const std::byte* row) const {
    if constexpr (Whole) return V::load_bytes(row + first);
    std::byte bytes[16] = {};
    __builtin_memcpy(bytes, row + first, count);
    return V::load_bytes(bytes);
  }

  SAMEBIT_INLINE void store(float* row, F values) const {
    __builtin_memcpy(row + first, &values, Whole ? sizeof values : 4 * count);
  }
};

template <class V, class Body>
SAMEBIT_INLINE void for_each_stretch(Index n, const Body& body) {
  Index first = 0;
  _Pragma("GCC unroll 2") for (; first + V::kWidth <= n; first += V::kWidth) {
    body(Stretch<V, true>{first, V::kWidth});
  }
  if (first < n) body(Stretch<V, false>{first, n - first});
}

}  // namespace samebit::cpu
