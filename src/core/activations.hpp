// The activations, each one fixed sequence of IEEE operations. Changing a step or a constant here
// changes users' bits.
//
// V is Scalar, or a lane's or a GPU's operations, so every lane runs this same text.
#pragma once

#include "core/dialect.hpp"

namespace samebit {

template <class V>
struct Activations {
  using F = typename V::F;

  template <int Count>
  SAMEBIT_FN static void apply(Activation activation, SAMEBIT_THREAD F (&v)[Count]) {
    if (activation == Activation::none) return;
    if (activation == Activation::relu) {
      for (SAMEBIT_THREAD F& one : v) one = one <= 0.0F ? V::splat(0) : one;
    } else if (activation == Activation::gelu) {
      for (SAMEBIT_THREAD F& one : v) one = gelu(one);
    } else if (activation == Activation::gelu_tanh) {
      // (1 + tanh(u)) / 2 is sigmoid(2u), and u is sqrt(2 / pi) * (v + 0.044715 v^3).
      for (SAMEBIT_THREAD F& one : v)
        one = times_sigmoid(one, one * polynomial(one * one, 0x1.988454p+0F, 0x1.2444f2p-4F));
    } else {
      for (SAMEBIT_THREAD F& one : v) one = times_sigmoid(one, one);
    }
  }

  /// Horner's rule, with the lowest power's coefficient first.
  template <class... Rest>
  SAMEBIT_FN static F polynomial([[maybe_unused]] F x, float first, Rest... rest) {
    if constexpr (sizeof...(rest) == 0) {
      return V::splat(first);
    } else {
      return V::fma(polynomial(x, rest...), x, V::splat(first));
    }
  }

  /// e^x for |x| <= 80, as 2^n * e^r.
  SAMEBIT_FN static F exp(F x) {
    constexpr float kShift = 0x1.8p23F;  // Adding it leaves an integer in the low bits.
    const F shifted = V::fma(x, V::splat(0x1.715476p+0F), V::splat(kShift));
    const F n = shifted - kShift;
    const F r = V::fma(n, V::splat(0x1.05c610p-29F), V::fma(n, V::splat(-0x1.62e430p-1F), x));
    const F power = polynomial(r, 1.0F, 0x1.fffff6p-1F, 0x1.fffdaep-2F, 0x1.555a9ep-3F,
                               0x1.5743f8p-5F, 0x1.0fa12ep-7F);
    return V::from_bits(V::bits(power) + (V::bits(shifted) << 23));
  }

 private:
  // In both functions below, the limits keep every step a normal number, and a NaN passes through
  // v alone.

  SAMEBIT_FN static F times_sigmoid(F v, F z) {
    const F below = z < 80.0F ? z : V::splat(80);
    const F within = below > -80.0F ? below : V::splat(-80);
    return z < -80.0F ? V::splat(0) : v / (exp(-within) + 1.0F);
  }

  /// The normal distribution's tail beyond x is e^(-x^2 / 2) times a polynomial in t.
  SAMEBIT_FN static F gelu(F v) {
    const F size = V::from_bits(V::bits(v) & 0x7FFFFFFFU);
    const F x = size < 12.0F ? size : V::splat(12);
    const F t = 1.0F / polynomial(x, 1.0F, 0.3125F);
    const F ratio = t * polynomial(t, 0x1.fd881cp-4F, 0x1.035054p-3F, 0x1.ce168ap-4F,
                                   0x1.d008c2p-5F, 0x1.256a3ep-3F, -0x1.0518b6p-4F);
    const F tail = exp(x * x * -0.5F) * ratio;
    return v < -12.0F ? V::splat(0) : v * (v < 0.0F ? tail : 1.0F - tail);
  }
};

}  // namespace samebit
