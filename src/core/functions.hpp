// The elementary functions, each one fixed sequence of IEEE operations. Changing a step or a
// constant here changes users' bits. V is as in core/activations.hpp.
#pragma once

#include "core/activations.hpp"
#include "core/angles.hpp"

namespace samebit {

/// less_whole_turns, for lanes to call.
float reduce_angle(float angle);

template <class V>
struct Functions {
  using F = typename V::F;

  SAMEBIT_FN static F exp(F x) { return exp_of_sum(x, V::splat(0)); }

  SAMEBIT_FN static F log(F x) {
    const Split parts = split(x);
    const F f = parts.mantissa - 1.0F;
    const F rest =
        polynomial(f, -0.5F, 0x1.555554p-2F, -0x1.000226p-2F, 0x1.99a018p-3F, -0x1.54727ep-3F,
                   0x1.22d9a8p-3F, -0x1.0d838ap-3F, 0x1.055b64p-3F, -0x1.38b858p-4F);
    const F small = V::fma(f * f, rest, parts.exponent * kLn2Low) + f;
    const F finite = V::fma(parts.exponent, V::splat(kLn2), small);
    return x > 0.0F ? (x < infinity() ? finite : x)
                    : (x == 0.0F ? -infinity() : V::splat(SAMEBIT_NAN));
  }

  SAMEBIT_FN static F tanh(F x) {
    const F size = magnitude(x);
    const F square = size * size;
    const F near = V::fma(size * square,
                          polynomial(square, -0x1.555534p-2F, 0x1.110762p-3F, -0x1.b8439ap-5F,
                                     0x1.525328p-6F, -0x1.769df8p-8F),
                          size);
    const F far = 1.0F - 2.0F / (exp(size + size) + 1.0F);
    return V::from_bits(V::bits(size < 0.625F ? near : far) | (V::bits(x) & 0x80000000U));
  }

  SAMEBIT_FN static F sigmoid(F x) {
    const F small = exp(-magnitude(x));
    const F above = x < 0.0F ? small : V::splat(1);
    const F below = 1.0F + small;
    // One step of Newton's mends the rounding of both the sum and the quotient.
    const F inverse = 1.0F / below;
    const F first = above * inverse;
    const F missing = V::fma(-first, 1.0F - below + small, V::fma(-first, below, above));
    return V::fma(missing, inverse, first);
  }

  /// These two take an angle of kLargestAngle at most, or one that is not finite.
  SAMEBIT_FN static F sin(F x) { return x == 0.0F ? x : sine(x, 0); }
  SAMEBIT_FN static F cos(F x) { return sine(x, 1); }

  /// Its special cases are those of C's `pow`.
  SAMEBIT_FN static F pow(F x, F y) {
    const F size = magnitude(x);
    const F steep = magnitude(y);
    const Pair ln = log_in_two_parts(size);
    // Past this, y takes any size but 1 out of range.
    const F power = steep > 0x1p40F ? (y < 0.0F ? V::splat(-0x1p40F) : V::splat(0x1p40F)) : y;
    const F high = ln.high * power;
    const F low = V::fma(ln.low, power, V::fma(ln.high, power, -high));
    F result = exp_of_sum(high, magnitude(high) < 128.0F ? low : V::splat(0));
    result = size == 0.0F ? (y < 0.0F ? infinity() : V::splat(0)) : result;
    result = size == infinity() ? (y < 0.0F ? V::splat(0) : infinity()) : result;

    // Every float from 2^23 on is whole, and every one from 2^24 on is even.
    const F whole = steep < 0x1p23F ? steep + 0x1p23F - 0x1p23F : steep;
    const F even = steep < 0x1p24F ? steep * 0.5F + 0x1p23F - 0x1p23F : steep * 0.5F;
    const F signed_result = V::from_bits(V::bits(result) | (V::bits(x) & 0x80000000U));
    const F fractional = x < 0.0F ? (size < infinity() ? V::splat(SAMEBIT_NAN) : result) : result;
    result = whole == steep ? (even == steep * 0.5F ? result : signed_result) : fractional;
    result = size + steep >= 0.0F ? result : V::splat(SAMEBIT_NAN);
    return x == 1.0F ? V::splat(1) : (y == 0.0F ? V::splat(1) : result);
  }

 private:
  static SAMEBIT_CONSTANT float kShift = 0x1.8p23F;  // Adding it leaves an integer in the low bits.
  static SAMEBIT_CONSTANT float kLn2 = 0x1.62e43p-1F;
  static SAMEBIT_CONSTANT float kLn2Low = -0x1.05c61p-29F;

  /// A number that one float could not hold closely enough.
  struct Pair {
    F high;
    F low;
  };

  struct Split {
    F exponent;
    F mantissa;  ///< Within a factor of the square root of 2 of 1.
  };

  template <class... Coefficients>
  SAMEBIT_FN static F polynomial(F x, Coefficients... coefficients) {
    return Activations<V>::polynomial(x, coefficients...);
  }

  SAMEBIT_FN static F infinity() { return V::from_bits(V::bits(V::splat(0)) + 0x7F800000U); }
  SAMEBIT_FN static F magnitude(F x) { return V::from_bits(V::bits(x) & 0x7FFFFFFFU); }

