// The RowKernels that are attention's alone. Its two products run on matmul's tiles.
#pragma once

#include "core/functions.hpp"
#include "cpu/rows/softmax_kernels.hpp"
#include "ops/attention/weights.hpp"

namespace samebit::cpu {

template <class V>
struct Attending {
  using F = typename V::F;
  using I = typename V::I;
  using U = typename V::U;
  static constexpr int kWidth = V::kWidth;

  static void score(const Scoring& given, float* dots, Index n) {
    const Scoring how = given;
    const float mask_scale = how.mask_scale ? *how.mask_scale : 1;
    const float slope = how.slope ? *how.slope : 0;
    for_each_stretch<V>(n, [&](auto at) SAMEBIT_INLINE_LAMBDA {
      F score = at.load(dots) * how.scale;
      if (how.softcap > 0) score = how.softcap * Functions<V>::tanh(score / how.softcap);
      const F mask = how.mask ? at.load(how.mask) : F{};
      F added = mask * mask_scale;
      if (how.slope) {
        const I distance =
            V::template as<I>(V::numbers()) + (how.distance + static_cast<int>(at.first));
        added -= slope * V::to_float(distance < 0 ? -distance : distance);
      }
      score = mask == kHidden ? mask : score + added;
      if (how.visible) score = at.load_bytes(how.visible) == 0 ? V::splat(kHidden) : score;
      at.store(dots, score);
    });
  }

  static bool measure(Stored kind, const Matrix& rows, Index count, Index depth, Index lead,
                      float* sizes) {
    // clang-format off
    switch (kind) {
      case Stored::f32: return measure<Stored::f32>(rows, count, 4 * depth, lead, sizes);
      case Stored::f16: return measure<Stored::f16>(rows, count, 2 * depth, lead, sizes);
      case Stored::bf16: return measure<Stored::bf16>(rows, count, 2 * depth, lead, sizes);
      case Stored::bytes: return measure<Stored::bytes>(rows, count, depth / kBlock * 34, lead, sizes);
      default: return measure<Stored::nibbles>(rows, count, depth / kBlock * 18, lead, sizes);
    }
    // clang-format on
  }

  static void decode(Stored kind, const Matrix& rows, Index count, Index depth, const Panels& to) {
    kind == Stored::bytes ? decode<Stored::bytes>(rows, count, depth, to)
                          : decode<Stored::nibbles>(rows, count, depth, to);
  }

  static Index mass(const float* e, const float* sizes, float scale, Index n) {
    Index total = 0;
    for (Index first = 0; first < n; first += UnitSum<V>::kMost) {
      UnitSum<V> units;
      const Index end = V::min(n, first + UnitSum<V>::kMost);
      for (Index j = first; j < end; j += kPanel) {
        U sum = {};
        SAMEBIT_UNROLL
        for (int i = 0; i < kPanel; i += kWidth) {
          const F t = V::template load<F>(e + j + i) * V::template load<F>(sizes + j + i);
          sum += V::template as<U>(V::to_int(t * scale));
          if (i / kWidth % 2 == 1 || kWidth == kPanel) units.add(sum), sum = U{};
        }
      }
      total += units.total();
    }
    return total;
  }

  static void weigh(float* e, float gain, Index n) {
    _Pragma("GCC unroll 2") for (Index j = 0; j < n; j += kWidth) {
      const F value = V::template load<F>(e + j);
      // The comparison gives -1 for a key that counts.
      V::store(e + j, V::bits(value * gain) | V::template as<U>(value > 0.0F) >> 31);
    }
  }

  static Index find_heavy(const float* weights, const float* sizes, Index n) {
    // 256 of these are within 2^22.
    constexpr float kHeavy = 16000;
    for (Index j = 0; j < n; j += kPanel) {
      F most = {};
      SAMEBIT_UNROLL
      for (int i = 0; i < kPanel; i += kWidth)
        most =
            V::max(most, V::template load<F>(weights + j + i) * V::template load<F>(sizes + j + i));
      const F flags = V::template as<F>(most > kHeavy);  // All ones is a NaN.
      if (!V::any(V::any_nan(flags, flags))) continue;
      while (!(weights[j] * sizes[j] > kHeavy)) ++j;
      return j;
    }
    return n;
  }

  static void add_heavy(float weight, const float* values, std::int32_t* sums, Index n) {
    constexpr float kCoarseStart = 0x1.8p32F;
    for (Index c = 0; c < n; c += kWidth) {
      const F v = V::template load<F>(values + c);
      const F coarse = V::fma(V::splat(weight), v, V::splat(kCoarseStart)) - kCoarseStart;
      const F fine = V::fma(V::splat(weight), v, kSumStart - coarse);
      V::store(sums + c, V::template load<U>(sums + c) + V::template as<U>(V::to_int(coarse)) +
                             gain_in(fine));
    }
  }

  static void add_gains(const float* floats, std::int32_t* sums, Index n) {
    _Pragma("GCC unroll 2") for (Index c = 0; c < n; c += kWidth) {
      V::store(sums + c, V::template load<U>(sums + c) + gain_in(V::template load<F>(floats + c)));
    }
  }

