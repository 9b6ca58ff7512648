// Tensors and the timeline: checking the arguments of the runtime's Stream.
#include "api/checks/addresses.hpp"
#include "api/state.hpp"
#include "core/views.hpp"

namespace samebit {
namespace {

using detail::Access;

Index bytes_of(DType dtype, Index rows, Index cols) {
  const Matrices matrix =
      describe_matrix(ConstView(nullptr, dtype, rows, cols, cols), {"the tensor"});
  return matrix.used ? matrix.high : 0;
}

const char* name_of(DeviceKind kind) {
  switch (kind) {
    case DeviceKind::cpu:
      return "the CPU";
    case DeviceKind::cuda:
      return "CUDA";
    case DeviceKind::metal:
      return "Metal";
  }
  refuse("kind ", static_cast<int>(kind), " is not a known kind of device");
}

void check_kind(const Runtime& runtime, DeviceKind kind, const char* label) {
  if (kind == runtime.kind()) return;
  refuse(label, " is another device's: its kind is ", name_of(kind), ", but the runtime is on ",
         runtime.device());
}

detail::Storage& check_transfer(const Runtime& runtime, const Tensor& tensor,
                                std::span<const std::byte> bytes, std::size_t offset) {
  detail::Storage& storage = storage_of(tensor, runtime.device(), "tensor");
  if (offset > tensor.nbytes() || bytes.size() > tensor.nbytes() - offset) {
    refuse(bytes.size(), " bytes at offset ", offset, " are out of bounds: the tensor has ",
           tensor.nbytes());
  }
  if (!bytes.empty() && !bytes.data()) refuse("bytes is null");
  return storage;
}

}  // namespace

Tensor Access::make_tensor(std::shared_ptr<Storage> storage, DType dtype, Index rows, Index cols) {
  Tensor tensor;
  tensor.storage_ = std::move(storage);
  tensor.dtype_ = dtype;
  tensor.rows_ = rows;
  tensor.cols_ = cols;
  return tensor;
}

std::size_t Tensor::nbytes() const noexcept { return storage_ ? storage_->size : 0; }
std::string_view Tensor::device() const noexcept { return storage_ ? storage_->device : "cpu"; }
bool Tensor::external() const noexcept { return storage_ && storage_->external; }
void* Tensor::data() const noexcept { return storage_ ? storage_->data : nullptr; }

DeviceMemory Tensor::memory() const noexcept {
  DeviceMemory memory = storage_ ? storage_->memory : DeviceMemory{};
  memory.owner = storage_;
  if (storage_) storage_->lent = true;
  return memory;
}

View Tensor::view() const noexcept {
  View whole(data(), dtype_, rows_, cols_, cols_);
  whole.tensor = storage_.get();
  return whole;
}

Tensor Runtime::allocate(DType dtype, std::int64_t rows, std::int64_t cols) const {
  const Index size = bytes_of(dtype, rows, cols);
  return Access::make_tensor(
      needing_memory("a tensor", [&] { return state_->stream().allocate(size); }), dtype, rows,
      cols);
}

Tensor Runtime::allocate(std::size_t size) const {
  return allocate(DType::f32, 1, static_cast<Index>(size / 4 + (size % 4 != 0)));
}

Tensor Runtime::wrap(const DeviceMemory& memory, DType dtype, std::int64_t rows,
                     std::int64_t cols) const {
  const auto storage = Access::storage(wrap(memory))->shared_from_this();
  const Index size = bytes_of(dtype, rows, cols);
  if (reinterpret_cast<std::uintptr_t>(storage->data) % size_of(dtype) != 0) {
    refuse("memory is misaligned: ", name(dtype), " needs a multiple of ", size_of(dtype),
           " bytes, but it is at offset ", memory.offset, " from ",
           static_cast<void*>(storage->data - memory.offset));
  }
  if (size > storage->size) {
    refuse("the tensor is out of bounds: ", Shape{rows, cols}, " of ", name(dtype), " takes ", size,
           " bytes from offset ", memory.offset, ", but the buffer has ", storage->memory.size);
  }
  storage->size = size;
  return Access::make_tensor(storage, dtype, rows, cols);
}

Tensor Runtime::wrap(const DeviceMemory& memory) const {
  check_kind(*this, memory.kind, "memory");
  if (!memory.handle && memory.size > 0) refuse("memory is null");
  const auto storage = needing_memory("a tensor", [&] { return state_->stream().wrap(memory); });
  if (memory.offset > storage->memory.size) {
    refuse("the tensor is out of bounds: it starts at offset ", memory.offset,
           ", but the buffer has ", storage->memory.size, " bytes");
  }
  storage->data += memory.offset;
  storage->size = static_cast<Index>(storage->memory.size - memory.offset);
  storage->memory.offset = memory.offset;
  storage->external = true;
  return Access::make_tensor(storage, DType::f32, 1, storage->size / 4);
}

void Runtime::write(const Tensor& tensor, std::span<const std::byte> bytes,
                    std::size_t offset) const {
  detail::Storage& storage = check_transfer(*this, tensor, bytes, offset);
  if (bytes.empty()) return;
  needing_memory("a write", [&] { state_->stream().write(storage, offset, bytes); });
}

void Runtime::read(const Tensor& tensor, std::span<std::byte> bytes, std::size_t offset) const {
  detail::Storage& storage = check_transfer(*this, tensor, bytes, offset);
  if (bytes.empty()) return;
  needing_memory("a read", [&] { state_->stream().read(storage, offset, bytes); });
}

Event Runtime::commit() const {
  return needing_memory("a commit", [&] { return state_->stream().commit(); });
}

void Runtime::synchronize() const {
  needing_memory("a commit", [&] { state_->stream().synchronize(); });
}

void Runtime::wait_for(const Event& event) const {
  check_kind(*this, event.kind, "event");
  if (!event.handle) refuse("event is null");
  const Event own = last_signaled();
  if (event.handle != own.handle)
    return needing_memory("a commit", [&] { state_->stream().wait_for(event); });
  if (event.value > own.value) {
    refuse("event is this runtime's own value ", event.value,
           ", which could never come: the last is ", own.value);
  }
}

Event Runtime::last_signaled() const { return state_->stream().last_signaled(); }
std::uint64_t Runtime::completed_value() const { return state_->stream().completed_value(); }

}  // namespace samebit
