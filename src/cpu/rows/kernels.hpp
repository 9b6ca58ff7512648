// The RowKernels for norms, rope, elementwise functions and quantizing.
#pragma once

#include "core/functions.hpp"
#include "cpu/rows/abreast.hpp"
#include "cpu/rows/stretch.hpp"
#include "cpu/rows/table.hpp"
#include "ops/rows/rows.hpp"

namespace samebit::cpu {

template <class V>
struct AlongRows {
  using F = typename V::F;
  using I = typename V::I;
  using U = typename V::U;
  static constexpr int kWidth = V::kWidth;

  static void map(Function function, const float* x, const float* exponent, const float* gate,
                  float* y, Index n) {
    const Index whole = n / kMapped * kMapped;
    map_whole(function, x, exponent, gate, y, whole);
    if (whole == n) return;
    // The functions are too long to have a second copy for the end of a row.
    float last[3][kMapped] = {};
    const Index bytes = 4 * (n - whole);
    __builtin_memcpy(last[0], x + whole, bytes);
    if (exponent) __builtin_memcpy(last[1], exponent + whole, bytes);
    if (gate) __builtin_memcpy(last[2], gate + whole, bytes);
    map_whole(function, last[0], last[1], gate ? last[2] : nullptr, last[0], kMapped);
    __builtin_memcpy(y + whole, last[0], bytes);
  }

  static void add_products(const float* x, const float* factor, Index n, float* strands) {
    if (!factor) return add(n, strands, [&](auto at, F sum) { return sum + at.load(x); });
    add(n, strands, [&](auto at, F sum) { return V::fma(at.load(x), at.load(factor), sum); });
  }

  static void add_squares(const float* x, float mean, Index n, float* strands) {
    add(n, strands, [&](auto at, F sum) {
      const F centred = at.load(x) - mean;
      return V::fma(centred, centred, sum);
    });
  }

  static void normalize(const float* x, float mean, float scale, const float* weight,
                        const float* bias, float* y, Index n) {
    for_each_stretch<V>(n, [&](auto at) SAMEBIT_INLINE_LAMBDA {
      F value = (at.load(x) - mean) * scale;
      if (weight) value *= at.load(weight);
      if (bias) value += at.load(bias);
      at.store(y, V::one_nan(value));
    });
  }

  static void rotate(Pairing pairing, const float* x, const float* cos, const float* sin, float* y,
                     Index n) {
    if (pairing == Pairing::halves) {
      return for_each_stretch<V>(n / 2, [&](auto at) SAMEBIT_INLINE_LAMBDA {
        const F a = at.load(x);
        const F b = at.load(x + n / 2);
        const F c = at.load(cos);
        const F s = at.load(sin);
        at.store(y, V::one_nan(V::fma(a, c, -(b * s))));
        at.store(y + n / 2, V::one_nan(V::fma(b, c, a * s)));
      });
    }
    const U swap = ((V::numbers() & 3) ^ 1) * 0x04040404U + 0x03020100U;
    for_each_stretch<V>(n, [&](auto at) SAMEBIT_INLINE_LAMBDA {
      const F own = at.load(x);
      const F other = V::from_bits(V::shuffle(V::bits(own), swap));
      at.store(y, V::one_nan(V::fma(own, at.load(cos), other * at.load(sin))));
    });
  }

  /// The bytes are those of each format's own `quantize`.
  static bool quantize(Stored kind, const float* block, std::byte* record) {
    constexpr int kVectors = kBlock / kWidth;
    // As integers, the greatest value and the greatest negated one, or a NaN.
    I peaks[kWidth < 8 ? kWidth : 8] = {V::template load<I>(block)};
    peaks[1] = peaks[0] ^ INT32_MIN;
    SAMEBIT_UNROLL
    for (int i = 1; i < kVectors; ++i) {
      const I bits = V::template load<I>(block + i * kWidth);
      peaks[0] = V::max(peaks[0], bits);
      peaks[1] = V::max(peaks[1], bits ^ INT32_MIN);
    }
    const I both = V::largest(peaks);
    const auto largest = V::template as<float>(both[0] > both[1] ? both[0] : both[1]);
    const bool bytes = kind == Stored::bytes;
    float scale = largest / (bytes ? 127.0F : 8.0F);
    if (!(scale < 65520)) return false;
    if (!bytes) {  // The first value of that size has the code 0.
      const float* first = block;
      while (both[0] == both[1] && __builtin_fabsf(*first) != largest) ++first;
      if (both[0] == both[1] ? !__builtin_signbit(*first) : both[0] > both[1]) scale = -scale;
    }
    const float inverse = __builtin_isinf(1 / scale) ? 0 : 1 / scale;

    F codes[kVectors];
    SAMEBIT_UNROLL
    for (int i = 0; i < kVectors; ++i) {
      const F scaled = V::template load<F>(block + i * kWidth) * inverse;
      const I nibble = __builtin_convertvector(scaled + 8.5F, I);
      codes[i] = V::to_float(bytes ? __builtin_convertvector(scaled + scaled, I) -
                                         __builtin_convertvector(scaled, I)
                                   : (nibble < 15 ? nibble : 15));
    }
    using Half = typename VectorOf<std::uint32_t, 16>::Type;
    Half halves[2];
    V::store_codes(reinterpret_cast<std::int8_t*>(halves), codes);
    std::byte scales[2 * kWidth];
    V::store_f16(scales, V::splat(scale));
    __builtin_memcpy(record, scales, 2);
    V::store(record + 2, bytes ? halves[0] : halves[0] | halves[1] << 4);
    if (bytes) V::store(record + 18, halves[1]);
    return true;
  }

