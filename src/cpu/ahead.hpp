// Telling tiles what to fetch.
#pragma once

#include <algorithm>

#include "core/sizes.hpp"
#include "cpu/strips.hpp"

namespace samebit::cpu {

/// An operand of fewer bytes is likely in L2 already.
inline constexpr Index kCached = 1 << 20;

/// `base + offset` need not be a valid address.
inline Ahead ahead(const std::byte* base, Index offset, Index bytes, Index gap) {
  return {reinterpret_cast<std::uintptr_t>(base) + offset, static_cast<std::uintptr_t>(bytes),
          static_cast<std::uintptr_t>(gap), 0, 0};
}

/// `count` runs of memory, each of `bytes`, that start `pitch` apart.
struct Stripes {
  const std::byte* start;
  Index count;
  Index bytes;
  Index pitch;
};

/// For a strip of float tiles to fetch the runs in order, by its end. Its streams share each run.
inline Ahead ahead(const Stripes& runs, const Strip& strip, int depth) {
  const Index share = ceil_div(runs.bytes, ceil_div(strip.width, kPanel));
  const Index steps = std::max<Index>(1, strip.tiles * (depth / kFetchStep) / runs.count);
  const Index step = ceil_div(share, steps);
  Ahead result = ahead(runs.start, 0, step * (kChunk / kFetchStep), share);
  result.run_steps = steps;
  result.skip = runs.pitch - steps * step;
  return result;
}

/// Moves on to where `tiles` tiles of a whole chunk have left off, or to the start of that run.
inline void advance(Ahead& ahead, Index tiles) {
  if (ahead.run_steps == 0) {
    ahead.address += tiles * ahead.bytes;
    return;
  }
  constexpr Index kSteps = kChunk / kFetchStep;
  const auto pitch = ahead.run_steps * (ahead.bytes / kSteps) + ahead.skip;
  ahead.address += tiles * kSteps / ahead.run_steps * pitch;
}

}  // namespace samebit::cpu
