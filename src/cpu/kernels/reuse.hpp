// How a lane reuses a lesser one's kernels without compiling them again.
//
// One file's constants cannot be read while another is compiled, so a reused entry is a jump
// through the lesser lane's table. That keeps every table constant.
#pragma once

#include "cpu/lane.hpp"

namespace samebit::cpu {

/// The parts of a table that can be reused. Reused tiles need the lesser lane's Shapes.
enum Parts : unsigned {
  kWiden = 1 << 0,
  kFinish = 1 << 1,
  kInterleave = 1 << 2,
  kContiguousTiles = 1 << 3,
  kTransposingTiles = 1 << 4,
  kRowKernels = 1 << 5,
  /// All that takes no integer dot product.
  kAllButDots = kWiden | kFinish | kInterleave | kContiguousTiles | kTransposingTiles | kRowKernels,
  /// The tiles that decode quantized weights as they go. They need the lesser lane's
  /// Dot::Corrections.
  kDecodingTiles = 1 << 6,
};

/// V only keeps these functions private to its file.
template <class V, const Lane* Lesser, unsigned Reused>
struct Reuse {
  static consteval bool has(Parts part) { return (Reused & part) != 0; }

  static void widen(const Matrix& from, Index rows, Index cols, const Panels& to) {
    Lesser->widen(from, rows, cols, to);
  }
  static void finish(const Panels& sums, const Window& window, const Output& output) {
    Lesser->finish(sums, window, output);
  }
  template <Format Name>
  static void interleave(const Geometry& geometry, const std::byte* rows, Index stride, int records,
                         std::byte* packed) {
    Lesser->tiles->formats[static_cast<int>(Name)].interleave(geometry, rows, stride, records,
                                                              packed);
  }

  static const RowKernels& rows() { return Lesser->tiles->rows(); }

  /// The lesser lane's tiles for a DType or a Format. Those narrower than a vector of V are always
  /// taken from here.
  template <Parts Part, auto T>
  struct TilesOf {
    static constexpr bool kAll = (Reused & Part) != 0;

    template <int Width, int Rows>
    static void run(const Tile& tile) {
      constexpr int kType = static_cast<int>(T);
      const Tiles& tiles = *Lesser->tiles;
      (Part == kTransposingTiles ? tiles.transposing[kType] : tiles.formats[kType].direct)
          ->kernels[Width][Rows - 1](tile);
    }
  };
};

struct NoTiles {
  static constexpr bool kAll = false;
};

}  // namespace samebit::cpu
