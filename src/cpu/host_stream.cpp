#include "cpu/host_stream.hpp"

#include <chrono>
#include <cstring>
#include <thread>

#include "platform/memory.hpp"

namespace samebit::cpu {

std::shared_ptr<detail::Storage> HostStream::allocate(Index size) {
  const std::shared_ptr<std::byte> memory = samebit::allocate(size, "a tensor");
  return wrap({DeviceKind::cpu, memory.get(), static_cast<std::size_t>(size), 0, memory});
}

std::shared_ptr<detail::Storage> HostStream::wrap(const DeviceMemory& memory) {
  auto storage = std::make_shared<detail::Storage>();
  storage->data = static_cast<std::byte*>(memory.handle);
  storage->size = static_cast<Index>(memory.size);
  storage->memory = memory;
  return storage;
}

void HostStream::write(detail::Storage& to, Index offset, std::span<const std::byte> bytes) {
  std::memmove(to.data + offset, bytes.data(), bytes.size());
  written_ += bytes.size();
  uncommitted_ = true;
}

void HostStream::read(detail::Storage& from, Index offset, std::span<std::byte> bytes) {
  synchronize();
  std::memmove(bytes.data(), from.data + offset, bytes.size());
  read_ += bytes.size();
}

Event HostStream::commit() {
  uncommitted_ = false;
  return {DeviceKind::cpu, &value_, ++value_};
}

void HostStream::synchronize() {
  if (uncommitted_) commit();
}

void HostStream::wait_for(const Event& event) {
  // It polls, so that a signal is only a store, which a program in any language can make.
  constexpr int kYields = 1000;
  const auto& value = *static_cast<const std::atomic<std::uint64_t>*>(event.handle);
  for (int i = 0; i < kYields && value < event.value; ++i) std::this_thread::yield();
  while (value < event.value) std::this_thread::sleep_for(std::chrono::microseconds(50));
}

}  // namespace samebit::cpu
