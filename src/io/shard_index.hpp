// The index of a sharded safetensors model, such as model.safetensors.index.json.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace samebit::io {

/// For each shard's path, from the index's folder, the tensors that it is said to hold.
using ShardIndex = std::map<std::string, std::vector<std::string>>;

/// Throws unless there is a shard, and every path stays inside the folder.
ShardIndex parse_shard_index(std::span<const std::byte> file);

}  // namespace samebit::io
