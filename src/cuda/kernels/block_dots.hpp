// The dot products of one block, for a panel of weights and eight rows: on tensor cores, or by
// dp4a.
//
// Either way, lane 4g + t brings words t and t + 4 of row g. It gets columns 2g and 2g + 1 of rows
// 2t and 2t + 1, in the order that an `mma` gives: column 2g of both rows, and then column 2g + 1.
#pragma once

#include "cuda/kernels/primitives.hpp"
#include "gpu/kernels/quantized.hpp"

namespace samebit::gpu::kernels {

/// One block of four columns, decoded. Its size is an odd number of vectors, so that neighbouring
/// lanes store to different banks.
struct StagedBlock {
  /// For each pair of columns and each t: their words t, and then their words t + 4.
  Words<4> codes[2][4];
  Floats<2> scales[2];
  /// The multipliers of each half; or else what Decoded has as `extra`, and then its `minimums`.
  Words<2> extras[2][2];

  SAMEBIT_FN void set(Scaling kind, const Decoded (&columns)[4]) {
    SAMEBIT_UNROLLED
    for (int pair = 0; pair < 2; ++pair) {
      const Decoded& even = columns[2 * pair];
      const Decoded& odd = columns[2 * pair + 1];
      SAMEBIT_UNROLLED
      for (int t = 0; t < 4; ++t) {
        codes[pair][t] = {{even.codes[t], odd.codes[t], even.codes[t + 4], odd.codes[t + 4]}};
      }
      scales[pair] = {{even.scale, odd.scale}};
      if (kind == Scaling::offset || has_second_dot(kind))
        extras[pair][0] = {{even.extra, odd.extra}};
      if (kind == Scaling::minimums) extras[pair][1] = {{even.minimums, odd.minimums}};
      SAMEBIT_UNROLLED
      for (int side = 0; side < 2; ++side) {
        if (kind != Scaling::multipliers) continue;
        extras[pair][side] = {{static_cast<uint32_t>(signed_byte(even.extra, side)),
                               static_cast<uint32_t>(signed_byte(odd.extra, side))}};
      }
    }
  }
};
static_assert(sizeof(StagedBlock) % 32 == 16);

struct MmaDots {
  using Weights = Words<4>;
  using Inputs = Words<2>;

  SAMEBIT_FN static Weights weights(const Words<4> (&pair)[4], int lane) { return pair[lane % 4]; }
  /// Weights whose words are the same for every t.
  SAMEBIT_FN static Weights alike(Words<4> words) { return words; }
  SAMEBIT_FN static Inputs inputs(Words<2> own, int /*lane*/) { return own; }

  SAMEBIT_FN static void add(Words<4>& dots, const Weights& w, const Inputs& x) {
    mma_depth_32(dots, w, x);
  }
  SAMEBIT_FN static void add_half(Words<4>& dots, const Weights& w, const Inputs& x, int side) {
    mma_depth_16(dots, {{w.at[2 * side], w.at[2 * side + 1]}}, x.at[side]);
  }
};

struct Dp4aDots {
  struct Weights {
    Words<4> codes[4];
  };
  struct Inputs {
    Words<2> codes[8];  ///< Those of the lanes that have its two rows.
  };

  SAMEBIT_FN static Weights weights(const Words<4> (&pair)[4], int /*lane*/) {
    return {{pair[0], pair[1], pair[2], pair[3]}};
  }
  SAMEBIT_FN static Weights alike(Words<4> words) { return {{words, words, words, words}}; }
  SAMEBIT_FN static Inputs inputs(Words<2> own, int lane) {
    // This keeps the compiler from holding a whole block of weights in registers for the next rows.
    SAMEBIT_SYNC_WARP();
    Inputs x;
    SAMEBIT_UNROLLED
    for (int i = 0; i < 16; ++i)
      x.codes[i / 2].at[i % 2] = shuffle(own.at[i % 2], lane % 4 * 8 + i / 2);
    return x;
  }

  SAMEBIT_FN static void add(Words<4>& dots, const Weights& w, const Inputs& x) {
    add_half(dots, w, x, 0);
    add_half(dots, w, x, 1);
  }
  SAMEBIT_FN static void add_half(Words<4>& dots, const Weights& w, const Inputs& x, int side) {
    SAMEBIT_UNROLLED
    for (int t = 0; t < 4; ++t) {
      SAMEBIT_UNROLLED
      for (int i = 0; i < 4; ++i) {
        dots.at[i] = dot4(w.codes[t].at[2 * side + i / 2], x.codes[i % 2 * 4 + t].at[side],
                          static_cast<int>(dots.at[i]));
      }
    }
  }
};

}  // namespace samebit::gpu::kernels
