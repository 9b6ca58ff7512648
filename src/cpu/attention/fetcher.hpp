// Prefetching a cache's rows from inside a kernel.
#pragma once

#include "cpu/kernels/vectors.hpp"
#include "cpu/rows/table.hpp"

namespace samebit::cpu {

/// Spreads its rows evenly over a kernel's steps, keys and values by turns. A burst would stall the
/// kernel, and memory delivers two streams sooner than one.
template <class V>
class Fetcher {
 public:
  SAMEBIT_INLINE Fetcher(const Ahead& ahead, Index steps) : ahead_(ahead), steps_(steps) {}

  SAMEBIT_INLINE void step() {
    LaterRows& keys = ahead_.keys;
    LaterRows& values = ahead_.values;
    for (owed_ += ahead_.count; owed_ >= steps_; owed_ -= steps_) {
      for (Index at = 0; at < V::max(keys.bytes, values.bytes); at += 64) {
        if (at < keys.bytes) V::template fetch<false>(keys.first + at);
        if (at < values.bytes) V::template fetch<false>(values.first + at);
      }
      keys.first += keys.stride;
      values.first += values.stride;
    }
  }

 private:
  Ahead ahead_;
  Index steps_;
  Index owed_ = 0;
};

}  // namespace samebit::cpu
