#pragma once

#include "cpu/kernels/vectors.hpp"

namespace samebit::cpu {

/// Spreads a Tile's prefetching over the `Steps` steps of each full chunk, `Streams` at a time.
template <class V, int Streams, int Steps, bool Near = true>
class Prefetcher {
 public:
  SAMEBIT_INLINE explicit Prefetcher(const Tile& tile)
      : ahead_(tile.ahead),
        next_(ahead_.address),
        step_((ahead_.bytes + Steps - 1) / Steps),
        gap_(ahead_.gap),
        run_left_(ahead_.run_steps) {}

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

  /// For steps of a quarter of a line: fetches for that quarter of the streams, and advances.
  SAMEBIT_INLINE void fetch_quarter(int quarter) {
    std::uintptr_t address = next_ + quarter * (Streams / 4) * gap_;
    SAMEBIT_UNROLL
    for (int stream = 0; stream < Streams / 4; ++stream, address += gap_) {
      V::template fetch<Near>(address);
    }
    next_ = V::hidden(next_ + step_);
  }

  SAMEBIT_INLINE void advance() { next_ += step_; }

  SAMEBIT_INLINE void advance_in_runs() {
    advance();
    if (--run_left_ != 0) [[likely]]
      return;
    next_ += ahead_.skip;
    run_left_ = ahead_.run_steps;
  }

 private:
  const Ahead& ahead_;
  std::uintptr_t next_;
  std::uintptr_t step_;
  std::uintptr_t gap_;
  std::uintptr_t run_left_;
};

}  // namespace samebit::cpu