  static void average(const std::int32_t* sums, float gain, float total, float* y, Index n) {
    for (Index c = 0; c < n; c += kWidth)
      V::store(y + c, V::to_float(V::template load<I>(sums + c)) / gain / total);
  }

 private:
  SAMEBIT_INLINE static U gain_in(F sum) { return V::bits(sum) - V::bits(V::splat(kSumStart)); }

  template <Stored Kind>
  static constexpr int kRecordBytes = Kind == Stored::bytes ? 34 : 18;

  /// Both kinds of record start with an f16, which this puts in every element.
  SAMEBIT_INLINE static F scale_of(const std::byte* record) {
    using Halves = typename VectorOf<std::uint16_t, 2 * kWidth>::Type;
    const Halves halves = V::template load<std::uint16_t>(record) + Halves{};
    return V::load_f16(&halves);
  }

  /// The codes of a record, from `first` on.
  template <Stored Kind>
  SAMEBIT_INLINE static I codes_of(const std::byte* record, int first) {
    if constexpr (Kind == Stored::bytes) return V::load_codes(record + 2 + first);
    const U bytes = V::load_bytes(record + 2 + first % 16);
    return V::template as<I>(first < 16 ? bytes & 15 : bytes >> 4) - 8;
  }

  /// Bits whose greatest, as integers, are those of the row's largest magnitude. For halves, they
  /// are the upper 16.
  template <Stored Kind>
  SAMEBIT_INLINE static I magnitudes(const std::byte* row, Index bytes) {
    I most = {};
    if constexpr (Kind >= Stored::bytes) {
      for (const std::byte* record = row; record < row + bytes; record += kRecordBytes<Kind>) {
        I code = {};
        SAMEBIT_UNROLL
        for (int i = 0; i < kBlock; i += kWidth) {
          const I codes = codes_of<Kind>(record, i);
          code = V::max(code, codes < 0 ? -codes : codes);
        }
        most = V::max(most, V::template as<I>(V::to_float(code) * scale_of(record)) & INT32_MAX);
      }
      return most;
    } else {
      using Element = std::conditional_t<Kind == Stored::f32, I, typename V::I16>;
      const auto magnitude = [&](Index at) SAMEBIT_INLINE_LAMBDA {
        return V::template as<Element>(V::template load<I>(row + at) &
                                       (Kind == Stored::f32 ? INT32_MAX : 0x7FFF7FFF));
      };
      Element found = magnitude(bytes - sizeof(I));  // It may overlap the one before.
      _Pragma("GCC unroll 4") for (Index at = 0; at + Index{sizeof(I)} < bytes; at += sizeof(I)) {
        found = V::max(found, magnitude(at));
      }
      if constexpr (Kind != Stored::f32)
        found = V::max(found, V::template as<Element>(V::template as<U>(found) << 16));
      return V::template as<I>(found);
    }
  }

  template <Stored Kind>
  static bool measure(const Matrix rows, Index count, Index bytes, Index lead, float* sizes) {
    constexpr int kTogether = kWidth < 8 ? kWidth : 8;
    auto bad = V::any_nan(F{}, F{});
    for (Index first = 0; first < ((count + kPanel - 1) & -kPanel); first += kTogether) {
      I each[kTogether];
      SAMEBIT_LOOP
      for (int i = 0; i < kTogether; ++i) {
        const std::byte* row = rows.data + V::min(first + i, count - 1) * rows.row_stride;
        for (Index at = 0; at < bytes; at += 64)
          V::template fetch<true>(reinterpret_cast<std::uintptr_t>(row) + lead + at);
        each[i] = magnitudes<Kind>(row, bytes);
      }
      const U words[4] = {V::template as<U>(V::largest(each))};
      F size = V::from_bits(words[0]);
      if constexpr (Kind == Stored::f16) size = V::template element<DType::f16>(words, 1);
      if constexpr (Kind == Stored::bf16) size = V::template element<DType::bf16>(words, 1);
      const F difference = size - size;  // NOLINT(misc-redundant-expression)
      bad |= V::any_nan(difference, difference);
      size = difference == 0.0F ? V::max(size, V::splat(kLeastSize)) : V::splat(kBadSize);
      __builtin_memcpy(sizes + first, &size, 4 * kTogether);
    }
    return V::any(bad);
  }

  template <Stored Kind>
  static void decode(const Matrix rows, Index count, Index depth, const Panels to) {
    for (Index row = 0; row < count; ++row) {
      const std::byte* record = rows.data + row * rows.row_stride;
      float* values = to.data + row * to.row_stride;
      for (Index done = 0; done < depth; done += kBlock) {
        const F scale = scale_of(record);
        SAMEBIT_UNROLL
        for (int i = 0; i < kBlock; i += kWidth)
          V::store(values + V::column(i, to.panel_stride),
                   V::to_float(codes_of<Kind>(record, i)) * scale);
        record += kRecordBytes<Kind>;
        values += kBlock / kPanel * to.panel_stride;
      }
    }
  }
};

}  // namespace samebit::cpu
