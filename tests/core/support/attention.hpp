// Random attention problems that own their operands.
#pragma once

#include "core/support/lanes.hpp"

namespace samebit::test {

/// Keys or values for some heads, in any format that a cache may have.
struct OwnedCache {
  /// `values` has `heads` matrices, one below the other. Floats keep their layout.
  OwnedCache(const Array& values, Index heads, Format format);

  Array floats;
  Buffer blocks{0};
  CacheView view;
};

/// `[heads * rows, cols]` as a batch of `heads` matrices, along the second axis.
View as_heads(const View& view, Index heads);

/// The output of `heads` heads, one below the other.
Array attend(const Runtime& runtime, const View& q, Index heads, const OwnedCache& k,
             const OwnedCache& v, const AttentionOptions& options, DType dtype = DType::f32);

inline constexpr std::array kCacheFormats = {Format::f32, Format::f16, Format::bf16, Format::q8_0,
                                             Format::q4_0};

/// Random values in the type that suits `format`.
Array random_cache(Index rows, Index depth, Format format, std::uint64_t seed,
                   Layout layout = Layout::row_major);

}  // namespace samebit::test
