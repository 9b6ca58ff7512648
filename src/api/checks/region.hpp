// Sets of bytes that strided operands cover, and whether they meet.
#pragma once

#include <array>
#include <cstdint>

#include "core/operand.hpp"

namespace samebit {

/// An address as a number that an offset cannot overflow: without the top byte, where Arm keeps
/// tags. A GPU's addresses may equal the host's, so they are put above them.
inline Index position_of(const void* address, bool on_gpu) {
  return static_cast<Index>(reinterpret_cast<std::uintptr_t>(address) << 8 >> 8) +
         (Index{on_gpu} << 60);
}

/// A simple cover for a set of bytes: from `begin` up to `end`, `run` of every `pitch`, or all of
/// them if that is 0. It is quick to compare, and still tells the columns of a matrix apart.
struct Extent {
  Index begin;
  Index end;
  Index pitch;
  Index run;

  /// With no gaps to keep, it is solid.
  static Extent of(Index begin, Index end, Index pitch = 0, Index run = 0) {
    return pitch > run ? Extent{begin, end, pitch, run} : Extent{begin, end, 0, end - begin};
  }

  [[nodiscard]] bool meets(const Extent& other) const {
    return begin < other.end && other.begin < end &&
           ((pitch | other.pitch) == 0 || shares_columns(other));
  }

  /// A cover for both.
  [[nodiscard]] Extent joined(const Extent& other) const;

 private:
  [[nodiscard]] bool shares_columns(const Extent& other) const;
};

/// Exactly the bytes of some elements.
class Region {
 public:
  /// `rows` by `cols` elements of `size` bytes, laid out as in `matrix` from `position` on, and
  /// repeated along the axes of a batch.
  Region(Index position, Index size, const Matrix& matrix, Index rows, Index cols,
         const BatchIndex& counts = kNoBatch, const BatchIndex& strides = {});
  /// In the host's memory.
  Region(const Matrix& matrix, Index rows, Index cols);
  Region(const void* bytes, Index size) : start_(position_of(bytes, false)), run_(size) {}

  /// Whether two of its own elements share a byte.
  [[nodiscard]] bool repeats() const;
  [[nodiscard]] bool overlaps(const Region& other) const;

  struct Step {
    Index stride;
    Index count;
  };

 private:
  // It is runs of contiguous bytes: the lowest, and then the steps to others, shortest first.
  Index start_;
  Index run_;
  std::array<Step, 5> steps_ = {};
  int step_count_ = 0;
  bool has_still_axis_ = false;
};

}  // namespace samebit
