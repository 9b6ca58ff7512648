// The RowKernels for a softmax, whether by itself or in attention.
#pragma once

#include "core/activations.hpp"
#include "cpu/rows/abreast.hpp"
#include "cpu/rows/stretch.hpp"
#include "cpu/rows/table.hpp"
#include "ops/rows/softmax.hpp"

namespace samebit::cpu {

/// An exact sum of words, in two words for each element.
template <class V>
class UnitSum {
 public:
  /// It may take this many floats.
  static constexpr Index kMost = 1 << 18;

  SAMEBIT_INLINE void add(typename V::U units) {
    wrapped_ += units;
    highs_ += units >> 16;
  }

  [[nodiscard]] SAMEBIT_INLINE Index total() const {
    const typename V::U lows = wrapped_ - (highs_ << 16);
    Index sum = 0;
    for (int i = 0; i < V::kWidth; ++i) sum += (Index{highs_[i]} << 16) + lows[i];
    return sum;
  }

 private:
  typename V::U wrapped_ = {};
  typename V::U highs_ = {};
};

template <class V>
struct Softmax {
  using F = typename V::F;
  using I = typename V::I;
  using U = typename V::U;
  static constexpr int kWidth = V::kWidth;

  static float greatest(const float* scores, Index n) {
    F tops[4] = {V::splat(kHidden), V::splat(kHidden), V::splat(kHidden), V::splat(kHidden)};
    auto nans = V::any_nan(F{}, F{});
    Index first = 0;
    for (; first + 4 * kWidth <= n; first += 4 * kWidth) {
      SAMEBIT_UNROLL
      for (int i = 0; i < 4; i += 2) {
        const F a = V::template load<F>(scores + first + i * kWidth);
        const F b = V::template load<F>(scores + first + (i + 1) * kWidth);
        nans |= V::any_nan(a, b);
        tops[i] = V::max(tops[i], a);
        tops[i + 1] = V::max(tops[i + 1], b);
      }
    }
    F top = V::max(V::max(tops[0], tops[1]), V::max(tops[2], tops[3]));
    for_each_stretch<V>(n - first, [&](auto at) SAMEBIT_INLINE_LAMBDA {
      const F score = at.load(scores + first, kHidden);
      nans |= V::any_nan(score, score);
      top = V::max(top, score);
    });
    return V::any(nans) ? SAMEBIT_NAN : greatest_in(top);
  }

  static void exponentials(const float* scores, float scale, float top, const float* sizes,
                           float* e, Index n, Index later, Totals& totals) {
    for (Index first = 0; first < n; first += UnitSum<V>::kMost) {
      const Index count = V::min(n - first, UnitSum<V>::kMost);
      sizes ? exponentials<true>(scores + first, scale, top, sizes + first, e + first, count, later,
                                 totals)
            : exponentials<false>(scores + first, scale, top, nullptr, e + first, count, 0, totals);
    }
  }

  static void divide(const float* x, float divisor, float* y, Index n) {
    for_each_stretch<V>(n,
                        [&](auto at) SAMEBIT_INLINE_LAMBDA { at.store(y, at.load(x) / divisor); });
  }

 private:
  SAMEBIT_INLINE static float greatest_in(F values) {
    float each[kWidth];
    V::store(each, values);
    SAMEBIT_UNROLL
    for (int i = kWidth - 1; i > 0; --i)
      each[i / 2] = each[i] > each[i / 2] ? each[i] : each[i / 2];
    return each[0];
  }

  template <bool Sized>
  SAMEBIT_INLINE static void exponentials(const float* scores, float scale, float top,
                                          const float* sizes, float* e, Index n, Index later,
                                          Totals& totals) {
    UnitSum<V> units;
    I count = {};
    F largest = {};
    const auto exponent = [&](auto at) SAMEBIT_INLINE_LAMBDA {
      return at.load(scores, kHidden) * scale - top;
    };
    const auto keep = [&](auto at, F x, F power) SAMEBIT_INLINE_LAMBDA {
      const I counts = x >= kLeastExponent;
      const F kept = V::template as<F>(V::template as<I>(power) & counts);
      at.store(e, kept);
      if constexpr (Sized) {
        count -= counts;
        largest = V::max(largest, kept * at.load(sizes));
      }
      return V::template as<U>(V::to_int(kept * kUnits));
    };

    constexpr int kCount = kWidth == 8 ? 3 : 4;  // Sixteen registers have room for no more.
    using Wide = Abreast<V, kCount>;
    Index first = 0;
    for (; first + kCount * kWidth <= n; first += kCount * kWidth) {
      const auto at = [&](int i) { return Stretch<V, true>{first + i * kWidth, kWidth}; };
      const auto x = Wide::F::of([&](int i) SAMEBIT_INLINE_LAMBDA { return exponent(at(i)); });
      const auto powers = Activations<Wide>::exp(x);
      for (int i = 0; Sized && i < kCount * kWidth; i += kPanel)
        V::template fetch<false>(reinterpret_cast<std::uintptr_t>(scores + first + i) + 4 * later);
      U sum = {};  // Three of them fit in a word.
      SAMEBIT_UNROLL
      for (int i = 0; i < kCount; ++i) {
        sum += keep(at(i), x.at[i], powers.at[i]);
        if (i == 2 || i == kCount - 1) units.add(sum), sum = U{};
      }
    }
    for_each_stretch<V>(n - first, [&](auto at) SAMEBIT_INLINE_LAMBDA {
      at.first += first;
      const F x = exponent(at);
      units.add(keep(at, x, Activations<V>::exp(x)));
    });

    totals.units += units.total();
    if constexpr (Sized) {
      for (int i = 0; i < kWidth; ++i) totals.count += count[i];
      totals.largest = greatest_in(V::max(largest, V::splat(totals.largest)));
    }
  }
};

}  // namespace samebit::cpu
