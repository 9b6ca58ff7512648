// The arguments of Runtime's products.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "samebit/executor.hpp"
#include "samebit/tensor.hpp"
#include "samebit/types.hpp"
#include "samebit/view.hpp"
#include "samebit/weights.hpp"

namespace samebit {

/// What is done to each sum: `activation(alpha * sum + bias + beta * c) * gate`.
///
/// `bias`, `c` and `gate` have the output's shape, or 1 along any axis to repeat over it.
/// `c` and `gate` may be the output itself.
struct Epilogue {
  /// With 0, the two factors are not read.
  float alpha = 1;
  /// 1 if `c` is given and this is not. With 0, `c` is not read.
  std::optional<float> beta = std::nullopt;
  std::optional<ConstView> c = std::nullopt;
  std::optional<ConstView> bias = std::nullopt;
  Activation activation = Activation::none;
  std::optional<ConstView> gate = std::nullopt;
};

/// One member of a group of products, each with sizes of its own: `d = a · b`.
struct Product {
  ConstView a;
  ConstView b;
  View d;
  Epilogue epilogue = {};
};

/// Row numbers, in any order.
using RowList = std::span<const std::int64_t>;

/// One of several weights over one input `x`: `y = x · weightsᵀ`. For a gated MLP, its gate may be
/// the `y` of the projection before it, if both have the same row lists. So may its own `y`.
struct Projection {
  Weights weights;
  View y;
  Epilogue epilogue = {};
  /// Makes this an expert, which takes only these rows of `x`. They may repeat, or be none.
  /// To scale each result row, as a router does, give a gate of one column.
  std::optional<RowList> x_rows = std::nullopt;
  /// Sends result row i to row `y_rows[i]` of `y`, so that experts can share an output.
  /// `bias`, `c` and `gate` are read at that row too. No row may be written twice in a call.
  std::optional<RowList> y_rows = std::nullopt;
};

/// How one call is run. Only `math` can change its bits.
struct CallOptions {
  /// Replaces the runtime's setting for this call.
  std::optional<Math> math = std::nullopt;
  /// Replaces the runtime's threads for this call.
  Executor* executor = nullptr;
  /// The caller's working memory, of Runtime::scratch_size bytes or more, at any alignment.
  /// Without it the call borrows some from the runtime. A GPU has no use for it.
  std::optional<std::span<std::byte>> scratch = std::nullopt;
  /// In place of `scratch`, a tensor of the runtime's device.
  const Tensor* scratch_tensor = nullptr;
  /// What error messages call the output, for a binding that has a name of its own for it.
  const char* output_name = nullptr;
};

}  // namespace samebit
