// Attention that has passed validation.
#pragma once

#include <algorithm>

#include "core/views.hpp"
#include "formats/blocks.hpp"

namespace samebit {

/// Past this, the sum of a query's values may not fit in an int32.
inline constexpr Index kMostKeys = Index{1} << 21;
inline constexpr Index kDeepestHead = 2048;

/// Keys or values. Neighbouring places in the output's batch may share a matrix.
struct Cache {
  Matrices memory;
  const FormatRow* blocks;  ///< Null for floats.
  Index rows;
  Index depth;
  Index cols;  ///< Of `memory`: floats, or bytes of blocks.
};

/// The keys from `begin` up to `end`.
struct KeyRange {
  Index begin;
  Index end;
};

/// `y[queries, v.depth]` from `q[queries, k.depth]`, for each place in the batch.
struct Attention {
  Index queries;
  Index keys;  ///< With `key_rows`, the length of each list.
  BatchIndex batch;
  BatchIndex cache_batch;  ///< Each of its counts divides the batch's.
  Matrices y;
  Matrices q;
  Cache k;
  Cache v;
  Matrices visible;
  Matrices mask;
  Matrices mask_scales;
  Matrices slopes;
  Matrices sinks;
  Matrices key_rows;
  float scale;
  float softcap;  ///< 0 for none.
  bool causal;
  Index window;  ///< kLimit for none.
  const char* y_name;

  [[nodiscard]] bool empty() const { return !y.used; }

  [[nodiscard]] std::array<Operand, 10> operands() {
    return {{{y_name, Role::output, &y, &batch, queries, v.depth},
             {"q", Role::input, &q, &batch, queries, k.depth},
             {"k", Role::input, &k.memory, &cache_batch, k.rows, k.cols},
             {"v", Role::input, &v.memory, &cache_batch, v.rows, v.cols},
             {"visible", Role::input, &visible, &batch, queries, keys},
             {"mask", Role::input, &mask, &batch, queries, keys},
             {"mask_scales", Role::input, &mask_scales, &batch, queries, 1},
             {"slopes", Role::input, &slopes, &batch, queries, 1},
             {"sinks", Role::input, &sinks, &batch, queries, 1},
             {"key_rows", Role::input, &key_rows, &batch, 1, keys}}};
  }
};

/// The keys of one place in the batch.
struct Sequence {
  Sequence(const Attention& attention, const BatchIndex& item);

  /// The row of the cache that holds key `j`.
  [[nodiscard]] Index row(Index j) const {
    return list.data ? read<Index>(address(list, 0, j)) : j;
  }
  [[nodiscard]] Index position(Index query) const { return length - op.queries + query; }

  /// What the causal and window rules leave to a query. Neither end falls as queries go on.
  [[nodiscard]] KeyRange range(Index query) const {
    const Index at = position(query);
    return {std::clamp<Index>(at - op.window + 1, 0, length),
            std::clamp<Index>(at + (op.causal ? 1 : op.window), 0, length)};
  }

  const Attention& op;
  Matrix k;
  Matrix v;
  Matrix list;
  Index length;
};

/// No operand is read.
Attention describe_attention(const ConstView& q, const CacheView& k, const CacheView& v,
                             const View& y, const AttentionOptions& options, const char* y_name);

/// Refuses an entry of `key_rows` that is neither a row of the cache nor padding. The lists'
/// addresses have been checked.
void check_key_rows(const Attention& op);

}  // namespace samebit