 private:
  static constexpr int kTogether = 2;
  static constexpr int kMapped = kTogether * kWidth;

  /// Adds terms to the strands. `step(at, sum)` returns the new sum of those at one stretch.
  template <class Step>
  SAMEBIT_INLINE static void add(Index n, float* strands, const Step& step) {
    constexpr int kVectors = kStrands / kWidth;
    F sums[kVectors];
    SAMEBIT_UNROLL
    for (int i = 0; i < kVectors; ++i) sums[i] = V::template load<F>(strands + i * kWidth);
    Index first = 0;
    for (; first + kStrands <= n; first += kStrands) {
      SAMEBIT_UNROLL
      for (int i = 0; i < kVectors; ++i)
        sums[i] = step(Stretch<V, true>{first + i * kWidth, kWidth}, sums[i]);
    }
    SAMEBIT_UNROLL
    for (int i = 0; i < kVectors; ++i) V::store(strands + i * kWidth, sums[i]);
    for (Index i = 0; first + i < n; i += kWidth) {
      const Stretch<V, false> own = {i, V::min(kWidth, n - first - i)};
      own.store(strands, step(Stretch<V, false>{first + i, own.count}, own.load(strands)));
    }
  }

  SAMEBIT_INLINE static F reduce_angles(F angles) {
    const F large =
        V::from_bits(V::bits(angles) & 0x7FFFFFFFU) > kLargestAngle ? V::splat(SAMEBIT_NAN) : F{};
    if (!V::any(V::any_nan(large, large))) [[likely]]
      return angles;
    float each[kWidth];
    V::store(each, angles);
    for (float& angle : each) angle = reduce_angle(angle);
    return V::template load<F>(each);
  }

  /// The steps of Activations' silu, on several vectors at once. Returns how many floats it took.
  static Index silu_abreast(const float* x, const float* gate, float* y, Index n) {
    constexpr int kCount = 2 * kTogether;
    using Wide = Abreast<V, kCount>;
    // With limits that it knows, g++ compares and blends, where min and max would do.
    const F most = V::in_order(V::splat(80));
    const F least = V::in_order(V::splat(-80));
    Index first = 0;
    for (; first + kCount * kWidth <= n; first += kCount * kWidth) {
      const auto at = [&](int i) { return Stretch<V, true>{first + i * kWidth, kWidth}; };
      const auto powers = Activations<Wide>::exp(Wide::F::of([&](int i) SAMEBIT_INLINE_LAMBDA {
        const F v = at(i).load(x);
        return -V::max(v < most ? v : most, least);
      }));
      SAMEBIT_UNROLL
      for (int i = 0; i < kCount; ++i) {
        const F v = at(i).load(x);
        const F value = v < least ? F{} : v / (powers.at[i] + 1.0F);
        at(i).store(y, V::one_nan(gate ? value * at(i).load(gate) : value));
      }
    }
    return first;
  }

  [[gnu::noinline]] static void map_whole(Function function, const float* x, const float* exponent,
                                          const float* gate, float* y, Index n) {
    using Math = Functions<V>;
    const Index done = function == Function::silu ? silu_abreast(x, gate, y, n) : 0;
    const auto loop = [&](const auto& apply) SAMEBIT_INLINE_LAMBDA {
      for (Index first = done; first < n; first += kMapped) {
        F values[kTogether];
        SAMEBIT_UNROLL
        for (int i = 0; i < kTogether; ++i)
          values[i] = apply(V::template load<F>(x + first + i * kWidth), first + i * kWidth);
        SAMEBIT_UNROLL
        for (int i = 0; i < kTogether; ++i) {
          if (gate) values[i] *= V::template load<F>(gate + first + i * kWidth);
          V::store(y + first + i * kWidth, V::one_nan(values[i]));
        }
      }
    };
    const auto activate = [&](Activation activation) SAMEBIT_INLINE_LAMBDA {
      loop([&](F v, Index) SAMEBIT_INLINE_LAMBDA {
        F one[1] = {v};
        Activations<V>::apply(activation, one);
        return *one;
      });
    };
    // clang-format off
    switch (function) {
      case Function::none: return activate(Activation::none);
      case Function::relu: return activate(Activation::relu);
      case Function::gelu: return activate(Activation::gelu);
      case Function::gelu_tanh: return activate(Activation::gelu_tanh);
      case Function::silu: return activate(Activation::silu);
      case Function::exp: return loop([](F v, Index) SAMEBIT_INLINE_LAMBDA { return Math::exp(v); });
      case Function::log: return loop([](F v, Index) SAMEBIT_INLINE_LAMBDA { return Math::log(v); });
      case Function::tanh: return loop([](F v, Index) SAMEBIT_INLINE_LAMBDA { return Math::tanh(v); });
      case Function::sigmoid:
        return loop([](F v, Index) SAMEBIT_INLINE_LAMBDA { return Math::sigmoid(v); });
      case Function::sin:
        return loop([](F v, Index) SAMEBIT_INLINE_LAMBDA { return Math::sin(reduce_angles(v)); });
      case Function::cos:
        return loop([](F v, Index) SAMEBIT_INLINE_LAMBDA { return Math::cos(reduce_angles(v)); });
      case Function::pow:
        return loop([&](F v, Index at) SAMEBIT_INLINE_LAMBDA {
          return Math::pow(v, V::template load<F>(exponent + at));
        });
    }
    // clang-format on
  }
};

}  // namespace samebit::cpu
