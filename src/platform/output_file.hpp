#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "platform/destination.hpp"

namespace samebit::platform {

/// Writes to a destination. A file is replaced only once commit() has succeeded. Until then the new
/// one has a temporary name beside it, which the destructor removes.
class OutputFile {
 public:
  explicit OutputFile(const Destination& destination);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(const void* data, std::size_t size) {
    constexpr std::size_t buffer_size = 1 << 16;
    buffer_.append(static_cast<const char*>(data), size);
    if (buffer_.size() >= buffer_size) flush();
  }
  void commit();

 private:
  void flush();

  std::filesystem::path target_;
  std::filesystem::path temporary_;
  std::string buffer_;
  int descriptor_ = -1;
};

}  // namespace samebit::platform
