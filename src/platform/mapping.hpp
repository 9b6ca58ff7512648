#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

namespace samebit::platform {

/// A whole file, mapped read-only. It holds no descriptor open.
class Mapping {
 public:
  /// Throws unless `path` is a regular file that is not empty.
  explicit Mapping(const std::filesystem::path& path);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  [[nodiscard]] std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(address_), size_};
  }

 private:
  void* address_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace samebit::platform
