// Integer dot products from smmla, which multiplies two rows by two columns over eight k.
#pragma once

#include <type_traits>

#include "cpu/isa/arm/element_dot.hpp"

namespace samebit::cpu {

/// smmla wants eight k of a column together, where a packed panel has four. Rearranging them as a
/// tile goes costs all that smmla gains, so it is done when a chunk is expanded.
template <class V>
struct PairedCodes {
  using I = typename V::I;
  using U = typename V::U;

  /// `Layout` with signed codes. Word 2i has eight k of the first two columns, and word 2i + 1 has
  /// those of the other two.
  template <class Layout>
  struct Source : Layout {
    [[nodiscard]] SAMEBIT_INLINE U codes(Index b, int t) const {
      const U first = Layout::codes(b, t & ~1);
      const U second = Layout::codes(b, t | 1);
      const U both = t % 2 ? vzip2q_u32(first, second) : vzip1q_u32(first, second);
      return V::template as<U>(V::raw(both) - std::uint8_t{Layout::Codes::kZero});
    }
  };

  /// Of two rows' sums as smmla leaves them, those of row `r`.
  SAMEBIT_INLINE static I row_of(I left, I right, int r) {
    const auto a = V::template as<int64x2_t>(left);
    const auto b = V::template as<int64x2_t>(right);
    return V::template as<I>(r % 2 ? vzip2q_s64(a, b) : vzip1q_s64(a, b));
  }

  template <bool Offset>
  struct Blocks : Expanded<V, CodeClass<kSigned, 0, Offset ? Scaling::offset : Scaling::plain>> {
    template <class Layout>
    static void from(const std::byte* packed, int depth, std::byte* piece) {
      Blocks::Expanded::template from<Source<Layout>>(packed, depth, piece);
    }
  };

  /// Whole rows of bytes, whose sums for each whole pair of rows stay in smmla's order to the end
  /// of the chunk.
  struct Rows : Packed<V, I8> {
    template <class Layout>
    static void from(const std::byte* packed, int depth, std::byte* piece) {
      for_each_block<1>(depth, [&](Index b) SAMEBIT_INLINE_LAMBDA {
        for (int col = 0; col < kPanel; col += V::kWidth) {
          Source<Layout> source;
          source.panel = packed;
          source.col = col;
          U words[8];
          SAMEBIT_UNROLL
          for (int t = 0; t < 8; ++t) words[t] = source.codes(b, t);
          SAMEBIT_UNROLL
          for (int t = 0; t < 8; ++t) V::store(piece + 4 * ((8 * b + t) * kPanel + col), words[t]);
        }
      });
    }

    template <int R, int C>
    SAMEBIT_INLINE static void put_in_order(I (&sums)[R][C]) {
      SAMEBIT_UNROLL
      for (int r = 0; r + 1 < R; r += 2) {
        SAMEBIT_UNROLL
        for (int c = 0; c < C; ++c) {
          const I left = sums[r][c];
          sums[r][c] = row_of(left, sums[r + 1][c], 0);
          sums[r + 1][c] = row_of(left, sums[r + 1][c], 1);
        }
      }
    }
  };
};

template <class V>
struct MatrixDot : ElementDot<V> {
  /// With a dot product for each half block, smmla's sums take as long to sort out as it saves.
  template <class Layout>
  requires(!Layout::Codes::kHalves) using Expansion =
      std::conditional_t<Layout::Codes::kWholeRow, typename PairedCodes<V>::Rows,
                         typename PairedCodes<V>::template Blocks<Layout::Codes::kOffset>>;

  template <class Layout, class Input, class I, int R, int C, class Done>
  SAMEBIT_INLINE static void add_block(const Layout (&weights)[C], Input* const (&inputs)[R],
                                       Index b, I (&dots)[R][C], const Done& done) {
    if constexpr (Layout::Codes::kMultipliers) {
      ElementDot<V>::add_block(weights, inputs, b, dots, done);
    } else {
      add_paired(weights, inputs, b, dots, done);
    }
  }

 private:
  template <class Layout, class Input, class I, int R, int C, class Done>
  SAMEBIT_INLINE static void add_paired(const Layout (&weights)[C], Input* const (&inputs)[R],
                                        Index b, I (&dots)[R][C], const Done& done) {
    static_assert(std::is_same_v<Layout, Expansion<Layout>>);
    constexpr int kPairs = (R + 1) / 2;
    // An odd last row is paired with itself.
    const auto input = [&](int r) SAMEBIT_INLINE_LAMBDA { return inputs[r < R ? r : R - 1]; };
    const auto stays = [](int r) SAMEBIT_INLINE_LAMBDA {
      return Layout::Codes::kWholeRow && (r | 1) < R;
    };
    I eights[kPairs][4];
    SAMEBIT_UNROLL
    for (int i = 0; i < 4 * kPairs; ++i) {
      const auto half = [&](int r) SAMEBIT_INLINE_LAMBDA {
        return V::template as<I>(MatrixDot::half_block(input(i / 4 * 2 + r), b, i % 4 / 2));
      };
      eights[i / 4][i % 4] = V::in_order(PairedCodes<V>::row_of(half(0), half(1), i));
    }
    SAMEBIT_UNROLL
    for (int c = 0; c < C; ++c) {
      MatrixDot::forget_loads();
      I sums[2 * kPairs];  // For each pair of rows, the first two columns and the other two.
      SAMEBIT_UNROLL
      for (int r = 0; r < 2 * kPairs; ++r) {
        sums[r] = stays(r) ? dots[r < R ? r : 0][c]
                           : MatrixDot::template start<typename Layout::Codes>(input(r), b);
      }
      SAMEBIT_UNROLL
      for (int t = 0; t < 8; ++t) {
        const int8x16_t codes = MatrixDot::codes(weights[c], b, t);
        SAMEBIT_UNROLL
        for (int pair = 0; pair < kPairs; ++pair) {
          I& sum = sums[2 * pair + t % 2];
          sum = vmmlaq_s32(sum, V::template as<int8x16_t>(eights[pair][t / 2]), codes);
          V::compute_now(sum);
        }
      }
      SAMEBIT_UNROLL
      for (int r = 0; r < R; ++r) {
        dots[r][c] =
            stays(r) ? sums[r] : dots[r][c] + PairedCodes<V>::row_of(sums[r & ~1], sums[r | 1], r);
        V::compute_now(done(r, c));
      }
    }
  }
};

}  // namespace samebit::cpu
