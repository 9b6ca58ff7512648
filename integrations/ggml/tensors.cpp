#include "tensors.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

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

bool is_on_host(const ggml_tensor& tensor) {
  ggml_backend_buffer_t buffer = owner(tensor).buffer;
  return !buffer || (!is_ours(tensor) && ggml_backend_buffer_is_host(buffer));
}

bool is_floats(const ggml_tensor& tensor) {
  const auto aligned = [&](std::size_t bytes) { return bytes % ggml_type_size(tensor.type) == 0; };
  return element_type(tensor.type) && is_on_host(tensor) && aligned(tensor.view_offs) &&
         std::ranges::all_of(tensor.nb, aligned);
}

bool is_f32_rows(const ggml_tensor& tensor) {
  return tensor.type == GGML_TYPE_F32 && is_floats(tensor) &&
         (tensor.nb[0] == sizeof(float) || tensor.ne[0] == 1);
}

View view_of(const ggml_tensor& tensor) {
  const bool wide = tensor.type == GGML_TYPE_F32;
  const auto step = [&](int axis) { return static_cast<Index>(tensor.nb[axis] >> (wide ? 2 : 1)); };
  return View(tensor.data, wide ? DType::f32 : element_type(tensor.type).value(), tensor.ne[1],
              tensor.ne[0], step(1), step(0))
      .batched({tensor.ne[3], step(3)}, {tensor.ne[2], step(2)});
}

ggml_tensor swapped(ggml_tensor tensor, int one, int other) {
  std::swap(tensor.ne[one], tensor.ne[other]);
  std::swap(tensor.nb[one], tensor.nb[other]);
  return tensor;
}

ggml_tensor sliced(ggml_tensor tensor, int axis, Index first, Index count) {
  tensor.data = static_cast<std::byte*>(tensor.data) + first * tensor.nb[axis];
  tensor.ne[axis] = count;
  return tensor;
}

ggml_tensor placed(ggml_tensor tensor, float* data) {
  tensor.type = GGML_TYPE_F32;
  tensor.data = data;
  tensor.nb[0] = sizeof(float);
  for (int axis = 1; axis < GGML_MAX_DIMS; ++axis)
    tensor.nb[axis] = tensor.nb[axis - 1] * tensor.ne[axis - 1];
  return tensor;
}

bool overlap(const ggml_tensor& one, const ggml_tensor& other) {
  const auto first = reinterpret_cast<std::uintptr_t>(one.data);
  const auto second = reinterpret_cast<std::uintptr_t>(other.data);
  return first < second + ggml_nbytes(&other) && second < first + ggml_nbytes(&one);
}

bool can_write(const ggml_tensor& output, const ggml_tensor& input) {
  return !overlap(output, input) ||
         (output.data == input.data && output.type == input.type &&
          ggml_are_same_shape(&output, &input) && ggml_are_same_stride(&output, &input));
}

bool is_usable(const ggml_tensor& tensor) {
  if (!weight_format(tensor.type) || tensor.nb[0] != ggml_type_size(tensor.type) ||
      !(is_ours(tensor) || is_on_host(tensor))) {
    return false;
  }
  // A view may pick any bytes of the host's, but only whole matrices of ours.
  std::size_t unit = element_type(tensor.type) ? tensor.nb[0] : 1;
  if (is_ours(tensor)) {
    const ggml_tensor& whole = owner(tensor);
    const auto packed = PackedTensor::of(whole);
    if (!packed || tensor.type != whole.type || tensor.ne[0] != whole.ne[0] ||
        tensor.ne[1] != whole.ne[1] || tensor.nb[1] != whole.nb[1]) {
      return false;
    }
    unit = packed->matrix_bytes();
  }
  return tensor.view_offs % unit == 0 && tensor.nb[2] % unit == 0 && tensor.nb[3] % unit == 0;
}

Weights weights_of(const ggml_tensor& tensor, Index i2, Index i3) {
  const std::size_t offset = i2 * tensor.nb[2] + i3 * tensor.nb[3];
  if (is_ours(tensor)) {
    const PackedTensor packed = PackedTensor::of(owner(tensor)).value();
    return runtime().borrow(packed.matrix((tensor.view_offs + offset) / packed.matrix_bytes()));
  }
  const std::size_t row = ggml_row_size(tensor.type, tensor.ne[0]);
  Blocks blocks = {{at<std::byte>(tensor, 0, 0, i2, i3), row * tensor.ne[1]},
                   weight_format(tensor.type).value(),
                   tensor.ne[1],
                   tensor.ne[0]};
  if (tensor.nb[1] == row || tensor.ne[1] == 1) return runtime().borrow(blocks);
  const auto copy = std::make_shared<std::vector<std::byte>>(blocks.bytes.size());
  for (Index i = 0; i < blocks.n; ++i)
    std::memcpy(&(*copy)[i * row], at<std::byte>(tensor, 0, i, i2, i3), row);
  blocks.bytes = *copy;
  return runtime().borrow(blocks, copy);
}

}  // namespace samebit::ggml
