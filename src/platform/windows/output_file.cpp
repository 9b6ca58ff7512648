#include "platform/output_file.hpp"

#include <fcntl.h>
#include <io.h>
#include <sys/stat.h>

#include <utility>

#include "platform/paths.hpp"
#include "platform/windows/api.hpp"

namespace samebit::platform {

OutputFile::OutputFile(const Destination& destination) : target_(to_path(destination.path)) {
  constexpr int writing = _O_WRONLY | _O_BINARY | _O_NOINHERIT;
  if (destination.way == Destination::Way::replace) {
    temporary_ = temporary_beside(target_);
    descriptor_ = _wopen(temporary_.c_str(), writing | _O_CREAT | _O_EXCL, _S_IREAD | _S_IWRITE);
  } else if (destination.way == Destination::Way::descriptor) {
    std::fflush(stdout);  // What was printed earlier comes first.
    descriptor_ = _dup(destination.descriptor);
    if (descriptor_ >= 0) _setmode(descriptor_, _O_BINARY);
  } else {
    descriptor_ = _wopen(target_.c_str(), writing);
  }
  if (descriptor_ < 0) system_failure("cannot write");
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) _close(descriptor_);
  if (!temporary_.empty()) DeleteFileW(temporary_.c_str());
}

void OutputFile::flush() {
  for (std::string_view rest = buffer_; !rest.empty();) {
    const int written = _write(descriptor_, rest.data(), static_cast<unsigned>(rest.size()));
    if (written < 0) system_failure("cannot write");
    rest.remove_prefix(written);
  }
  buffer_.clear();
}

void OutputFile::commit() {
  flush();
  const bool replaces = !temporary_.empty();
  if ((replaces && _commit(descriptor_) != 0) || _close(std::exchange(descriptor_, -1)) != 0)
    system_failure("cannot write");
  if (replaces && !MoveFileExW(temporary_.c_str(), target_.c_str(), MOVEFILE_REPLACE_EXISTING))
    windows_failure("cannot replace the file, which may be open as an input or in another program");
  temporary_.clear();
}

}  // namespace samebit::platform
