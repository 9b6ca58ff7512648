// Too few outputs to fill a vector, but many chunks. Chunks are summed apart, so those fill it.
#include <algorithm>

#include "core/sizes.hpp"
#include "cpu/matmul/task.hpp"

namespace samebit::cpu {
namespace {

/// The k of each chunk that are staged at once, so that both operands stay in L1.
constexpr int kSlice = 32;
constexpr Index kSliceFloats = Index{kSlice} * kPanel;

/// Some neighbouring chunks.
struct Group {
  Index first;
  Index count;
  int depth;
};

/// Stages one slice of each of the `count` rows of `rows`, whose columns are k.
Chunks stage(const Lane& lane, const Matrix& rows, Index count, const Group& group, int start,
             float* to) {
  const auto size = static_cast<Index>(size_of(rows.dtype));
  const Index depth = std::min(kSlice, group.depth - start);
  const auto widen = [&](Index row, Index length) {
    lane.widen({address(rows, row, group.first * kChunk + start), size, kChunk * rows.col_stride,
                rows.dtype},
               length, group.count, {to + row * kSliceFloats, kPanel, 0});
  };
  if (rows.col_stride != size) {  // The rows are interleaved, with no gaps.
    widen(0, depth * count);
    return {to, count, kPanel, count * kPanel};
  }
  for (Index row = 0; row < count; ++row) widen(row, depth);
  return {to, count, kSliceFloats, kPanel};
}

}  // namespace

void run_chunks(const Task& task, const BatchIndex& item) {
  const Problem& problem = task.problem;
  const Index m = problem.m;
  const Index n = problem.n;
  const Matrix a = problem.a.at(item);
  const Matrix b = transposed(problem.b.at(item));
  auto* const sums = reinterpret_cast<float*>(task.scratch);
  float* const parts = sums + m * kPanel;
  auto* const staged = reinterpret_cast<float*>(task.scratch + task.sizes.sums);
  std::fill_n(sums, m * kPanel, 0.0F);
  const Index whole = problem.k / kChunk;
  // Half of each panel would keep stale values, and subnormal ones would slow some CPUs.
  if (whole < kPanel) std::fill_n(staged, (m + n) * kSliceFloats, 0.0F);

  for (Index done = 0; done * kChunk < problem.k;) {
    // A group that would pass the end is moved back. So is a short last chunk's.
    const Index count = whole - done >= kPanel ? kPanel : kFewestChunks;
    const Index end = done < whole ? std::min(done + count, whole) : whole + 1;
    const Group group = {end - count, count, depth_at(done * kChunk, problem.k)};
    std::fill_n(parts, m * n * kPanel, 0.0F);
    for (int start = 0; start < group.depth; start += kSlice) {
      task.lane.tiles->multiply_chunks(
          stage(task.lane, a, m, group, start, staged),
          stage(task.lane, b, n, group, start, staged + m * kSliceFloats),
          std::min(kSlice, group.depth - start), parts);
    }
    for (; done < end; ++done) {
      for (Index i = 0; i < m; ++i) {
        for (Index j = 0; j < n; ++j)
          sums[i * kPanel + j] += parts[(i * n + j) * kPanel + done - group.first];
      }
    }
  }
  task.lane.finish({sums + task.window.row * kPanel, kPanel, 0}, task.window, problem.output(item));
}

}  // namespace samebit::cpu
