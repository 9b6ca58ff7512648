#include "platform/destination.hpp"

#include <io.h>

#include "platform/paths.hpp"
#include "platform/windows/api.hpp"

namespace samebit::platform {
namespace {

namespace fs = std::filesystem;

constexpr DWORD kLongestPath = 32768;

// NOLINTNEXTLINE(performance-no-int-to-ptr)
HANDLE handle_of(int descriptor) { return reinterpret_cast<HANDLE>(_get_osfhandle(descriptor)); }

/// Such as NUL or a named pipe, which would take being opened for a client.
bool is_device(const fs::path& path) {
  std::wstring full(kLongestPath, 0);
  GetFullPathNameW(path.c_str(), kLongestPath, full.data(), nullptr);
  return full.starts_with(LR"(\\.\)");
}

/// An open file's own path, with any links followed, or else `given`.
std::string path_of(HANDLE file, const std::string& given) {
  std::wstring path(kLongestPath, 0);
  const DWORD size = GetFinalPathNameByHandleW(file, path.data(), kLongestPath, 0);
  return size == 0 || size >= kLongestPath ? given : to_text(path.substr(0, size));
}

bool holds_bytes(HANDLE file) {
  LARGE_INTEGER size;
  return GetFileType(file) == FILE_TYPE_DISK && GetFileSizeEx(file, &size) && size.QuadPart > 0;
}

}  // namespace

// _isatty would say so of NUL too.
bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(_fileno(stream)), &mode) != 0;
}

Destination::Destination(const std::string& given) : path(given) {
  const fs::path file = to_path(given);
  if (given == standard_output_path) {
    way = Way::descriptor;
    descriptor = _fileno(stdout);
    has_bytes = holds_bytes(handle_of(descriptor));
    if (has_bytes) path = path_of(handle_of(descriptor), given);
  } else if (is_device(file)) {
    way = Way::append;
  } else if (std::error_code ignored; fs::is_directory(file, ignored)) {
    throw Error(ErrorCode::io, "cannot write: this is a directory");
  } else if (const Handle old = open_existing(file, FILE_WRITE_DATA | FILE_READ_ATTRIBUTES)) {
    has_bytes = holds_bytes(old.get());
    path = path_of(old.get(), given);
  } else if (GetLastError() == ERROR_PATH_NOT_FOUND) {
    throw Error(ErrorCode::io,
                "cannot write: there is no directory " + to_text(file.parent_path()));
  } else if (GetLastError() != ERROR_FILE_NOT_FOUND) {
    windows_failure("cannot write");
  }
}

bool Destination::shares(std::FILE* stream) const {
  if (way != Way::descriptor) return false;
  if (_fileno(stream) == descriptor) return true;
  // Two handles of one pipe cannot be told from two pipes, so any but a console may be the same.
  return !is_terminal(stream) &&
         GetFileType(handle_of(_fileno(stream))) == GetFileType(handle_of(descriptor));
}

}  // namespace samebit::platform
