// The arguments of attention, and of the operations along rows. docs/numerics-layers.md defines
// their bits.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <variant>

#include "samebit/export.h"
#include "samebit/types.hpp"
#include "samebit/view.hpp"

namespace samebit {

/// A borrowed matrix of T, or a batch of them. Its strides and its `tensor` are as a view's.
template <class T>
struct Strided {
  const T* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t row_stride = cols;
  std::int64_t col_stride = 1;
  std::array<Axis, 3> batch{};
  detail::Storage* tensor = nullptr;

  [[nodiscard]] Strided batched(Axis first, Axis second = {}, Axis third = {}) const {
    return {data, rows, cols, row_stride, col_stride, {first, second, third}, tensor};
  }
};

using BoolView = Strided<bool>;
/// One row of whole numbers for each place in a batch: `IndexView{data, 1, count}`.
using IndexView = Strided<std::int64_t>;

/// Borrowed rows of q8_0 or q4_0 blocks, as a quantized cache holds them, or a
/// batch of them. **Its strides count bytes.** Use it as BlockView or ConstBlockView.
template <class Void>
struct BasicBlockView {
  Void* data = nullptr;
  Format format = Format::q8_0;
  std::int64_t rows = 0;
  std::int64_t cols = 0;  ///< Values in a row.
  /// At any alignment.
  std::int64_t row_stride = static_cast<std::int64_t>(row_bytes(format, cols));
  std::array<Axis, 3> batch{};
  detail::Storage* tensor = nullptr;  ///< As a view's.

  [[nodiscard]] BasicBlockView batched(Axis first, Axis second = {}, Axis third = {}) const {
    return {data, format, rows, cols, row_stride, {first, second, third}, tensor};
  }

  /// A BlockView is also a ConstBlockView.
  template <class Other, class = std::enable_if_t<std::is_same_v<Other, const Void>>>
  operator BasicBlockView<Other>() const {
    return {data, format, rows, cols, row_stride, batch, tensor};
  }
};

using BlockView = BasicBlockView<void>;
using ConstBlockView = BasicBlockView<const void>;

/// Attention's keys or values: a row for each, in floats or in blocks.
using CacheView = std::variant<ConstView, ConstBlockView>;

/// The queries are the last positions: of q queries over n keys, query i is at `n - q + i`.
/// Each view here repeats along any axis where its size is 1, the batch's included.
struct AttentionOptions {
  /// `1 / sqrt(depth)` if it is not given.
  std::optional<float> scale = std::nullopt;
  /// Hides the keys after a query's position.
  bool causal = false;
  /// Hides the keys that are this far from a query's position, or further. It is 1 or more.
  std::optional<std::int64_t> window = std::nullopt;
  /// Turns each score s into `softcap * tanh(s / softcap)`. It is above 0.
  std::optional<float> softcap = std::nullopt;
  /// `[queries, keys]`. Hides a key where it is false.
  std::optional<BoolView> visible = std::nullopt;
  /// `[queries, keys]`, added to the scores. Hides a key where it is -inf.
  std::optional<ConstView> mask = std::nullopt;
  /// `[queries, 1]`. Multiplies `mask`, for ALiBi with the distances in the mask, as ggml has it.
  std::optional<ConstView> mask_scales = std::nullopt;
  /// `[queries, 1]`. ALiBi: takes the slope times the distance between positions from each score.
  std::optional<ConstView> slopes = std::nullopt;
  /// `[queries, 1]`. The score of one more key, which has no value.
  std::optional<ConstView> sinks = std::nullopt;
  /// `[1, keys]`. The rows of a shared or paged cache that hold each sequence's keys, in order of
  /// position. A shorter sequence's list is padded at its end with -1, which its n does not count.
  /// A list on a GPU cannot be checked: a query that sees a key with no such row gets NaN.
  std::optional<IndexView> key_rows = std::nullopt;
};

/// `weight` and `bias` have the input's shape, or 1 along any axis to repeat over it.
struct NormOptions {
  std::optional<ConstView> weight = std::nullopt;
  std::optional<ConstView> bias = std::nullopt;
  /// 1e-6 for rms_norm and 1e-5 for layer_norm, if it is not given.
  std::optional<float> eps = std::nullopt;
};

/// Which two columns are rotated together.
enum class Pairing {
  halves = 0,      ///< i and i + dims / 2, as in GPT-NeoX and in transformers' Llama.
  neighbours = 1,  ///< 2i and 2i + 1, as in GPT-J and in llama.cpp's Llama.
};

/// YaRN scales the positions of the slow pairs alone, and raises the amplitude to suit.
struct Yarn {
  std::int64_t original_context = 0;
  /// The turns in that context from which a pair is left alone, and up to which it is wholly
  /// scaled.
  float beta_fast = 32;
  float beta_slow = 1;
  /// Whether the ramp between those starts and ends at whole pairs.
  bool truncate = true;
};

/// Pair i turns by `position * scale * base^(-2i / dims) / factors[i]`.
struct RopeOptions {
  Pairing pairing = Pairing::halves;
  /// The first columns, which are rotated: an even number up to 1,024. The rest are copied.
  /// 0 means all of them.
  std::int64_t dims = 0;
  float base = 10000;
  /// `1 / f` stretches the context by f.
  float scale = 1;
  /// Multiplies the rotated columns.
  float amplitude = 1;
  /// `[1, dims / 2]`.
  std::optional<ConstView> factors = std::nullopt;
  std::optional<Yarn> yarn = std::nullopt;
};

/// What Runtime::elementwise applies. The first five are the epilogue's activations.
enum class Function {
  none = 0,
  relu = 1,
  gelu = 2,
  gelu_tanh = 3,
  silu = 4,
  exp = 5,
  log = 6,
  tanh = 7,
  sigmoid = 8,
  sin = 9,
  cos = 10,
  pow = 11,
};

/// Both have the input's shape, or 1 along any axis to repeat over it. Either may be the output.
struct ElementwiseOptions {
  /// Multiplies each result.
  std::optional<ConstView> gate = std::nullopt;
  /// For `pow`, which alone takes it.
  std::optional<ConstView> exponent = std::nullopt;
};

/// As in samebit/types.hpp.
SAMEBIT_API std::string_view name(Function function);
SAMEBIT_API std::string_view name(Pairing pairing);
SAMEBIT_API Function parse_function(std::string_view text);
SAMEBIT_API Pairing parse_pairing(std::string_view text);

}  // namespace samebit
