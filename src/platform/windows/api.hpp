// Windows' own header, less its macros with everyday names, and what files have in common there.
#pragma once

#ifndef NOMINMAX
#define NOMINMAX
#endif
#define WIN32_LEAN_AND_MEAN
#define NOGDI
#include <windows.h>
#undef near
#undef far

#include <filesystem>
#include <memory>
#include <string>
#include <system_error>

#include "samebit/error.hpp"

namespace samebit::platform {

/// Throws an io error: what failed, and the system's reason, in errno's words if it has them.
[[noreturn]] inline void windows_failure(const std::string& action) {
  const std::error_code code(static_cast<int>(GetLastError()), std::system_category());
  throw Error(ErrorCode::io, action + ": " + code.default_error_condition().message());
}

using Handle = std::unique_ptr<void, decltype(&CloseHandle)>;

/// Opens a file or a directory without keeping others from it. It is null if that fails.
inline Handle open_existing(const std::filesystem::path& path, DWORD access) {
  HANDLE handle =
      CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                  nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  return {handle == INVALID_HANDLE_VALUE ? nullptr : handle, CloseHandle};
}

}  // namespace samebit::platform