  /// 2^n, where `shifted` is n + kShift.
  SAMEBIT_FN static F power_of_two(F shifted) {
    return V::from_bits((V::bits(shifted) << 23) + 0x3F800000U);
  }

  /// e^(x + low), where `low` is far below 1.
  SAMEBIT_FN static F exp_of_sum(F x, F low) {
    const F within = x > 89.0F ? V::splat(89) : (x < -105.0F ? V::splat(-105) : x);
    const F n = V::fma(within, V::splat(0x1.715476p+0F), V::splat(kShift)) - kShift;
    const F r = V::fma(n, V::splat(-kLn2), within);
    const F r_low = V::fma(n, V::splat(-kLn2Low), low);
    const F rounded = r + r_low;
    const F rest = polynomial(rounded, 0x1.fffffcp-2F, 0x1.555492p-3F, 0x1.5558bp-5F,
                              0x1.12398ap-7F, 0x1.6a4d7p-10F);
    const F power = V::fma(rounded * rounded, rest, r_low) + r + 1.0F;
    // In two steps, since 2^n itself may be out of range.
    const F first = V::fma(n, V::splat(0.5F), V::splat(kShift));
    return power * power_of_two(first) * power_of_two(n - (first - kShift) + kShift);
  }

  /// For a positive and finite x.
  SAMEBIT_FN static Split split(F x) {
    const F normal = x < 0x1p-126F ? x * 0x1p24F : x;
    const auto moved = V::bits(normal) + (0x3F800000U - 0x3F3504F3U);
    const F biased = V::from_bits((moved >> 23) + 0x4B000000U) - 0x1p23F;
    return {biased - (x < 0x1p-126F ? V::splat(127 + 24) : V::splat(127)),
            V::from_bits((moved & 0x007FFFFFU) + 0x3F3504F3U)};
  }

  /// The first is 0, or at least as large as the second.
  SAMEBIT_FN static Pair add(Pair a, Pair b) {
    const F sum = a.high + b.high;
    return {sum, a.high - sum + b.high + (a.low + b.low)};
  }

  SAMEBIT_FN static Pair multiply(Pair a, Pair b) {
    const F product = a.high * b.high;
    return {product,
            V::fma(a.high, b.low, V::fma(a.low, b.high, V::fma(a.high, b.high, -product)))};
  }

  /// The mantissa's logarithm is 2s + 2s^3 / 3 + ..., where s is (m - 1) / (m + 1).
  SAMEBIT_FN static Pair log_in_two_parts(F x) {
    const Split parts = split(x);
    const F zero = V::splat(0);
    const F f = parts.mantissa - 1.0F;
    const Pair below = add({V::splat(2), zero}, {f, zero});
    const F inverse = 1.0F / below.high;
    const F first = f * inverse;
    const Pair s = {first, V::fma(-first, below.low, V::fma(-first, below.high, f)) * inverse};
    const Pair square = multiply(s, s);
    const F rest =
        square.high * polynomial(square.high, 0x1.999ap-2F, 0x1.24528p-2F, 0x1.dfa11ep-3F);
    const Pair series = add({V::splat(0x1.555556p-1F), V::splat(-0x1.555556p-26F)}, {rest, zero});
    const Pair of_mantissa =
        add({s.high + s.high, s.low + s.low}, multiply(multiply(square, s), series));
    return add(multiply({parts.exponent, zero}, {V::splat(kLn2), V::splat(kLn2Low)}), of_mantissa);
  }

  /// The sine of x plus some quarter turns.
  SAMEBIT_FN static F sine(F x, uint32_t quarters) {
    // Whole turns go first, and then quarters. Both steps with the first part of pi are exact.
    const F turns = V::fma(x, V::splat(0x1.45f306p-3F), V::splat(kShift)) - kShift;
    const F rough = V::fma(turns, V::splat(-0x1.921fb6p+2F), x);
    const F shifted = V::fma(V::fma(turns, V::splat(0x1.777a5cp-23F), rough),
                             V::splat(0x1.45f306p-1F), V::splat(kShift));
    const F n = shifted - kShift;
    const F r =
        V::fma(turns, V::splat(0x1.777a5cp-23F), V::fma(n, V::splat(-0x1.921fb6p+0F), rough)) +
        V::fma(turns, V::splat(0x1.ee59dap-48F), n * 0x1.777a5cp-25F);
    const F square = r * r;
    const F of_sine = V::fma(
        r * square, polynomial(square, -0x1.555546p-3F, 0x1.11076ap-7F, -0x1.994c32p-13F), r);
    const F of_cosine =
        polynomial(square, 1.0F, -0.5F, 0x1.55554ap-5F, -0x1.6c0c1ap-10F, 0x1.99e0e4p-16F);
    const auto quarter = V::bits(shifted) + quarters;
    const F value = (quarter & 1U) == 0U ? of_sine : of_cosine;
    return V::from_bits(V::bits(value) ^ (quarter & 2U) << 30);
  }
};

}  // namespace samebit
