// How attention is cut into bands of queries, and where each keeps its work. Nothing decided here
// can change a result's bits.
#pragma once

#include "cpu/threads/context.hpp"
#include "ops/attention/attention.hpp"

namespace samebit::cpu {

/// Keys are read, or passed over if they are wholly hidden, in pages of this many.
inline constexpr Index kPage = 64;
/// The most queries in a band. The more there are, the less often the cache is read and staged.
inline constexpr Index kBandRows = 192;

struct AttentionLayout {
  AttentionLayout(const Context& context, const Attention& op);

  /// The queries of `heads` neighbours along one axis of the batch see the same keys, and so are
  /// the rows of one stack: each token's heads in turn.
  int head_axis = 0;
  Index heads = 1;
  Index stacks;
  /// Each stack is cut into bands of up to `rows`.
  Index rows;
  Index bands;
  /// The heads that lie side by side in each row of the cache, as llama.cpp has them. Otherwise 1.
  Index woven;
  /// The bands that go through the cache together, a page at a time: `woven`, or 1. Few queries
  /// wait for memory, which is slow to give a small part of each row.
  Index abreast;

  Index score_stride;  ///< Floats from one row's scores to the next's.
  Index value_stride;  ///< The values' depth, padded to whole blocks.
  Index mixed_pages;   ///< The most pages whose values are staged together.

  // Each worker, and each band that is abreast, has this many bytes of scratch. They start with a
  // Band, and then come these offsets.
  Index bytes;
  Index measured, inputs, pages, sizes, sums, scores;  // Of the band that is kept there.
  Index gathered, staged, parts, own_sums;             // For whichever band the worker is helping.
};

}  // namespace samebit::cpu
