#pragma once

#include "cpu/kernels/vectors.hpp"

namespace samebit::cpu {

/// V's operations on `Count` vectors at once, as far as exp needs them. One vector's steps each
/// wait for the last, and a CPU looks too little ahead to overlap enough of them by itself.
template <class V, int Count>
struct Abreast {
  template <class T>
  struct Each {
    T at[Count];

    template <class Body>
    SAMEBIT_INLINE static Each of(const Body& body) {
      Each result;
      SAMEBIT_UNROLL
      for (int i = 0; i < Count; ++i) result.at[i] = body(i);
      return result;
    }
    SAMEBIT_INLINE Each operator+(Each other) const {
      return of([&](int i) SAMEBIT_INLINE_LAMBDA { return at[i] + other.at[i]; });
    }
    SAMEBIT_INLINE Each operator-(float value) const {
      return of([&](int i) SAMEBIT_INLINE_LAMBDA { return at[i] - value; });
    }
    SAMEBIT_INLINE Each operator<<(int places) const {
      return of([&](int i) SAMEBIT_INLINE_LAMBDA { return at[i] << places; });
    }
  };
  using F = Each<typename V::F>;
  using U = Each<typename V::U>;

  SAMEBIT_INLINE static F splat(float value) {
    return F::of([&](int) SAMEBIT_INLINE_LAMBDA { return V::splat(value); });
  }
  SAMEBIT_INLINE static F fma(F a, F b, F c) {
    return F::of([&](int i) SAMEBIT_INLINE_LAMBDA {
      return V::in_order(V::fma(a.at[i], b.at[i], c.at[i]));
    });
  }
  SAMEBIT_INLINE static U bits(F a) {
    return U::of([&](int i) SAMEBIT_INLINE_LAMBDA { return V::bits(a.at[i]); });
  }
  SAMEBIT_INLINE static F from_bits(U a) {
    return F::of([&](int i) SAMEBIT_INLINE_LAMBDA { return V::from_bits(a.at[i]); });
  }
};

}  // namespace samebit::cpu
