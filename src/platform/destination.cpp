#include "platform/destination.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <optional>

#include "platform/paths.hpp"

namespace samebit::platform {
namespace {

namespace fs = std::filesystem;

struct OpenFile {
  int descriptor;
  bool ours;
};

/// The descriptor that a path such as /dev/stdout, /dev/fd/3 or /proc/PID/fd/3 stands for.
std::optional<OpenFile> open_file_in(const std::vector<fs::path>& chain) {
  for (const fs::path& link : chain) {
    const std::string name = link.filename();
    int number = -1;
    std::from_chars(name.data(), name.data() + name.size(), number);
    if (number < 0 || name != std::to_string(number)) continue;

    std::error_code ignored;
    const fs::path folder = fs::weakly_canonical(link.parent_path() / ".", ignored) / "";
    for (const char* own : {"/dev/fd", "/proc/self/fd", "/proc/thread-self/fd"}) {
      if (folder == fs::weakly_canonical(own, ignored) / "") return OpenFile{number, true};
    }
    if (folder.native().starts_with("/proc/") && folder.native().ends_with("/fd/")) {
      return OpenFile{number, false};
    }
  }
  return std::nullopt;
}

}  // namespace

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

Destination::Destination(const std::string& given) : path(given) {
  const std::vector<fs::path> chain = link_chain(given);
  const std::optional<OpenFile> open_file = open_file_in(chain);
  const bool ours = open_file && open_file->ours;
  struct stat old {};
  const bool exists = (ours ? fstat(open_file->descriptor, &old) : stat(given.c_str(), &old)) == 0;
  if (!exists && (open_file || errno != ENOENT)) system_failure("cannot write");
  if (S_ISDIR(old.st_mode)) throw Error(ErrorCode::io, "cannot write: this is a directory");
  has_bytes = S_ISREG(old.st_mode) && old.st_size > 0;
  const bool nameless = S_ISREG(old.st_mode) && old.st_nlink == 0;

  if (ours) {
    descriptor = open_file->descriptor;
    const int flags = fcntl(descriptor, F_GETFL);
    const bool stream = descriptor <= STDERR_FILENO || (flags & O_APPEND) != 0;
    way = nameless && !stream ? Way::rewrite : Way::descriptor;
    if (way == Way::descriptor && (flags & O_ACCMODE) == O_RDONLY) {
      throw Error(ErrorCode::io, "cannot write: it is open only for reading");
    }
    return;
  }
  // As writing in place would, replacing respects a read-only file.
  if (exists && access(given.c_str(), W_OK) != 0) system_failure("cannot write");
  if (nameless) {
    way = Way::rewrite;
  } else if (open_file || (exists && !S_ISREG(old.st_mode))) {
    way = Way::append;
  } else {
    path = chain.back();
    const fs::path folder = chain.back().parent_path();
    if (std::error_code ignored; !folder.empty() && !fs::is_directory(folder, ignored)) {
      throw Error(ErrorCode::io, "cannot write: there is no directory " + folder.string());
    }
  }
}

bool Destination::shares(std::FILE* stream) const {
  struct stat own {};
  struct stat other {};
  if (way == Way::replace || fstat(fileno(stream), &other) != 0) return false;
  if ((way == Way::descriptor ? fstat(descriptor, &own) : stat(path.c_str(), &own)) != 0) {
    return false;
  }
  return own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

}  // namespace samebit::platform
