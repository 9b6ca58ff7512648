// What reading and writing files have in common.
#pragma once

#include <cerrno>
#include <filesystem>
#include <random>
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

/// Paths are UTF-8 in a string. On Windows, a path's own conversions depend on the C++ library.
inline std::filesystem::path to_path(std::string_view text) {
  return std::u8string(text.begin(), text.end());
}
inline std::string to_text(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

/// A name for a file that will take the place of `target`.
inline std::filesystem::path temporary_beside(std::filesystem::path target) {
  return target.replace_filename(".samebit-" + std::to_string(std::random_device()()) + ".part");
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
