// Too few outputs to fill a vector, but many chunks. Chunks are summed apart, so those fill it.
#include "cpu/matmul/chunks.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/sizes.hpp"
#include "cpu/matmul/task.hpp"

namespace samebit::cpu {
namespace {

/// The k of each chunk that are staged at once, so that both operands stay in L1.
constexpr int kSlice = 64;
constexpr Index kSliceFloats = Index{kSlice} * kPanel;

/// From here on, one row has enough columns for tiles.
constexpr Index kMostCols = 2 * kPanel;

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

Index size_by_chunks(const WeightMatrix& weights) {
  const bool taken = weights.format->arithmetic == Arithmetic::floats && weights.n > 0 &&
                     weights.n < kMostCols && weights.k >= kFewestChunks * kChunk;
  return taken ? 4 * weights.n * round_up(weights.k, kChunk) : 0;
}

const float* copy_by_chunks(const WeightMatrix& weights, std::byte* memory) {
  const platform::StandardFloatMode mode;
  auto* const copy = reinterpret_cast<float*>(memory);
  std::fill_n(copy, size_by_chunks(weights) / 4, 0.0F);
  const Index chunks = ceil_div(weights.k, kChunk);
  std::array<float, kChunk> values;
  for (Index i = 0; i < weights.n * chunks; ++i) {
    const int depth = depth_at(i % chunks * kChunk, weights.k);
    read_values(weights, i / chunks, i % chunks * kChunk, depth, values.data());
    for (Index k = 0; k < depth; ++k) copy[k * weights.n * chunks + i] = values[k];
  }
  return copy;
}

void run_chunks(const Task& task, const BatchIndex& item) {
  const Problem& problem = task.problem;
  const Index m = problem.m;
  const Index n = task.window.cols;  // Only weights can have enough columns to be cut.
  const Index chunks = ceil_div(problem.k, kChunk);
  const Matrix a = problem.a.at(item);
  const Matrix b = transposed(problem.b.at(item));
  auto* const sums = reinterpret_cast<float*>(task.scratch);
  auto* const parts = reinterpret_cast<float*>(task.scratch + task.sizes.sums);
  float* const staged = parts + m * n * kPanel;
  std::fill_n(sums, m * kMostCols, 0.0F);
  const Index whole = problem.k / kChunk;

  const auto weights = [&](const Group& group, int start) -> Chunks {
    if (!problem.weights) return stage(task.lane, b, n, group, start, staged + m * kSliceFloats);
    const Index first = (start * problem.n + task.window.col) * chunks + group.first;
    return {problem.weights->by_chunks + first, n, chunks, problem.n * chunks};
  };
  for (Index done = 0; done < chunks;) {
    // A group that would pass the end is moved back. So is a short last chunk's.
    const Index count = whole >= kPanel && whole - done > kFewestChunks ? kPanel : kFewestChunks;
    const Index end = done < whole ? std::min(done + count, whole) : whole + 1;
    const Group group = {end - count, count, depth_at(done * kChunk, problem.k)};
    std::fill_n(parts, m * n * kPanel, 0.0F);
    for (int start = 0; start < group.depth; start += kSlice) {
      task.lane.tiles->multiply_chunks[count == kPanel](
          stage(task.lane, a, m, group, start, staged), weights(group, start),
          std::min(kSlice, group.depth - start), parts);
    }
    for (Index i = 0; i < m; ++i) {
      for (Index j = 0; j < n; ++j) {
        const float* const part = parts + (i * n + j) * kPanel;
        float& sum = sums[i * kMostCols + j];
        sum = std::accumulate(part + (done - group.first), part + count, sum);
      }
    }
    done = end;
  }
  task.lane.finish({sums + task.window.row * kMostCols, kMostCols, kPanel}, task.window,
                   problem.output(item));
}

}  // namespace samebit::cpu
