// What reading and writing files have in common.
#pragma once

#include <cerrno>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "samebit/error.hpp"

namespace samebit::platform {

/// Throws an io error: what failed, and the system's reason from errno.
[[noreturn]] inline void system_failure(const std::string& action) {
  const int code = errno;
  throw Error(ErrorCode::io, action + ": " + std::generic_category().message(code));
}

/// `path`, and then the target of each symbolic link in turn. The last need not exist.
inline std::vector<std::filesystem::path> link_chain(const std::filesystem::path& path) {
  constexpr std::size_t max_links = 40;  // The system gives up here too, as it must on a loop.
  std::vector<std::filesystem::path> chain = {path};
  for (std::error_code error; chain.size() <= max_links;) {
    const std::filesystem::path next = std::filesystem::read_symlink(chain.back(), error);
    if (error) break;
    chain.push_back(chain.back().parent_path() / next);
  }
  return chain;
}

}  // namespace samebit::platform
