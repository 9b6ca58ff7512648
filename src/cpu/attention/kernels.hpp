// The RowKernels that are attention's alone. Its two products run on matmul's tiles.
#pragma once

#include "core/functions.hpp"
#include "cpu/attention/fetcher.hpp"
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

  static bool measure(Stored kind, const Matrix& rows, Index count, Index depth, const Ahead& ahead,
                      float* sizes) {
    // clang-format off
    switch (kind) {
      case Stored::f32: return measure_floats<DType::f32>(rows, count, 4 * depth, ahead, sizes);
      case Stored::f16: return measure_floats<DType::f16>(rows, count, 2 * depth, ahead, sizes);
      case Stored::bf16: return measure_floats<DType::bf16>(rows, count, 2 * depth, ahead, sizes);
      case Stored::bytes: return measure_blocks<Stored::bytes>(rows, count, depth, ahead, sizes);
      default: return measure_blocks<Stored::nibbles>(rows, count, depth, ahead, sizes);
    }
    // clang-format on
  }

  static void mix(Stored kind, const Matrix& rows, Index count, Index depth, const Mixing& mixing) {
    static constexpr const Mixer* kMixers[] = {kMixersOf<Stored::f32>, kMixersOf<Stored::f16>,
                                               kMixersOf<Stored::bf16>, kMixersOf<Stored::bytes>,
                                               kMixersOf<Stored::nibbles>};
    kMixers[static_cast<int>(kind)][mixing.queries - 1](rows, count, depth, mixing);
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
  static constexpr int kRecordBytes = Kind == Stored::bytes     ? 34
                                      : Kind == Stored::nibbles ? 18
                                      : Kind == Stored::f32     ? 4 * kBlock
                                                                : 2 * kBlock;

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

  /// The values of a block, from `first` on.
  template <Stored Kind>
  SAMEBIT_INLINE static F values_of(const std::byte* record, int first) {
    if constexpr (Kind >= Stored::bytes) {
      return V::to_float(codes_of<Kind>(record, first)) * scale_of(record);
    } else {
      return V::template load_floats<static_cast<DType>(Kind)>(record +
                                                               first * kRecordBytes<Kind> / kBlock);
    }
  }

  /// Stores `Count` sizes from their largest magnitudes, and returns whether one is bad.
  template <int Count>
  SAMEBIT_INLINE static bool store_sizes(F largest, float* sizes) {
    const F zero = largest - largest;  // NOLINT(misc-redundant-expression)
    const F size = zero == 0.0F ? V::max(largest, V::splat(kLeastSize)) : V::splat(kBadSize);
    __builtin_memcpy(sizes, &size, 4 * Count);
    return V::any(V::any_nan(zero, zero));
  }

  /// As integers, magnitudes keep their order and every NaN is above infinity.
  template <DType T>
  static bool measure_floats(const Matrix rows, Index count, Index bytes, const Ahead& ahead,
                             float* sizes) {
    using Element = std::conditional_t<T == DType::f32, I, typename V::I16>;
    constexpr int kTogether = kWidth < 8 ? kWidth : 8;
    Fetcher<V> fetcher(ahead, (count + kTogether - 1) / kTogether * (bytes / Index{sizeof(I)}));
    bool bad = false;
    for (Index first = 0; first < ((count + kPanel - 1) & -kPanel); first += kTogether) {
      const std::byte* starts[kTogether];
      Element found[kTogether] = {};
      SAMEBIT_UNROLL
      for (int i = 0; i < kTogether; ++i)
        starts[i] = rows.data + V::min(first + i, count - 1) * rows.row_stride;
      for (Index next = 0; next < bytes; next += sizeof(I)) {
        fetcher.step();
        const Index at = V::min(next, bytes - Index{sizeof(I)});  // The last may overlap.
        SAMEBIT_UNROLL
        for (int i = 0; i < kTogether; ++i) {
          const I size =
              V::template load<I>(starts[i] + at) & (T == DType::f32 ? INT32_MAX : 0x7FFF7FFF);
          found[i] = V::max(found[i], V::template as<Element>(size));
        }
      }
      I each[kTogether];
      SAMEBIT_UNROLL
      for (int i = 0; i < kTogether; ++i) {
        const U words = V::template as<U>(found[i]);
        each[i] = V::template as<I>(
            T == DType::f32 ? found[i] : V::max(found[i], V::template as<Element>(words << 16)));
      }
      const U words[4] = {V::template as<U>(V::largest(each))};
      bad |= store_sizes<kTogether>(V::template element<T>(words, T != DType::f32), sizes + first);
    }
    return bad;
  }

  /// Each element of a vector is a different row.
  template <Stored Kind>
  static bool measure_blocks(const Matrix rows, Index count, Index depth, const Ahead& ahead,
                             float* sizes) {
    using I8 = typename V::I8;
    using U8 = typename V::U8;
    Fetcher<V> fetcher(ahead, count / kWidth * (depth / kBlock) * (kRecordBytes<Kind> / 16));
    bool bad = false;
    for (Index first = 0; first < count; first += kWidth) {
      const std::byte* record = rows.data + first * rows.row_stride;
      I largest = {};
      for (Index done = 0; done < depth; done += kBlock, record += kRecordBytes<Kind>) {
        U8 code = {};
        const auto take = [&](I8 codes)
                              SAMEBIT_INLINE_LAMBDA { code = V::max(code, V::magnitudes(codes)); };
        U words[4];
        SAMEBIT_UNROLL
        for (int at = 2; at < kRecordBytes<Kind>; at += 16) {
          fetcher.step();
          V::transpose(record + at, rows.row_stride, words);
          SAMEBIT_UNROLL
          for (int i = 0; i < 4; ++i) {
            if (Kind == Stored::bytes) take(V::template as<I8>(words[i]));
            for (int high = 0; Kind == Stored::nibbles && high < 2; ++high)
              take(V::template as<I8>(V::nibbles(words[i], high)) - 8);
          }
        }
        code = V::max(code, V::template as<U8>(V::template as<U>(code) >> 16));
        code = V::max(code, V::template as<U8>(V::template as<U>(code) >> 8));
        V::transpose(record, rows.row_stride, words);
        const F size =
            V::to_float(V::template as<I>(code) & 0xFF) * V::template element<DType::f16>(words, 0);
        largest = V::max(largest, V::template as<I>(size) & INT32_MAX);
      }
      bad |= store_sizes<kWidth>(V::template as<F>(largest), sizes + first);
    }
    return bad;
  }

  template <Stored Kind, int R>
  static void mix_for(const Matrix rows, Index count, Index depth, Mixing mixing) {
    // Sixteen registers have room for the sums of a whole block, but not for four queries'.
    constexpr int kCols = R < 4 || kWidth == kPanel ? kBlock : kPanel;
    constexpr int kVectors = kCols / kWidth;
    constexpr Index kStep = 8;
    Fetcher<V> fetcher(mixing.ahead, depth / kCols * ((count + kStep - 1) / kStep));
    for (Index block = 0; block * kBlock < depth; ++block) {
      SAMEBIT_UNROLL
      for (int first = 0; first < kBlock; first += kCols) {
        F sums[R][kVectors];
        SAMEBIT_UNROLL
        for (int i = 0; i < R * kVectors; ++i)
          sums[i / kVectors][i % kVectors] = V::splat(kSumStart);
        const std::byte* record = rows.data + block * kRecordBytes<Kind>;
        for (Index j = 0; j < count; ++j, record += rows.row_stride) {
          if (j % kStep == 0) fetcher.step();
          F weights[R];
          SAMEBIT_UNROLL
          for (int r = 0; r < R; ++r)
            weights[r] = V::splat(mixing.weights[r * mixing.weight_stride + j]);
          SAMEBIT_UNROLL
          for (int c = 0; c < kVectors; ++c) {
            const F values = values_of<Kind>(record, first + c * kWidth);
            SAMEBIT_UNROLL
            for (int r = 0; r < R; ++r) sums[r][c] = V::fma(weights[r], values, sums[r][c]);
          }
        }
        SAMEBIT_UNROLL
        for (int i = 0; i < R * kVectors; ++i) {
          std::int32_t* to = mixing.sums + i / kVectors * mixing.sum_stride + block * kBlock +
                             first + i % kVectors * kWidth;
          V::store(to, V::template load<U>(to) + gain_in(sums[i / kVectors][i % kVectors]));
        }
      }
    }
  }

  using Mixer = void (*)(Matrix, Index, Index, Mixing);
  template <Stored Kind>
  static constexpr Mixer kMixersOf[kSweptQueries] = {mix_for<Kind, 1>, mix_for<Kind, 2>,
                                                     mix_for<Kind, 3>, mix_for<Kind, 4>};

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
