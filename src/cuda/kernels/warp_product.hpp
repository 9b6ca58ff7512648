// A warp's product of 32 rows, straight from their records, with decoded pieces in shared memory.
// The float step of each block takes more instructions than its dot products, and sets the speed.
#pragma once

#include "cuda/kernels/block_dots.hpp"

namespace samebit::gpu::kernels {

using StagedPiece = StagedBlock[kChunkBlocks][4];

template <class Dots, int Panels>
class WarpProduct {
  static constexpr int kRecords = kQuantizedWarpRows / kRecordRows;
  /// Added to this float's bits, an integer below 2^22 is added to its value. That saves a
  /// conversion, which runs at a fraction of the speed of a subtraction.
  static constexpr float kShift = 0x1.8p23F;

 public:
  /// In the order of block_dots.hpp. For i8, they hold the bits of integers.
  using Values = float[Panels * kRecords][4];

  /// A warp's rows. Each record's next block is loaded as soon as its last has been used.
  struct Rows {
    Address first;           ///< The first record of the next block.
    Index others[kRecords];  ///< From there to each.
    Words<2> codes[kRecords];
    Floats<2> scales[kRecords];
    Floats<2> scaled_sums[kRecords];

    SAMEBIT_FN Rows(const Member& member, Index row, Index block, int lane)
        : first(record_of(member, row, block)) {
      SAMEBIT_UNROLLED
      for (int r = 0; r < kRecords; ++r) {
        others[r] = row + r * kRecordRows < member.m ? r * blocks_in(member.k) * kRecordBytes : 0;
        take<Scaling::offset>(r, lane);
      }
    }

    template <Scaling Kind>
    SAMEBIT_FN void take(int r, int lane) {
      const Address record = first + others[r];
      codes[r] = load<Words<2>>(record + 8 * lane);
      const Address own = record + lane % 4 * 8;
      if (Kind != Scaling::whole_row) scales[r] = load<Floats<2>>(own + kRecordScales);
      if (Kind == Scaling::offset) scaled_sums[r] = load<Floats<2>>(own + kRecordSums);
    }
  };

  /// If `blocks` is more than a chunk's, `rows` moves on to the next chunk.
  SAMEBIT_FN static void add_chunk(Scaling kind, const StagedPiece* pieces, Rows& rows, int blocks,
                                   int lane, Values& sums) {
    if (kind == Scaling::plain) {
      add_chunk_of<Scaling::plain>(pieces, rows, blocks, lane, sums);
    } else if (kind == Scaling::offset) {
      add_chunk_of<Scaling::offset>(pieces, rows, blocks, lane, sums);
    } else if (kind == Scaling::multipliers) {
      add_chunk_of<Scaling::multipliers>(pieces, rows, blocks, lane, sums);
    } else if (kind == Scaling::minimums) {
      add_chunk_of<Scaling::minimums>(pieces, rows, blocks, lane, sums);
    } else if (kind == Scaling::halves) {
      add_chunk_of<Scaling::halves>(pieces, rows, blocks, lane, sums);
    } else {
      add_chunk_of<Scaling::whole_row>(pieces, rows, blocks, lane, sums);
    }
  }

  /// Puts the warp's sums in shared memory, row by row.
  SAMEBIT_FN static void put(const Values& sums, float* to, int stride, int lane) {
    SAMEBIT_UNROLLED
    for (int i = 0; i < Panels * kRecords * 2; ++i) {
      const int row = i / 2 % kRecords * kRecordRows + lane % 4 * 2 + i % 2;
      const int col = i / 2 / kRecords * kPanel + lane / 4 * 2;
      floats_at<2>(to + row * stride + col) = {{sums[i / 2][i % 2], sums[i / 2][2 + i % 2]}};
    }
  }

 private:
  template <Scaling Kind>
  SAMEBIT_FN static void add_chunk_of(const StagedPiece* pieces, Rows& rows, int blocks, int lane,
                                      Values& sums) {
    Values parts = {};
    SAMEBIT_ROLLED
    for (int b = 0; b < blocks && b < kChunkBlocks; ++b) {
      if (b + 1 < blocks) rows.first += kRecordBytes;
      SAMEBIT_UNROLLED
      for (int r = 0; r < kRecords; ++r) {
        const auto codes = Dots::inputs(rows.codes[r], lane);
        SAMEBIT_UNROLLED
        for (int p = 0; p < Panels; ++p) {
          add_block_of<Kind>(pieces[p][b][lane / 8], codes, rows.scales[r], rows.scaled_sums[r],
                             lane, (Kind == Scaling::whole_row ? sums : parts)[p * kRecords + r]);
        }
        rows.template take<Kind>(r, lane);
      }
    }
    if constexpr (Kind != Scaling::whole_row) {
      SAMEBIT_UNROLLED
      for (int i = 0; i < Panels * kRecords * 4; ++i) sums[i / 4][i % 4] += parts[i / 4][i % 4];
    }
  }

