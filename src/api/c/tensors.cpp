// The C interface: tensors.
#include "api/c/handles.hpp"

using namespace samebit;
using namespace samebit::c;

namespace {

/// One that holds nothing answers for a null handle.
const Tensor& or_empty(const samebit_tensor* handle) {
  static const Tensor empty;
  return handle ? handle->tensor : empty;
}

const Tensor& tensor_of(const samebit_tensor* handle) {
  return required(handle, {"tensor"})->tensor;
}

}  // namespace

samebit_status samebit_tensor_allocate(samebit_runtime* runtime, samebit_dtype dtype, int64_t rows,
                                       int64_t cols, samebit_tensor** tensor) {
  return guard(tensor, "tensor", [&] {
    return new samebit_tensor{runtime_of(runtime).allocate(static_cast<DType>(dtype), rows, cols)};
  });
}

samebit_status samebit_tensor_allocate_bytes(samebit_runtime* runtime, size_t size,
                                             samebit_tensor** tensor) {
  return guard(tensor, "tensor",
               [&] { return new samebit_tensor{runtime_of(runtime).allocate(size)}; });
}

samebit_status samebit_tensor_wrap(samebit_runtime* runtime, const samebit_device_memory* memory,
                                   samebit_dtype dtype, int64_t rows, int64_t cols,
                                   void (*release)(void* owner), void* owner,
                                   samebit_tensor** tensor) {
  return guard(tensor, "tensor", [&] {
    const samebit_device_memory from = load(kDeviceMemory, memory, {"memory"});
    return with_owner(release, owner, [&](const auto& kept) {
      return new samebit_tensor{runtime_of(runtime).wrap(
          {static_cast<DeviceKind>(from.kind), from.handle, from.size, from.offset, kept},
          static_cast<DType>(dtype), rows, cols)};
    });
  });
}

samebit_status samebit_tensor_write(samebit_runtime* runtime, const samebit_tensor* tensor,
                                    const void* bytes, size_t size, size_t offset) {
  return guard([&] {
    runtime_of(runtime).write(
        tensor_of(tensor), span_of(static_cast<const std::byte*>(bytes), size, {"bytes"}), offset);
  });
}

samebit_status samebit_tensor_read(samebit_runtime* runtime, const samebit_tensor* tensor,
                                   void* bytes, size_t size, size_t offset) {
  return guard([&] {
    runtime_of(runtime).read(tensor_of(tensor),
                             span_of(static_cast<std::byte*>(bytes), size, {"bytes"}), offset);
  });
}

samebit_status samebit_tensor_memory(const samebit_tensor* tensor, samebit_device_memory* memory) {
  return guard(kDeviceMemory, memory, "memory", [&](samebit_device_memory& to) {
    const DeviceMemory from = tensor_of(tensor).memory();
    to = {to.header, static_cast<samebit_device_kind>(from.kind), from.handle, from.size,
          from.offset};
  });
}

void samebit_tensor_free(samebit_tensor* tensor) { delete tensor; }

samebit_dtype samebit_tensor_dtype(const samebit_tensor* tensor) {
  return static_cast<samebit_dtype>(or_empty(tensor).dtype());
}

int64_t samebit_tensor_rows(const samebit_tensor* tensor) { return or_empty(tensor).rows(); }
int64_t samebit_tensor_cols(const samebit_tensor* tensor) { return or_empty(tensor).cols(); }
size_t samebit_tensor_nbytes(const samebit_tensor* tensor) { return or_empty(tensor).nbytes(); }
int samebit_tensor_external(const samebit_tensor* tensor) { return or_empty(tensor).external(); }
void* samebit_tensor_data(const samebit_tensor* tensor) { return or_empty(tensor).data(); }

const char* samebit_tensor_device(const samebit_tensor* tensor) {
  return tensor ? tensor->tensor.device().data() : "";
}
