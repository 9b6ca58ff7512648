// Opening all the files that a path stands for.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/tensor.hpp"
#include "platform/mapping.hpp"

namespace samebit::io {

/// One of a model's files. Its tensors lie inside it, and have their `data`.
struct Shard {
  std::string name;  ///< For messages.
  std::unique_ptr<const platform::Mapping> mapping;
  std::vector<Tensor> tensors = {};
};

struct Model {
  std::string_view kind;  ///< As File::kind gives it.
  std::vector<Shard> shards;
  std::optional<Entries> metadata = {};  ///< Of a GGUF file, or of its first part.
};

/// Opens a file, every part of a split GGUF file, the shards of an index, or the model in a folder.
/// An error names any file but `path` that it concerns.
Model open_model(const std::string& path);

}  // namespace samebit::io
