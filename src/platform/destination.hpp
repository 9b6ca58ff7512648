// Where output goes.
#pragma once

#include <cstdio>
#include <string>

namespace samebit::platform {

inline constexpr const char* standard_output_path = "/dev/stdout";

bool is_terminal(std::FILE* stream);

/// What a path that is to be written leads to.
struct Destination {
  enum class Way {
    replace,     ///< A file with a name, or nothing yet: a new file takes its place.
    rewrite,     ///< A file with no name to replace, such as a memfd: it is emptied.
    append,      ///< A pipe, a device, or what another process has open.
    descriptor,  ///< One that this process has open, which keeps its position and its `>>`.
  };

  /// Throws if the path cannot be written.
  explicit Destination(const std::string& given);

  /// Whether what is printed to `stream` would be mixed with what is written here.
  [[nodiscard]] bool shares(std::FILE* stream) const;

  Way way = Way::replace;
  std::string path;        ///< For `replace`, with its links followed.
  int descriptor = -1;     ///< For `descriptor`.
  bool has_bytes = false;  ///< Whether a regular file is there, and is not empty.
};

}  // namespace samebit::platform
