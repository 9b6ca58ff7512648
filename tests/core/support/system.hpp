// What tests ask of the operating system.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <random>
#include <string>

#include "platform/paths.hpp"

namespace samebit::test {

/// A new folder, which the caller removes. Its name is not ASCII, as many users' are not.
inline std::filesystem::path fresh_folder() {
  for (std::random_device random;;) {
    auto path = std::filesystem::temp_directory_path() /
                platform::to_path("samebit-é漢-" + std::to_string(random()));
    if (create_directory(path)) return path;
  }
}

/// With no value, it removes the variable.
inline void set_variable(const char* name, const char* value = nullptr) {
#ifdef _WIN32
  _putenv_s(name, value ? value : "");
#else
  value ? setenv(name, value, 1) : unsetenv(name);
#endif
}

}  // namespace samebit::test
