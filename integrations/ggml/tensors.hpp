// ggml's tensors in samebit's terms.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "ggml.h"
#include "samebit/view.hpp"
#include "samebit/weights.hpp"

namespace samebit::ggml {

using Index = std::int64_t;

inline constexpr std::size_t kAlignment = 64;

std::optional<Format> weight_format(ggml_type type);
std::optional<DType> element_type(ggml_type type);

/// The tensor that owns the memory of `tensor`, which may be a view.
inline const ggml_tensor& owner(const ggml_tensor& tensor) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): tensors are never temporaries.
  return tensor.view_src ? *tensor.view_src : tensor;
}

/// A tensor as our buffers keep it: each matrix packed, one after another.
class PackedTensor {
 public:
  /// Empty for a view, and for a tensor that our buffers keep as it is.
  static std::optional<PackedTensor> of(const ggml_tensor& tensor);

  [[nodiscard]] std::size_t size() const { return stride_ * tensor_.ne[2] * tensor_.ne[3]; }
  /// The bytes of one matrix as ggml counts them.
  [[nodiscard]] std::size_t matrix_bytes() const { return tensor_.nb[1] * tensor_.ne[1]; }
  [[nodiscard]] PackedMemory matrix(std::size_t index) const;

 private:
  PackedTensor(const ggml_tensor& tensor, Format format);

  const ggml_tensor& tensor_;
  Format format_;
  std::size_t stride_;
};

/// Whether the memory of `tensor` is in one of our buffers.
bool is_ours(const ggml_tensor& tensor);

/// A tensor with no memory yet will get the host's, which is what our back ends allocate.
bool is_on_host(const ggml_tensor& tensor);

/// Whether `tensor` is in the host's memory, and view_of can describe it.
bool is_floats(const ggml_tensor& tensor);
/// Whether it is that, in f32, with no gaps in a row.
bool is_f32_rows(const ggml_tensor& tensor);

/// Its matrices, with the outermost axis first in the batch.
View view_of(const ggml_tensor& tensor);

template <class T>
T* at(const ggml_tensor& tensor, Index i0, Index i1 = 0, Index i2 = 0, Index i3 = 0) {
  return reinterpret_cast<T*>(static_cast<std::byte*>(tensor.data) + i0 * tensor.nb[0] +
                              i1 * tensor.nb[1] + i2 * tensor.nb[2] + i3 * tensor.nb[3]);
}

/// The same elements, with two axes exchanged.
ggml_tensor swapped(ggml_tensor tensor, int one, int other);
/// `count` places along one axis, from `first` on. Blocks cannot be cut along a row.
ggml_tensor sliced(ggml_tensor tensor, int axis, Index first, Index count);
/// The same shape in f32, with no gaps, at `data`.
ggml_tensor placed(ggml_tensor tensor, float* data);

/// Whether the two span any of the same bytes.
bool overlap(const ggml_tensor& one, const ggml_tensor& other);
/// Whether a step that goes element by element can read `input` while it writes `output`.
bool can_write(const ggml_tensor& output, const ggml_tensor& input);

/// Whether `tensor` is a stack of matrices that weights_of can give, whichever buffer it is in.
bool is_usable(const ggml_tensor& tensor);

/// One matrix of such a stack: packed in our buffer, or borrowed from the host's, or copied from
/// there if its rows have gaps between them.
Weights weights_of(const ggml_tensor& tensor, Index i2 = 0, Index i3 = 0);

}  // namespace samebit::ggml
