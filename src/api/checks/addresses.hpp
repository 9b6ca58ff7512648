// Checks that memory is aligned, and on a device that the call can reach.
#pragma once

#include <string_view>

#include "api/checks/members.hpp"
#include "gpu/gpu.hpp"

namespace samebit {

/// The memory of a tensor that must be on `device`.
detail::Storage& storage_of(const Tensor& tensor, std::string_view device, const char* label);

/// Refuses the memory of any GPU but `gpu`. Either may be null, for the CPU.
void check_device(const detail::Storage* storage, const gpu::Gpu* gpu, const Name& name);

/// Refuses an address that is null, or not aligned for elements of `size` bytes.
void check_alignment(const void* address, Index size, const Name& name);

/// Also refuses a matrix of `matrices` that the call cannot reach, or that is not where its view
/// says.
void check_address(const Matrices& matrices, const std::byte* matrix, gpu::Gpu* gpu,
                   const Name& name);

/// The same for every matrix and pointer array of a call.
void check_addresses(Members& members, gpu::Gpu* gpu);

}  // namespace samebit
