// What a lane is: one constant table of kernels. It is plain data, as in core/matrix.hpp.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/matrix.hpp"
#include "formats/panels.hpp"

namespace samebit::cpu {

/// Bytes for one chunk of one prepared input row, whether widened or rounded. An odd number of
/// cache lines keeps the rows of a tile in different cache sets.
inline constexpr int kInputBytes = 19 * 64;

/// Bytes for one chunk of one panel as f32, which is the most that it takes in any form.
inline constexpr int kPieceBytes = kChunk * kPanel * 4;

/// Floats in scratch or in an output: (row, col) is at
/// `data[row * row_stride + col / kPanel * panel_stride + col % kPanel]`.
struct Panels {
  float* data;
  Index row_stride;
  Index panel_stride;
};

/// What a kernel fetches into the cache while it works. It may run past the operands. Transposing
/// kernels fetch a stream for every four columns of their tile, and the others one for each panel.
struct Prefetch {
  std::uintptr_t address;
  std::uintptr_t bytes;  ///< Of each stream, in each tile that is a whole chunk deep.
  std::uintptr_t gap;    ///< Between streams.
  Index turn;  ///< Transposing or woven: by turns, the streams are 0 to 3 times this further.
  Index far;   ///< If not 0, layouts that load out of order also fetch this far on, to L2.
};

/// How many distant runs of panels one row may take by turns. One core reads several streams
/// faster than one.
inline constexpr int kWoven = 4;

/// The work of a tile kernel: `out = sums + x · w` over at most one chunk, `count` times. Each
/// `step` leads from one tile to the next, which may be down, across or through a batch.
struct Tile {
  struct Inputs {
    const std::byte* data;
    Index row_stride;
    /// Floats only: if not 0, the bytes from one k to the next, and `row_stride` is 4.
    Index k_stride;
    Index step;
  } x;

  struct Weights {
    const std::byte* data;
    Index stride;  ///< Floats only: bytes along whichever of k and n is not contiguous.
    Index panel_stride;
    Index step;
    const std::byte* scales;  ///< If each column has one.
  } w;

  /// Their rows are kPanel floats apart.
  struct Sums {
    const float* earlier;  ///< If set, those of the earlier chunks.
    const float* begun;    ///< Floats only: if set, this chunk's so far.
    Index panel_stride;
    Index step;
  } sums;

  struct Results {
    Panels panels;
    Index step;
    const float* bias;  ///< If set, added to each row of finished sums.
  } out;

  Prefetch prefetch;
  int depth;  ///< For floats it may be 0.
  bool last;  ///< No more will be added, so `out` gets finished sums.
  Index count;
};

using TileKernel = void (*)(const Tile&);

inline constexpr int kNarrowest = 8;
inline constexpr int kWidths = 4;
inline constexpr int kTallest = 8;

/// The tile kernels for one kind of weights. `kernels[i][rows - 1]` is `kNarrowest << i` columns
/// wide, and is there for 1 to `heights[i]` rows.
struct Family {
  TileKernel kernels[kWidths][kTallest];
  int heights[kWidths];
  int tall;    ///< The height of the best tile, which blocks with many rows are cut into.
  int vector;  ///< The columns in a vector. A narrower tile takes as long as one of that width.
};

/// How a lane multiplies by packed weights of one format.
struct FormatKernels {
  /// Kernels that decode the packed panels as they go.
  const Family* direct;
  /// From `expand_rows` rows on, `expanded` takes over, if there is one. `expand` first decodes
  /// each chunk of a panel for it, if that is needed.
  int expand_rows;
  void (*expand)(const std::byte* packed, int depth, std::byte* piece);
  const Family* expanded;
  bool out_of_order;  ///< Whether the direct kernels' loads jump back and forth.
  Interleaver interleave = nullptr;
};

/// For bf16 times bf16, with an instruction that takes two k at once. Its tiles read prepared rows
/// and pieces, whose words each hold both.
struct PairKernels {
  /// One chunk of a widened row, in place.
  void (*pair_row)(std::byte* row, int depth);
  /// One chunk of a packed panel, and one of a staged panel, which may be `piece` too.
  void (*pair_packed)(const std::byte* panel, int depth, std::byte* piece);
  void (*pair_staged)(const std::byte* panel, int depth, std::byte* piece);
  /// In place, a panel that was staged as words, each with two k as they lie in memory.
  void (*pair_words)(std::byte* piece, int depth);
  const Family* tiles;
};

/// `count` rows of an operand, where each panel holds one k of as many different chunks.
struct Chunks {
  const float* data;
  Index count;
  Index stride;  ///< Floats between rows.
  Index k_stride;
};

/// One chunk of an input row, padded with zeros to whole blocks, and its kInputBytes.
struct Unrounded {
  const float* x;
  int depth;
  float row_absmax;  ///< The largest magnitude of the whole row, if that has one scale.
  std::byte* input;
};

/// Rounding one chunk is a long chain of steps, which overlaps with those of others.
inline constexpr int kRoundedTogether = 4;

struct RowKernels;

struct Tiles {
  /// As absmax, for one chunk that is padded with zeros to whole blocks.
  float (*absmax)(const float* x, int depth, float so_far);
  /// Rounds up to kRoundedTogether chunks. Each block has its own scale, unless `whole_rows`.
  void (*round)(const Unrounded* chunks, int count, bool whole_rows);
  /// Takes each chunk's sum `depth` k further. `parts` has a panel for each pair of rows. The
  /// first takes half a panel of chunks, and the second a whole one.
  void (*multiply_chunks[2])(const Chunks& x, const Chunks& w, int depth, float* parts);
  /// By format. The float ones also take a plain matrix whose n is contiguous.
  FormatKernels formats[kFormatCount];
  /// By type, for a plain matrix whose k is contiguous.
  const Family* transposing[3];
  /// The kernels of cpu/rows/table.hpp.
  const RowKernels& (*rows)();
  /// Null in most lanes. They need more of the CPU than their lane does: see Tuning::paired_rows.
  const PairKernels* pairs;
};

struct Lane {
  const char* name;
  unsigned needs;  ///< platform::Features.
  /// Converts the first `rows` by `cols` of `from` to f32. It may write zeros after them, to the
  /// end of a panel. An f32 keeps its bits, even if it is a NaN.
  void (*widen)(const Matrix& from, Index rows, Index cols, const Panels& to);
  /// Applies the epilogue to the sums of `window`, and stores them. It may read whole panels.
  void (*finish)(const Panels& sums, const Window& window, const Output& output);
  /// Null in the portable lane, which has a plain loop of its own.
  const Tiles* tiles;
};

}  // namespace samebit::cpu
