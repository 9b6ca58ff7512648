#include "api/checks/addresses.hpp"

#include "api/state.hpp"

namespace samebit {
namespace {

/// Refuses a pointer array that is neither in the host's memory nor within its view's tensor.
void check_array(const Operand& operand, gpu::Gpu* gpu, const Name& name) {
  const Matrices& all = *operand.matrices;
  check_device(all.storage, gpu, name);
  if (!has_remote_array(all)) {
    if (!gpu || !gpu->device->is_device_address(all.first.data)) return;
    refuse("the pointer array of ", name, " is in a GPU's memory, but not in its view's tensor");
  }
  if (reinterpret_cast<std::uintptr_t>(all.first.data) % sizeof(void*) != 0)
    refuse("the pointer array of ", name, " is misaligned");
  const auto [low, high] = array_bounds(operand);
  if (!all.storage->holds(all.first.data, low, high)) {
    refuse("the pointer array of ", name, " is out of bounds: its tensor has ", all.storage->size,
           " bytes");
  }
}

}  // namespace

detail::Storage& storage_of(const Tensor& tensor, std::string_view device, const char* label) {
  detail::Storage* storage = detail::Access::storage(tensor);
  if (!storage) refuse(label, " holds no memory: it was never allocated, or was moved from");
  if (storage->device != device)
    refuse(label, " is on ", storage->device, ", but the runtime is on ", device);
  return *storage;
}

void check_device(const detail::Storage* storage, const gpu::Gpu* gpu, const Name& name) {
  if (!on_gpu(storage) || (gpu && storage->device == gpu->name)) return;
  refuse(name, " is on ", storage->device, ", but the runtime is on ", gpu ? gpu->name : "cpu");
}

void check_alignment(const void* address, Index size, const Name& name) {
  if (!address) refuse(name, " is null");
  if ((reinterpret_cast<std::uintptr_t>(address) & (size - 1)) != 0)
    refuse(name, " is at ", address, ", which is not aligned to its ", size, "-byte elements");
}

void check_address(const Matrices& matrices, const std::byte* matrix, gpu::Gpu* gpu,
                   const Name& name) {
  check_alignment(matrix, matrices.element, name);
  const detail::Storage* storage = matrices.storage;
  if (!storage && !gpu) return;
  check_device(storage, gpu, name);
  if (matrices.indirect && on_gpu(storage)) {
    if (!gpu->find(matrix + matrices.low, matrix + matrices.high))
      refuse("a matrix of ", name, " is at ", static_cast<const void*>(matrix),
             ", which is in no tensor on ", gpu->name);
  } else if (storage && !matrices.indirect) {
    if (!storage->holds(matrix, matrices.low, matrices.high))
      refuse(name, " is out of bounds: its tensor has ", storage->size, " bytes");
  } else if (gpu && gpu->device->is_device_address(matrix)) {
    refuse(name, " is in a GPU's memory, but its view has no tensor: wrap the memory first");
  }
}

void check_addresses(Members& members, gpu::Gpu* gpu) {
  for (std::size_t member = 0; member < members.size(); ++member) {
    for (const Operand& operand : members.operands(member)) {
      const Matrices& all = *operand.matrices;
      if (!all.used) continue;
      const Name name = members.name(member, operand);
      if (all.indirect) check_array(operand, gpu, name);
      for_each_matrix(operand, false, [&](Index /*item*/, const std::byte* matrix, const Extent&) {
        if (gpu || all.storage || !matrix || position_of(matrix, false) & (all.element - 1))
          check_address(all, matrix, gpu, name);
      });
    }
  }
}

}  // namespace samebit
