#pragma once

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/sizes.hpp"
#include "cpu/matmul/plan.hpp"
#include "ops/matmul/problem.hpp"

namespace samebit::cpu {

/// One worker's job: a window of the outputs, in some products of a batch.
struct Task {
  const Lane& lane;
  const Tuning& tuning;
  const Problem& problem;
  Plan plan;
  Window window;
  Index first_item;
  Index end_item;
  /// With Inputs::shared, the first chunk of the window's first row, and the bytes between chunks.
  const std::byte* inputs;
  Index chunk_stride;
  std::byte* scratch;
  WorkerSizes sizes;  ///< Of its areas, in order.

  /// Makes this task number `i` of those that `grid` cuts it into. It starts at column 0 and item
  /// 0.
  void narrow(const Grid& grid, Index i) {
    const auto range = [](Index count, Index parts, Index part, Index unit, Index units) {
      return std::pair(share(units, parts, part) * unit,
                       part + 1 < parts ? share(units, parts, part + 1) * unit : count);
    };
    const auto [left, right] =
        range(window.cols, grid.cols, i % grid.cols, grid.col_unit, grid.col_units);
    const auto [top, bottom] = range(window.rows, grid.rows, i / grid.cols % grid.rows,
                                     grid.row_unit, ceil_div(window.rows, grid.row_unit));
    window = {window.row + top, bottom - top, left, right - left};
    std::tie(first_item, end_item) =
        range(end_item, grid.items, i / grid.cols / grid.rows, 1, end_item);
  }
};

// The routes. The first computes the whole task, and the others its window of one product.

void run_small(const Task& task);
void run_nest(const Task& task, const BatchIndex& item);
void run_sweep(const Task& task, const BatchIndex& item);
void run_swapped(const Task& task, const BatchIndex& item);
void run_chunks(const Task& task, const BatchIndex& item);

/// Tiles that read the caller's matrix must not run past its edge, so this stages the task's
/// columns from `first` on.
void run_edge(const Task& task, const BatchIndex& item, Index first);

}  // namespace samebit::cpu
