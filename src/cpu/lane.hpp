// What a lane is: one constant table of kernels. Plain data only, as in core/matrix.hpp.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/matrix.hpp"
#include "formats/geometry.hpp"

namespace samebit::cpu {

/// A panel is the run of output columns whose weights are packed together.
inline constexpr int kPanel = 16;

/// Bytes for one chunk of one prepared input row, whether widened or rounded. The cache line
/// beyond 1 KiB keeps the rows of a tile in different cache sets.
inline constexpr int kInputBytes = 1088;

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
struct Ahead {
  std::uintptr_t address;
  std::uintptr_t bytes;  ///< Of each stream, in each tile that is a whole chunk deep.
  std::uintptr_t gap;    ///< Between streams.
};

/// The work of a tile kernel: `out = sums + x · w` over at most one chunk, `count` times.
struct Tile {
  const std::byte* x;
  Index x_stride;  ///< Bytes between rows.
  /// f32 weights with n contiguous only: if not 0, the bytes from one k of `x` to the next, and
  /// `x_stride` is 4.
  Index x_transposed;
  const std::byte* w;
  Index w_stride;        ///< Floats only: bytes along whichever of k and n is not contiguous.
  Index w_panel_stride;  ///< Bytes between panels.
  int depth;
  bool last;  ///< No more will be added, so `out` gets finished sums.

  /// Floats only: if set, the chunk was begun earlier and these are its sums so far.
  const float* begun;
  /// If set, the earlier chunks' sums. Here and in `begun`, rows are kPanel apart.
  const float* sums;
  Index sums_panel_stride;
  Panels out;
  const float* bias;               ///< If set, added to each row of finished sums.
  const std::byte* column_scales;  ///< i8 only.

  Ahead ahead;
  Index fetch_turn;  ///< Transposing only: by turns, the streams are 0 to 3 times this further on.
  Index fetch_far;   ///< If not 0, layouts that load out of order also fetch this far on, to L2.

  /// The steps from one tile to the next, which may lead down, across or through a batch.
  Index count;
  Index x_step;
  Index w_step;
  Index sums_step;
  Index out_step;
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
  int tall;  ///< The height of the best tile, which blocks with many rows are cut into.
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
};

/// `count` rows of an operand, where each panel holds one k of as many different chunks.
struct Chunks {
  const float* data;
  Index count;
  Index stride;  ///< Floats between rows.
  Index k_stride;
};

struct Tiles {
  /// As top_of, for one chunk that is padded with zeros to whole blocks.
  float (*top)(const float* x, int depth, float so_far);
  /// Rounds one chunk of an input row, padded with zeros to whole blocks, into kInputBytes. Each
  /// block has its own scale, unless `row_top` gives the largest magnitude of the whole row.
  void (*round)(const float* x, int depth, const float* row_top, std::byte* input);
  /// Packs `records` from each of a whole panel's stored rows, which are `stride` apart.
  void (*interleave)(const Geometry& geometry, const std::byte* rows, Index stride, int records,
                     std::byte* packed);
  /// Takes each chunk's sum `depth` k further. `parts` has a panel for each pair of rows.
  void (*multiply_chunks)(const Chunks& x, const Chunks& w, int depth, float* parts);
  /// By format. The float ones also take a plain matrix whose n is contiguous.
  FormatKernels formats[kFormatCount];
  /// By type, for a plain matrix whose k is contiguous.
  const Family* transposing[3];
};

enum Features : unsigned {
  kAvx2 = 1 << 0,
  kFma = 1 << 1,
  kF16c = 1 << 2,
  kAvxVnni = 1 << 3,
  kAvx512 = 1 << 4,  ///< F, BW, DQ and VL.
  kAvx512Vnni = 1 << 5,
  kDotProduct = 1 << 6,
  kI8mm = 1 << 7,
};

struct Lane {
  const char* name;
  unsigned needs;  ///< Features.
  /// Converts the first `rows` by `cols` of `from` to f32. It may write zeros after them, to the
  /// end of a panel.
  void (*widen)(const Matrix& from, Index rows, Index cols, const Panels& to);
  /// Applies the epilogue to the sums of `window`, and stores them. It may read whole panels.
  void (*finish)(const Panels& sums, const Window& window, const Output& output);
  /// Null in the portable lane, which has a plain loop of its own.
  const Tiles* tiles;
};

}  // namespace samebit::cpu
