// Finding the model in a folder.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace samebit::io {

struct ModelFiles {
  std::filesystem::path folder;
  /// One file or index, or a whole set of files named as in `model-00001-of-00002.gguf`.
  std::vector<std::string> names;
};

/// Goes by the files' names. Throws unless the folder holds exactly one model.
ModelFiles find_model(const std::filesystem::path& folder);

}  // namespace samebit::io
