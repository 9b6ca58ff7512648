// The numbers that suit one CPU better than another. None can change a result's bits.
#pragma once

#include "core/matrix.hpp"

namespace samebit::cpu {

/// The defaults were measured on Zen 3, Zen 5 and Skylake, and are guesses elsewhere. Each runtime
/// has a copy, which a test may change.
struct Tuning {
  /// Work that takes one core less than this many nanoseconds is not worth sharing.
  double shared_work = 4000;

  // For the planner.

  /// The most rows for which staging a plain matrix costs more than it saves.
  Index swept_rows = 12;
  Index transposing_rows = 8;
  /// The most packed columns for which transposing the input costs less than padding them.
  Index swapped_columns = 4;
  /// The most bytes that a chunk of a matrix may span for tiles to read it where it lies.
  Index in_place_span = 96 << 10;
  /// Weights that many tiles read must fit in L1 too.
  Index l1_bytes = 32 << 10;
  /// If not 0, the rows from which bf16 times bf16 takes PairKernels, which this CPU must then
  /// have.
  Index paired_rows = 0;

  // For the loops.

  /// The most rows for which each strip of packed weights runs through all of k before the next.
  Index streamed_rows = 12;
  /// If not 0, the rows from which weights are expanded, in place of the lane's own numbers.
  Index expanded_rows = 0;

  /// The most queries whose scores attention keeps together.
  Index band_rows = 96;
  /// The queries from which it widens 16-bit keys once, and not in each tile.
  Index widening_queries = 192;
  /// The keys for each worker from which it reads heads together, if they share the cache's rows.
  Index abreast_keys = 512;

  // For prefetching.

  /// How many keys ahead attention fetches a cache.
  Index prefetched_keys = 64;
  /// The most keys of the next head that it fetches. More would evict the values in use.
  Index next_keys_bytes = 5 << 20;
  /// The bytes that streams of weights fetch ahead, all together: enough to cover memory's latency.
  Index prefetch_lead = 8192;
  /// The least bytes in each run for one row to read several runs of quantized panels by turns.
  Index woven_bytes = Index{1} << 40;
  /// The largest strip that can be fetched whole while L2 still holds the one before.
  Index most_prefetched = 192 << 10;
  /// A tile that streams this many panels of weights, or more, leaves fetching to the hardware.
  Index unaided_panels = 1024;
  /// A sweep prefetches if the matrix is too large to be in a cache, and it has this many rows of
  /// f32 or of halves. With fewer, the loads alone keep the hardware's prefetchers ahead.
  Index cached_bytes = 4 << 20;
  Index prefetching_f32_rows = 2;
  Index prefetching_half_rows = 1;
};

const Tuning& tuning_for_this_cpu();

}  // namespace samebit::cpu
