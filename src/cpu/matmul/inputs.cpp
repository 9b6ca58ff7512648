#include "cpu/matmul/inputs.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/sizes.hpp"

namespace samebit::cpu {
namespace {

/// Rounds the chunks of input rows, a few at a time.
class Rounder {
 public:
  Rounder(const Lane& lane, bool whole_rows) : lane_(lane), whole_rows_(whole_rows) {}

  void begin_row(const Matrix& row, Index length) {
    row_ = row;
    absmax_ = 0;
    for (Index k = 0; whole_rows_ && k < length; k += kChunk)
      absmax_ = lane_.tiles->absmax(read(k, depth_at(k, length)), depth_at(k, length), absmax_);
  }

  void add(Index k, int depth, std::byte* to) {
    chunks_[count_] = {read(k, depth), depth, absmax_, to};
    if (++count_ == kRoundedTogether) finish();
  }

  void finish() {
    if (count_ > 0) lane_.tiles->round(chunks_.data(), std::exchange(count_, 0), whole_rows_);
  }

 private:
  /// A chunk of the row as f32, padded with zeros to whole blocks.
  const float* read(Index k, int depth) {
    if (row_.dtype == DType::f32 && row_.col_stride == 4 && depth % kBlock == 0) {
      return reinterpret_cast<const float*>(address(row_, 0, k));
    }
    float* const values = values_[count_].data();
    lane_.widen(from(row_, 0, k), 1, depth, {values, 0, kPanel});
    std::fill_n(values + depth, round_up(depth, kBlock) - depth, 0.0F);
    return values;
  }

  alignas(64) std::array<std::array<float, kChunk>, kRoundedTogether> values_;
  std::array<Unrounded, kRoundedTogether> chunks_;
  const Lane& lane_;
  Matrix row_ = {};
  float absmax_ = 0;
  int count_ = 0;
  bool whole_rows_;
};

}  // namespace

void prepare_inputs(const Lane& lane, const Problem& problem, const Plan& plan, const Matrix& a,
                    const Window& window, std::byte* out, Index chunk_stride) {
  const Arithmetic form = problem.arithmetic();
  const Index end = window.col + window.cols;
  // Floats go many rows at a time where they can, as a transposed input needs.
  const Index rows = form == Arithmetic::floats && !problem.a_rows ? window.rows : 1;
  Rounder rounder(lane, form == Arithmetic::rows);
  for (Index i = 0; i < window.rows; i += rows) {
    const Matrix row = from(a, problem.a_row(window.row + i), 0);
    // One chunk of each row is too short a run for the hardware's prefetchers.
    if (constexpr Index kAhead = 4;
        rows == 1 && window.cols < problem.k && i + kAhead < window.rows) {
      const std::byte* later = address(a, problem.a_row(window.row + i + kAhead), window.col);
      const Index bytes = std::min<Index>(window.cols, kChunk) * problem.a.element;
      for (Index at = 0; a.col_stride == problem.a.element && at < bytes; at += 64)
        __builtin_prefetch(later + at);
    }
    rounder.begin_row(row, problem.k);
    for (Index k = window.col; k < end; k += kChunk) {
      const int depth = depth_at(k, end);
      std::byte* to = out + (k - window.col) / kChunk * chunk_stride + i * kInputBytes;
      if (form == Arithmetic::floats) {
        lane.widen(from(row, 0, k), rows, depth,
                   {reinterpret_cast<float*>(to), kInputBytes / 4, kPanel});
        for (Index r = 0; plan.paired && r < rows; ++r)
          lane.tiles->pairs->pair_row(to + r * kInputBytes, depth);
      } else {
        rounder.add(k, depth, to);
      }
    }
  }
  rounder.finish();
}

const std::byte* InputFeed::feed(Index row, Index rows, Index k, Tile& tile) const {
  if (task_.plan.inputs == Inputs::in_place) {
    tile.x.row_stride = a_.row_stride;
    tile.x.k_stride = a_.col_stride == 4 ? 0 : a_.col_stride;
    return address(a_, task_.window.row + row, k);
  }
  tile.x.row_stride = kInputBytes;
  if (task_.plan.inputs == Inputs::shared) {
    return task_.inputs + k / kChunk * task_.chunk_stride + row * kInputBytes;
  }
  prepare_inputs(task_.lane, task_.problem, task_.plan, a_,
                 {task_.window.row + row, rows, k, depth_at(k, task_.problem.k)}, buffer_, 0);
  return buffer_;
}

}  // namespace samebit::cpu
