// Asking the driver about a pointer takes about as long as a launch, and a model's calls have the
// same ones over and over. Only answers that let a call go ahead are kept, so one that has gone
// stale can never refuse a good call.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <mutex>
#include <unordered_set>

namespace samebit::cuda {

/// Any thread may use it at any time.
class KnownPointers {
 public:
  /// Whether these bytes were found to be the device's.
  [[nodiscard]] bool on_device(const void* first, std::size_t size) {
    const std::lock_guard lock(mutex_);
    const auto found = device_.find(first);
    return found != device_.end() && size <= found->second;
  }

  void add_device(const void* first, std::size_t size) {
    const std::lock_guard lock(mutex_);
    if (device_.size() == kMost) device_.clear();
    std::size_t& known = device_[first];
    known = std::max(known, size);
  }

  [[nodiscard]] bool on_host(const void* address) {
    const std::lock_guard lock(mutex_);
    return host_.contains(address);
  }

  void add_host(const void* address) {
    const std::lock_guard lock(mutex_);
    if (host_.size() == kMost) host_.clear();
    host_.insert(address);
  }

 private:
  static constexpr std::size_t kMost = 1 << 16;

  std::mutex mutex_;
  std::map<const void*, std::size_t> device_;
  std::unordered_set<const void*> host_;
};

}  // namespace samebit::cuda
