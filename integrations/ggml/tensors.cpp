#include "tensors.hpp"

#include "buffer.hpp"
#include "ggml-backend-impl.h"
#include "team.hpp"

namespace samebit::ggml {

std::optional<Format> weight_format(ggml_type type) { return format_of_gguf_type(type); }

std::optional<DType> element_type(ggml_type type) {
  const std::optional<Format> format = weight_format(type);
  return format ? format_info(*format).dtype : std::nullopt;
}

PackedTensor::PackedTensor(const ggml_tensor& tensor, Format format)
    : tensor_(tensor),
      format_(format),
      stride_(GGML_PAD(runtime().packed_size(format, tensor.ne[1], tensor.ne[0]), kAlignment)) {}

std::optional<PackedTensor> PackedTensor::of(const ggml_tensor& tensor) {
  const std::optional<Format> format = weight_format(tensor.type);
  if (!format || tensor.view_src || tensor.op != GGML_OP_NONE || ggml_is_empty(&tensor) ||
      !ggml_is_contiguous(&tensor)) {
    return std::nullopt;
  }
  return PackedTensor(tensor, *format);
}

PackedMemory PackedTensor::matrix(std::size_t index) const {
  return {{static_cast<std::byte*>(tensor_.data) + index * stride_, stride_},
          format_,
          tensor_.ne[1],
          tensor_.ne[0]};
}

bool is_ours(const ggml_tensor& tensor) {
  const ggml_backend_buffer* buffer = owner(tensor).buffer;
  return buffer && buffer->buft == buffer_type();
}

bool is_usable(const ggml_tensor& tensor) {
  if (!weight_format(tensor.type) || tensor.nb[0] != ggml_type_size(tensor.type) ||
      tensor.nb[1] != ggml_row_size(tensor.type, tensor.ne[0])) {
    return false;
  }
  // A view may pick any bytes of the host's, but only whole matrices of ours.
  std::size_t unit = element_type(tensor.type) ? tensor.nb[0] : 1;
  if (is_ours(tensor)) {
    const ggml_tensor& whole = owner(tensor);
    const auto packed = PackedTensor::of(whole);
    if (!packed || tensor.type != whole.type || tensor.ne[0] != whole.ne[0] ||
        tensor.ne[1] != whole.ne[1]) {
      return false;
    }
    unit = packed->matrix_bytes();
  }
  return tensor.view_offs % unit == 0 && tensor.nb[2] % unit == 0 && tensor.nb[3] % unit == 0;
}

Weights weights_of(const ggml_tensor& tensor, std::int64_t i2, std::int64_t i3) {
  const std::size_t offset = i2 * tensor.nb[2] + i3 * tensor.nb[3];
  if (is_ours(tensor)) {
    const PackedTensor packed = PackedTensor::of(owner(tensor)).value();
    return runtime().borrow(packed.matrix((tensor.view_offs + offset) / packed.matrix_bytes()));
  }
  const std::span bytes(static_cast<const std::byte*>(tensor.data) + offset,
                        tensor.nb[1] * tensor.ne[1]);
  return runtime().borrow(
      Blocks{bytes, weight_format(tensor.type).value(), tensor.ne[1], tensor.ne[0]});
}

}  // namespace samebit::ggml
