#pragma once

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/problem.hpp"
#include "core/sizes.hpp"
#include "cpu/plan.hpp"

namespace samebit::cpu {

/// One worker's job: a window of the outputs, in some products of a batch.
struct Task {
  const Lane& lane;
  const Problem& problem;
  Plan plan;
  Window window;
  Index first_item;
  Index end_item;
  /// With Place::shared, the first chunk of the window's first row, and the bytes between chunks.
  const std::byte* inputs;
  Index chunk_stride;
  std::byte* scratch;
  WorkerSizes sizes;  ///< Of its areas, in order.

  /// Makes this task number `i` of those that `grid` cuts it into. It starts at column 0 and item
  /// 0.
  void narrow(const Grid& grid, Index i) {
    const auto range = [](Index count, Index parts, Index part, Index unit) {
      const Index units = ceil_div(count, unit);
      return std::pair(share(units, parts, part) * unit,
                       std::min(count, share(units, parts, part + 1) * unit));
    };
    const auto [left, right] = range(window.cols, grid.cols, i % grid.cols, grid.col_unit);
    const auto [top, bottom] = range(window.rows, grid.rows, i / grid.cols % grid.rows, kRowUnit);
    window = {window.row + top, bottom - top, left, right - left};
    std::tie(first_item, end_item) = range(end_item, grid.items, i / grid.cols / grid.rows, 1);
  }
};

/// The loop nest. It computes one product's window.
void run_nest(const Task& task, const BatchIndex& item);

/// Computes all of one product and stores its window, for Source::chunks.
void run_few_outputs(const Task& task, const BatchIndex& item);

/// Computes the task's rows in columns `first` to `end`, a multiple of kWidest, for Source::swept.
void run_sweep(const Task& task, const BatchIndex& item, Index first, Index end);

}  // namespace samebit::cpu
