// Few rows times a large matrix whose n is contiguous. Going down it would touch a page for every
// k, so tiles walk along a few of its rows at a time, and leave each chunk's unfinished sums in
// scratch.
#include <algorithm>

#include "core/sizes.hpp"
#include "cpu/matmul/inputs.hpp"
#include "cpu/matmul/strips.hpp"
#include "cpu/matmul/task.hpp"
#include "cpu/matmul/weight_feed.hpp"

namespace samebit::cpu {
namespace {

/// The unfinished sums should stay in L2, with the rows that are being read or fetched.
constexpr Index kMostSums = 65536;
constexpr Index kLongestRun = 32 << 10;

/// Rows of the matrix that are read side by side. More of them are slower to read from memory, but
/// tiles load and store their sums less often.
int depth_of_pass(const Matrix& b, Index rows) {
  return rows > 1 && b.dtype == DType::f32 ? 16 : 8;
}

}  // namespace

void run_sweep(const Task& task, const BatchIndex& item) {
  const Tuning& tuning = task.tuning;
  const Index first = task.window.col;
  const Index end = first + task.window.cols / kWidest * kWidest;
  const Problem& problem = task.problem;
  const Matrix b = problem.b.at(item);
  const Index rows = task.window.rows;
  const int pass = depth_of_pass(b, rows);
  const InputFeed inputs(task, item);
  const WeightFeed weights(task, item, Reading::in_place);
  const Strip strip(weights.family(), rows, kWidest);
  const Index block = std::min(std::min(task.sizes.sums / 8, kMostSums) / rows / kWidest * kWidest,
                               kLongestRun / b.col_stride);
  const Panels sums = {reinterpret_cast<float*>(task.scratch), kPanel, rows * kPanel};
  float* const begun = sums.data + rows * block;

  Tile tile = {};
  tile.sums.panel_stride = sums.panel_stride;
  tile.sums.step = tile.out.step = strip.width * rows;
  tile.w.step = strip.width * b.col_stride;
  // A tile fetches a stream for each of its panels, so each part of a block takes that many rows.
  const Index streams = ceil_div(strip.width, kPanel);
  const bool prefetches =
      problem.k * problem.n * b.col_stride > tuning.cached_bytes &&
      rows >= (b.dtype == DType::f32 ? tuning.prefetching_f32_rows : tuning.prefetching_half_rows);
  const Index parts = prefetches ? pass / streams : 1;
  for (Index left = first; left < end; left += block) {
    const Index cols = std::min(block, end - left);
    for (Index k = 0; k < problem.k; k += kChunk) {
      const int depth = depth_at(k, problem.k);
      const std::byte* x = inputs.feed(0, rows, k, tile);
      for (int done = 0; done < depth; done += pass) {
        const bool ends = done + pass >= depth;
        tile.depth = std::min(pass, depth - done);
        for (Index part = 0; part < parts; ++part) {
          const Index start = cols / strip.width * part / parts;
          const Index at = start * strip.width * rows;
          tile.count = cols / strip.width * (part + 1) / parts - start;
          weights.feed(strip, {left + start * strip.width, k + done}, {}, tile);
          if (parts > 1) {
            tile.prefetch =
                prefetch_from(address(b, k + done, left), (pass + part * streams) * b.row_stride,
                              kChunk * kPanel * b.col_stride / strip.tiles, b.row_stride);
          }
          strip.for_each_tile([&](TileKernel kernel, Index row, int /*height*/) {
            const Index offset = at + row * kPanel;
            tile.x.data = x + row * tile.x.row_stride + done * sizeof(float);
            tile.sums.begun = done > 0 ? begun + offset : nullptr;
            tile.sums.earlier = ends && k > 0 ? sums.data + offset : nullptr;
            tile.out.panels = {(ends ? sums.data : begun) + offset, kPanel, sums.panel_stride};
            kernel(tile);
            tile.prefetch.address += tile.count * tile.prefetch.bytes * pass / kChunk;
          });
        }
      }
    }
    task.lane.finish(sums, {task.window.row, rows, left, cols}, problem.output(item));
  }
  run_edge(task, item, end);
}

}  // namespace samebit::cpu
