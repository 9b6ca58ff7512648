// Weights in stored form, for every format.
#pragma once

#include <cstdint>
#include <vector>

#include "core/matrix.hpp"
#include "core/support/buffer.hpp"
#include "samebit/weights.hpp"

namespace samebit::test {

/// Blocks that own their bytes, which start out unwritten.
struct Stored : Blocks {
  Stored(Format type, Index rows, Index length, Guard guard = Guard::after);

  [[nodiscard]] Blocks rows(Index first, Index count) const;

  /// Makes every scale small and finite, as the check values' recipe does. Floats have none.
  void tame_scales() const;

  Buffer memory;
};

/// Random floats, or random bytes with tame scales: more than any quantizer would emit.
Stored random_stored(Format format, Index n, Index k, std::uint64_t seed,
                     Guard guard = Guard::after);

/// Rows on which narrow integer sums would overflow: eight of one repeated byte, and two in turn
/// whose codes add up to as much, and as little, as flipping single bits can make them.
Stored extreme_stored(Format format, Index n, Index k);

/// Those that round the activations.
std::vector<Format> quantized_formats();

/// The shortest row of `k` weights or more that `format` can hold.
Index fitting_k(Format format, Index k);

// Formats for tests that need only some property.

/// Its rows may have any length.
Format with_offset();
/// Its rows are whole chunks.
Format with_header();
/// Its rows are whole chunks too.
Format with_multipliers();

}  // namespace samebit::test
