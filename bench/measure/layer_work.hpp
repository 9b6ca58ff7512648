// Attention and the operations along rows, as work that samebit and its peers share.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "measure/work.hpp"

namespace samebit::bench {

enum class LayerKind { attention, softmax, rms_norm, layer_norm, rope, elementwise };

/// `x` and `y` are f32, and `[m, heads * group, width]` without gaps. Attention is causal, with `x`
/// as the queries of the last `m` positions. The norms have a weight, and layer_norm a bias too.
struct LayerWork {
  /// A kind's name; or else a function's, perhaps after "gated_"; or a pairing's after "rope_".
  explicit LayerWork(const std::string& call_name);

  std::string call;
  LayerKind kind = LayerKind::elementwise;
  Function function = Function::none;
  bool gated = false;
  Pairing pairing = Pairing::halves;

  std::int64_t m = 1;
  std::int64_t width = 1;
  std::int64_t heads = 1;  ///< For attention, the cache's. Otherwise only rope has more than one.

  // Only for attention.
  std::int64_t group = 1;  ///< Query heads to each of the cache's.
  std::int64_t keys = 0;
  Format format = Format::f32;  ///< Of the cache.
  bool from_memory = false;

  static constexpr float eps = 1e-5F;

  [[nodiscard]] std::int64_t elements() const { return m * heads * group * width; }
  /// Attention's, over the visible keys. The others have none to speak of.
  [[nodiscard]] double flops() const;
  /// Attention's cache, or what another operation reads and writes.
  [[nodiscard]] std::size_t bytes() const;
  /// The cache as a product's b, for its size and its copies. It is `[2, heads, keys, width]`: the
  /// keys, and then the values.
  [[nodiscard]] Work cache() const;
};

struct LayerOperands {
  Buffer x;
  Buffer y;       ///< Full of NaN at first.
  Buffer factor;  ///< The gate, or a norm's weight.
  Buffer bias;
  Buffer caches;  ///< Every copy, one after another.
  std::vector<std::int64_t> positions;
};

LayerOperands random_operands(const Runtime& runtime, const LayerWork& work);

/// samebit as a contender. The operands must outlive the call.
Call layer_call(const Runtime& runtime, const LayerWork& work, const LayerOperands& operands);

/// The error of `y` against f64, as a ratio of root mean squares over a few rows from its first to
/// its last. It is infinite if any output at all is not finite.
double relative_error(const Runtime& runtime, const LayerWork& work, const LayerOperands& operands);

}  // namespace samebit::bench
