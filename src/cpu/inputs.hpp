// Preparing input rows for the tiles.
#pragma once

#include "core/problem.hpp"
#include "cpu/plan.hpp"
#include "cpu/task.hpp"

namespace samebit::cpu {

/// Prepares `window` of the problem's input, whose columns are k and start at a chunk, from `a`.
/// Rows go kInputBytes apart in `out`, and chunks `chunk_stride` apart.
void prepare_inputs(const Lane& lane, const Problem& problem, const Matrix& a, Form form,
                    const Window& window, std::byte* out, Index chunk_stride);

/// Brings input rows to the tiles of one task, from each Place.
class InputFeed {
 public:
  InputFeed(const Task& task, const BatchIndex& item)
      : task_(task),
        a_(task.problem.a.at(item)),
        buffer_(task.scratch + task.sizes.sums + task.sizes.weights) {}

  /// The chunk at `k` of some of the task's own rows. Sets the tile's strides to suit.
  const std::byte* feed(Index row, Index rows, Index k, Tile& tile) const;

  /// The bytes between chunks, or 0 if they are not all there at once.
  [[nodiscard]] Index chunk_step() const {
    if (task_.plan.place == Place::own) return 0;
    return task_.plan.place == Place::shared ? task_.chunk_stride : kChunk * a_.col_stride;
  }

 private:
  const Task& task_;
  Matrix a_;
  std::byte* buffer_;
};

}  // namespace samebit::cpu
