#include "platform/output_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <string_view>
#include <utility>

#include "platform/paths.hpp"

namespace samebit::platform {

OutputFile::OutputFile(const Destination& destination) : target_(destination.path) {
  using Way = Destination::Way;
  constexpr int writing = O_WRONLY | O_CLOEXEC;
  if (destination.way == Way::replace) {
    temporary_ = temporary_beside(target_);
    descriptor_ = open(temporary_.c_str(), writing | O_CREAT | O_EXCL, 0666);
    struct stat old {};
    if (descriptor_ >= 0 && stat(target_.c_str(), &old) == 0) {
      fchmod(descriptor_, old.st_mode & 0777);
    }
  } else if (destination.way == Way::descriptor) {
    if (destination.shares(stdout)) std::fflush(stdout);  // What was printed earlier comes first.
    descriptor_ = fcntl(destination.descriptor, F_DUPFD_CLOEXEC, 0);
  } else {
    const int position = destination.way == Way::append ? O_APPEND : O_TRUNC;
    descriptor_ = open(target_.c_str(), writing | position);
  }
  if (descriptor_ < 0) system_failure("cannot write");
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::flush() {
  for (std::string_view rest = buffer_; !rest.empty();) {
    const ssize_t written = ::write(descriptor_, rest.data(), rest.size());
    if (written >= 0) {
      rest.remove_prefix(written);
    } else if (errno == EAGAIN) {
      // A parent may hand down a pipe that does not block, which stdio would take for a failure.
      pollfd room = {descriptor_, POLLOUT, 0};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      system_failure("cannot write");
    }
  }
  buffer_.clear();
}

void OutputFile::commit() {
  flush();
  const bool replaces = !temporary_.empty();
  // Without fsync, a crash could leave the new name on data that never reached the disk.
  if ((replaces && fsync(descriptor_) != 0) || close(std::exchange(descriptor_, -1)) != 0 ||
      (replaces && std::rename(temporary_.c_str(), target_.c_str()) != 0)) {
    system_failure("cannot write");
  }
  temporary_.clear();
}

}  // namespace samebit::platform
