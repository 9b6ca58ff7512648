// Preparing input rows for the tiles.
#pragma once

#include "cpu/matmul/plan.hpp"
#include "cpu/matmul/task.hpp"
#include "ops/matmul/problem.hpp"

namespace samebit::cpu {

/// Prepares `window` of the problem's input, whose columns are k and start at a chunk, from `a`.
/// Rows go kInputBytes apart in `out`, and chunks `chunk_stride` apart.
void prepare_inputs(const Lane& lane, const Problem& problem, const Plan& plan, const Matrix& a,
                    const Window& window, std::byte* out, Index chunk_stride);

/// Brings input rows to the tiles of one task, wherever the plan has them.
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
    if (task_.plan.inputs == Inputs::own) return 0;
    return task_.plan.inputs == Inputs::shared ? task_.chunk_stride : kChunk * a_.col_stride;
  }

 private:
  const Task& task_;
  Matrix a_;
  std::byte* buffer_;
};

}  // namespace samebit::cpu
