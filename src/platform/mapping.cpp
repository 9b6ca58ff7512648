#include "platform/mapping.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/paths.hpp"

namespace samebit::platform {

Mapping::Mapping(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const struct Descriptor {
    int number;
    ~Descriptor() {
      if (number >= 0) close(number);
    }
  } file{open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat status {};
  if (file.number < 0 || fstat(file.number, &status) != 0) system_failure("cannot open");
  if (S_ISDIR(status.st_mode)) throw Error(ErrorCode::io, "this is a directory, not a file");
  if (!S_ISREG(status.st_mode))
    throw Error(ErrorCode::io, "a pipe or device cannot be mapped; save it to a file");
  if (status.st_size == 0) throw Error(ErrorCode::io, "the file is empty");

  size_ = status.st_size;
  address_ = mmap(nullptr, size_, PROT_READ, MAP_SHARED, file.number, 0);
  if (address_ == MAP_FAILED) system_failure("cannot map");
}

Mapping::~Mapping() { munmap(address_, size_); }

}  // namespace samebit::platform
