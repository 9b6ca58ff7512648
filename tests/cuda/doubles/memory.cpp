#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "cuda/doubles/machine.hpp"

namespace samebit::test::cuda {
namespace {

constexpr std::size_t kCapacity = std::size_t{8} << 30;
constexpr std::size_t kPage = 1 << 16;
/// All that cudaMalloc promises, and so all that it gives.
constexpr std::size_t kAlignment = 256;

/// A device's addresses. None is given out twice, so a stale one always finds freed memory.
struct Arena {
  static constexpr std::size_t kSize = std::size_t{1} << 40;
  std::byte* base = static_cast<std::byte*>(
      mmap(nullptr, kSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  std::size_t used = 0;

  void protect(int protection) const {
    if (base == MAP_FAILED || used > kSize || mprotect(base, used, protection) != 0)
      misuse("the emulated device has run out of addresses");
  }
};

Arena& arena(int device) {
  static std::array<Arena, 2> arenas;
  return arenas.at(device);
}

/// With room on both sides.
std::size_t footprint(std::size_t size) { return (size / kPage + 2) * kPage; }

cudaError_t allocate(void** result, std::size_t size, cudaMemoryType type) {
  return call_on_device([&](int device) {
    Counts& counts = machine().counts;
    *result = nullptr;
    if (const cudaError_t error = unsafe_in_a_capture()) return error;
    if (size == 0) return cudaSuccess;
    if (size > kCapacity - counts.device_bytes || out_of_memory()) return cudaErrorMemoryAllocation;
    std::byte* first = nullptr;
    if (type == cudaMemoryTypeDevice) {
      Arena& its = arena(device);
      std::byte* room = its.base + std::exchange(its.used, its.used + footprint(size));
      first = room + kAlignment;
      ASAN_POISON_MEMORY_REGION(room, kAlignment);
      ASAN_POISON_MEMORY_REGION(first + size, footprint(size) - kAlignment - size);
      counts.device_bytes += static_cast<std::int64_t>(size);
    } else {
      first = static_cast<std::byte*>(operator new(size, std::align_val_t(kAlignment)));
    }
    const Access access(device);
    std::memset(first, 0xFF, std::min(size, 16 * kPage));  // NaN in every type.
    machine().allocations[first] = {size, type, device};
    ++counts.live;
    *result = first;
    return cudaSuccess;
  });
}

cudaError_t release(void* address, bool pinned) {
  const auto body = [&](int) {
    if (const cudaError_t error = unsafe_in_a_capture()) return error;
    if (!address) return cudaSuccess;
    auto* first = static_cast<std::byte*>(address);
    const auto found = machine().allocations.find(first);
    if (found == machine().allocations.end() ||
        pinned != (found->second.type == cudaMemoryTypeHost)) {
      misuse("memory is freed twice, or by the wrong call");
    }
    const std::size_t size = found->second.size;
    if (found->second.type == cudaMemoryTypeDevice) {
      madvise(first - kAlignment, footprint(size), MADV_DONTNEED);
      // Only so far, since the marks take memory. The rest now reads as zeros.
      ASAN_POISON_MEMORY_REGION(first, std::min(size, 16 * kPage));
      machine().counts.device_bytes -= static_cast<std::int64_t>(size);
    } else {
      operator delete(first, std::align_val_t(kAlignment));
    }
    machine().allocations.erase(found);
    --machine().counts.live;
    return cudaSuccess;
  };
  return call_on_device(body, true);
}

bool on_device(const void* address) {
  const auto* found = allocation_at(address);
  return found && found->second.type == cudaMemoryTypeDevice;
}

/// Whether the bytes lie in one allocation, or start in none.
bool in_bounds(const void* first, std::size_t size) {
  const auto* found = allocation_at(first);
  return !found || reachable(first, size, found->second.device);
}

cudaError_t copy(void* to, const void* from, std::size_t size, cudaMemcpyKind kind,
                 cudaStream_t handle, bool waits) {
  return call_on_device([&](int device) {
    const std::shared_ptr<Stream> stream = find_stream(handle, device);
    if (!stream) return refusal(cudaErrorInvalidResourceHandle, "a copy has no stream");
    if (size == 0) return cudaSuccess;
    if (!in_bounds(to, size) || !in_bounds(from, size))
      return refusal(cudaErrorInvalidValue, "a copy runs past its allocation");
    if (kind != cudaMemcpyDefault && kind != on_device(from) * 2 + on_device(to))
      misuse("a copy's direction does not match its pointers");
    const auto* source = static_cast<const std::byte*>(from);
    const auto* target = static_cast<const std::byte*>(to);
    if (source < target + size && target < source + size) misuse("a copy overlaps itself");

    if (stream->capture && (waits || !allocation_at(to) || !allocation_at(from)))
      return spoil(*stream->capture, cudaErrorStreamCaptureUnsupported, "a captured copy waits");

    // Pageable memory is done with by the time the call returns.
    const bool to_pageable = !allocation_at(to);
    std::vector<std::byte> staged;
    if (!allocation_at(from)) staged.assign(source, source + size);
    const Point end = enqueue(stream, [=, staged = std::move(staged)] {
      if ((!to_pageable && !allocation_at(to)) || (staged.empty() && !allocation_at(from)))
        misuse("memory was freed before a copy that uses it had run");
      const Access first(0);
      const Access second(1);
      std::memcpy(to, staged.empty() ? from : staged.data(), size);
    });
    if (waits || to_pageable) end.finish();
    return cudaSuccess;
  });
}

}  // namespace

Access::Access(int device) : device_(device) { arena(device).protect(PROT_READ | PROT_WRITE); }
Access::~Access() { arena(device_).protect(PROT_NONE); }

const std::pair<const std::byte* const, Allocation>* allocation_at(const void* address) {
  const auto* byte = static_cast<const std::byte*>(address);
  auto found = machine().allocations.upper_bound(byte);
  if (found == machine().allocations.begin()) return nullptr;
  --found;
  return byte < found->first + found->second.size ? &*found : nullptr;
}

bool reachable(const void* first, std::size_t size, int device) {
  const auto* found = allocation_at(first);
  if (!found) return false;
  const auto& [base, allocation] = *found;
  if (allocation.type == cudaMemoryTypeDevice && allocation.device != device) return false;
  return size <= allocation.size - (static_cast<const std::byte*>(first) - base);
}

}  // namespace samebit::test::cuda

using namespace samebit::test::cuda;

cudaError_t cudaMalloc(void** devPtr, std::size_t size) {
  return allocate(devPtr, size, cudaMemoryTypeDevice);
}

cudaError_t cudaMallocManaged(void** devPtr, std::size_t size, unsigned /*flags*/) {
  return allocate(devPtr, size, cudaMemoryTypeManaged);
}

cudaError_t cudaHostAlloc(void** pHost, std::size_t size, unsigned /*flags*/) {
  return allocate(pHost, size, cudaMemoryTypeHost);
}

cudaError_t cudaFree(void* devPtr) { return release(devPtr, false); }
cudaError_t cudaFreeHost(void* ptr) { return release(ptr, true); }

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* ptr) {
  return call([&] {
    ++machine().counts.pointer_queries;
    const auto* found = allocation_at(ptr);
    *attributes = {};
    attributes->type = found ? found->second.type : cudaMemoryTypeUnregistered;
    attributes->device = found ? found->second.device : cudaInvalidDeviceId;
    return cudaSuccess;
  });
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, std::size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return copy(dst, src, count, kind, stream, false);
}

cudaError_t cudaMemcpy(void* dst, const void* src, std::size_t count, cudaMemcpyKind kind) {
  return copy(dst, src, count, kind, nullptr, true);
}
