// Covering a block of outputs with a family's tiles. A strip is a column of tiles.
#pragma once

#include <algorithm>

#include "cpu/matmul/plan.hpp"
#include "ops/matmul/problem.hpp"

namespace samebit::cpu {

/// The width of a family's narrowest tiles.
inline Index narrowest(const Family& family) {
  int i = 0;
  while (family.heights[i] == 0) ++i;
  return kNarrowest << i;
}

/// Whether the epilogue at most adds one row of f32, so that tiles can store straight to the
/// output.
inline bool stores_directly(const Problem& problem) {
  const Matrix& bias = problem.bias.first;
  const bool one_row = bias.dtype == DType::f32 && bias.row_stride == 0 && bias.col_stride == 4;
  return problem.alpha == 1 && (!problem.bias.used || one_row) && !problem.c.used &&
         !problem.gate.used && problem.activation == Activation::none &&
         problem.d.first.dtype == DType::f32 && problem.d.first.col_stride == 4 && !problem.d_rows;
}

inline Panels as_panels(const Matrix& f32_matrix, Index row, Index col) {
  return {reinterpret_cast<float*>(address(f32_matrix, row, col)), f32_matrix.row_stride / 4,
          kPanel};
}

/// The tiles for a strip of `rows`, where `cols` are left. Few rows take wide tiles, which have
/// enough sums to hide the latency of each. Heights differ by one at most: 7 rows are 4 and 3.
struct Strip {
  Index width;
  int tiles;
  int height;  ///< Of the shorter tiles.
  int taller;  ///< How many tiles have one more row. They come first.
  const TileKernel* kernels;

  Strip(const Family& family, Index rows, Index cols) {
    const Index least = narrowest(family);
    const Index padded = (cols + least - 1) & -least;
    // One tile of 32 columns does better than two wider ones.
    const Index tall = rows <= family.heights[2] ? rows : std::min<Index>(rows, family.tall);
    int i = kWidths - 1;
    while (kNarrowest << i > least && (kNarrowest << i > padded || family.heights[i] < tall)) --i;
    width = kNarrowest << i;
    kernels = family.kernels[i];
    const auto count = static_cast<int>(rows);
    const int most = family.heights[i];
    tiles = count <= most ? 1 : (count + most - 1) / most;
    height = tiles == 1 ? count : count / tiles;
    taller = count - height * tiles;
  }

  /// Calls `body(kernel, first row, height, count)` for each run of equal tiles.
  template <class Body>
  void for_each_run(const Body& body) const {
    if (taller > 0) body(kernels[height], Index{0}, height + 1, taller);
    body(kernels[height - 1], Index{taller} * (height + 1), height, tiles - taller);
  }

  /// Calls `body(kernel, first row, height)` for each tile.
  template <class Body>
  void for_each_tile(const Body& body) const {
    for_each_run([&](TileKernel kernel, Index first, int rows, int count) {
      for (Index i = 0; i < count; ++i) body(kernel, first + i * rows, rows);
    });
  }
};

}  // namespace samebit::cpu
