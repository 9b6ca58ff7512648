#include "api/checks/region.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace samebit {
namespace {

/// The offsets that some steps reach together, if each is taken from 0 to `count - 1` times.
class Offsets {
 public:
  /// Keeps the longest stride first, and joins equal ones. Returns how far the step reaches.
  Index add(Region::Step step) {
    int i = 0;
    while (i < size_ && steps_[i].stride > step.stride) ++i;
    if (i < size_ && steps_[i].stride == step.stride) {
      steps_[i].count += step.count - 1;
    } else {
      for (int j = size_++; j > i; --j) steps_[j] = steps_[j - 1];
      steps_[i] = step;
    }
    return step.stride * (step.count - 1);
  }

  /// Whether one of them is from `least` to `most`.
  [[nodiscard]] bool has(Index least, Index most) {
    for (int i = size_ - 1; i >= 0; --i) {
      reach_[i] = reach_[i + 1] + steps_[i].stride * (steps_[i].count - 1);
      unit_[i] = std::gcd(unit_[i + 1], steps_[i].stride);
    }
    return search(0, least, most);
  }

 private:
  /// Each step is tried only as often as leaves the rest in reach. For slices of one array that is
  /// twice at most, and otherwise about once for each of their rows.
  [[nodiscard]] bool search(int i, Index least, Index most) const {  // NOLINT(misc-no-recursion)
    if (most < 0 || least > reach_[i]) return false;
    if (least <= 0) return true;
    if (most / unit_[i] * unit_[i] < least) return false;
    const auto [stride, count] = steps_[i];
    const Index last = std::min(count - 1, most / stride);
    for (Index n = last; n >= 0 && n * stride + reach_[i + 1] >= least; --n) {
      if (search(i + 1, least - n * stride, most - n * stride)) return true;
    }
    return false;
  }

  static constexpr int kMost = 10;
  std::array<Region::Step, kMost> steps_;
  int size_ = 0;
  /// Of the steps from each one on: their greatest offset, and what divides all their offsets.
  std::array<Index, kMost + 1> reach_ = {};
  std::array<Index, kMost + 1> unit_ = {};
};

}  // namespace

bool Extent::shares_columns(const Extent& other) const {
  if (other.begin < begin) return other.shares_columns(*this);
  const Index common = std::gcd(pitch, other.pitch);
  const Index offset = (other.begin - begin) % common;
  return offset < run || offset + other.run > common;
}

Extent Extent::joined(const Extent& other) const {
  const Extent& first = begin <= other.begin ? *this : other;
  const Extent& second = begin <= other.begin ? other : *this;
  const Index common = pitch == other.pitch ? pitch : std::gcd(pitch, other.pitch);
  if (common == 0) return of(first.begin, std::max(end, other.end));
  const Index offset = (second.begin - first.begin) % common;
  return of(first.begin, std::max(end, other.end), common,
            std::max(first.run, offset + second.run));
}

Region::Region(Index position, Index size, const Matrix& matrix, Index rows, Index cols,
               const BatchIndex& counts, const BatchIndex& strides)
    : start_(position), run_(size) {
  std::array<Step, 5> axes = {{{matrix.col_stride, cols},
                               {matrix.row_stride, rows},
                               {strides[2], counts[2]},
                               {strides[1], counts[1]},
                               {strides[0], counts[0]}}};
  std::ranges::sort(axes, {}, [](const Step& axis) { return std::abs(axis.stride); });
  for (const auto [stride, count] : axes) {
    has_still_axis_ |= count > 1 && stride == 0;
    if (count <= 1 || stride == 0) continue;
    if (stride < 0) start_ += stride * (count - 1);
    if (step_count_ == 0 && std::abs(stride) == run_) {
      run_ *= count;
    } else {
      steps_[step_count_++] = {std::abs(stride), count};
    }
  }
}

Region::Region(const Matrix& matrix, Index rows, Index cols)
    : Region(position_of(matrix.data, false), static_cast<Index>(size_of(matrix.dtype)), matrix,
             rows, cols) {}

bool Region::repeats() const {
  if (has_still_axis_) return true;
  Index reach = run_;
  for (int i = 0; i < step_count_; reach += steps_[i].stride * (steps_[i].count - 1), ++i) {
    if (steps_[i].stride >= reach) continue;
    // Taking this step once or more, and the shorter ones either way, may lead back into a run.
    Offsets offsets;
    offsets.add({steps_[i].stride, steps_[i].count - 1});
    Index back = -steps_[i].stride;
    for (int j = 0; j < i; ++j)
      back += offsets.add({steps_[j].stride, 2 * steps_[j].count - 1}) / 2;
    if (offsets.has(back - run_ + 1, back + run_ - 1)) return true;
  }
  return false;
}

bool Region::overlaps(const Region& other) const {
  if (run_ == 0 || other.run_ == 0) return false;
  // This one's steps lead on from its first run, and the other's lead back from its last.
  Offsets offsets;
  Index distance = other.start_ - start_;
  for (int i = 0; i < step_count_; ++i) offsets.add(steps_[i]);
  for (int i = 0; i < other.step_count_; ++i) distance += offsets.add(other.steps_[i]);
  return offsets.has(distance - run_ + 1, distance + other.run_ - 1);
}

}  // namespace samebit
