#pragma once

#include <cstddef>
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

  void write(const void* data, std::size_t size);
  void commit();

 private:
  void flush();

  std::string target_;
  std::string temporary_;
  std::string buffer_;
  int descriptor_ = -1;
};

}  // namespace samebit::platform
