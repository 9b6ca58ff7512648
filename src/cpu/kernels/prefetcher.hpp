#pragma once

#include "cpu/kernels/vectors.hpp"

namespace samebit::cpu {

/// Spreads a Tile's prefetching over the `Steps` steps of each full chunk, `Streams` at a time.
template <class V, int Streams, int Steps, bool Near = true>
class Prefetcher {
 public:
  SAMEBIT_INLINE explicit Prefetcher(const Tile& tile)
      : next_(tile.prefetch.address),
        step_((tile.prefetch.bytes + Steps - 1) / Steps),
        gap_(tile.prefetch.gap) {}

  /// Fetches this step's share of each stream, which is `Lines` lines at most.
  template <int Lines, bool ToL1 = Near>
  SAMEBIT_INLINE void fetch(std::uintptr_t further = 0) const {
    SAMEBIT_UNROLL
    for (int line = 0; line < Lines; ++line) {
      if ((line == 1 || line == 2 || line == 4) && step_ <= 64U * line) break;
      SAMEBIT_UNROLL
      for (int stream = 0; stream < Streams; ++stream) {
        V::template fetch<ToL1>(next_ + stream * gap_ + 64 * line + further);
      }
    }
  }

  /// Fetches all `Lines` of one stream, which is `further` on than the first.
  template <int Lines>
  SAMEBIT_INLINE void fetch_woven(std::uintptr_t further) const {
    SAMEBIT_UNROLL
    for (int line = 0; line < Lines; ++line) V::template fetch<Near>(next_ + further + 64 * line);
  }

  /// Fetches a line of each stream, and advances. However many there are, it takes few registers.
  SAMEBIT_INLINE void take_turn(std::uintptr_t further) {
    std::uintptr_t address = next_ + further;
    SAMEBIT_UNROLL
    for (int stream = 0; stream < Streams; ++stream, address += gap_) {
      V::template fetch<Near>(address);
    }
    next_ = V::hidden(next_ + step_);
  }

  SAMEBIT_INLINE void advance() { next_ += step_; }

 private:
  std::uintptr_t next_;
  std::uintptr_t step_;
  std::uintptr_t gap_;
};

}  // namespace samebit::cpu