  template <Scaling Kind>
  SAMEBIT_FN static void add_block_of(const StagedBlock& block, const typename Dots::Inputs& codes,
                                      Floats<2> input_scales, Floats<2> scaled_sums, int lane,
                                      float (&part)[4]) {
    const int pair = lane / 4 % 2;
    const Floats<2> scales = block.scales[pair];
    const Words<2> extras[2] = {block.extras[pair][0], block.extras[pair][1]};
    const auto weights = Dots::weights(block.codes[pair], lane);
    const Floats<4> dots = dots_of<Kind>(weights, codes, extras, part);
    SAMEBIT_UNROLLED
    for (int i = 0; i < 4; ++i) {
      if constexpr (Kind == Scaling::whole_row) {
        part[i] = dots.at[i];
      } else {
        part[i] = add_block(part[i], dots.at[i], scales.at[i / 2], input_scales.at[i % 2]);
      }
      if constexpr (Kind == Scaling::offset) {
        part[i] = fused(float_of(extras[0].at[i / 2]), scaled_sums.at[i % 2], part[i]);
      }
    }
    if constexpr (has_second_dot(Kind)) {
      const Floats<4> seconds = second_dots<Kind>(weights, codes, extras[1]);
      SAMEBIT_UNROLLED
      for (int i = 0; i < 4; ++i) {
        part[i] = add_second(Kind, part[i], seconds.at[i], float_of(extras[0].at[i / 2]),
                             input_scales.at[i % 2]);
      }
    }
  }

  template <Scaling Kind>
  SAMEBIT_FN static Floats<4> second_dots(const typename Dots::Weights& w,
                                          const typename Dots::Inputs& x, Words<2> minimums) {
    Words<4> whole = {{bits_of(kShift), bits_of(kShift), bits_of(kShift), bits_of(kShift)}};
    if constexpr (Kind == Scaling::halves) {
      Dots::add_half(whole, w, x, 1);
    } else {
      Words<4> words;
      SAMEBIT_UNROLLED
      for (int i = 0; i < 4; ++i) words.at[i] = __byte_perm(minimums.at[i % 2], 0, i / 2 * 0x1111);
      Dots::add(whole, Dots::alike(words), x);
    }
    Floats<4> dots;
    SAMEBIT_UNROLLED
    for (int i = 0; i < 4; ++i) dots.at[i] = float_of(whole.at[i]) - kShift;
    return dots;
  }

  /// For i8, these are integers that go on from `so_far`.
  template <Scaling Kind>
  SAMEBIT_FN static Floats<4> dots_of(const typename Dots::Weights& w,
                                      const typename Dots::Inputs& x,
                                      const Words<2> (&multipliers)[2], const float (&so_far)[4]) {
    Floats<4> dots;
    if constexpr (Kind == Scaling::multipliers) {
      Words<4> halves[2] = {};
      Dots::add_half(halves[0], w, x, 0);
      Dots::add_half(halves[1], w, x, 1);
      SAMEBIT_UNROLLED
      for (int i = 0; i < 4; ++i) {
        dots.at[i] =
            static_cast<float>(static_cast<int>(halves[0].at[i] * multipliers[0].at[i / 2] +
                                                halves[1].at[i] * multipliers[1].at[i / 2]));
      }
    } else {
      Words<4> whole;
      SAMEBIT_UNROLLED
      for (int i = 0; i < 4; ++i)
        whole.at[i] = bits_of(Kind == Scaling::whole_row ? so_far[i] : kShift);
      if constexpr (Kind == Scaling::halves) {
        Dots::add_half(whole, w, x, 0);
      } else {
        Dots::add(whole, w, x);
      }
      SAMEBIT_UNROLLED
      for (int i = 0; i < 4; ++i) {
        dots.at[i] =
            Kind == Scaling::whole_row ? float_of(whole.at[i]) : float_of(whole.at[i]) - kShift;
      }
    }
    return dots;
  }
};

}  // namespace samebit::gpu::kernels
