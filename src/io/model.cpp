#include "io/model.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "io/contents.hpp"
#include "io/folder.hpp"
#include "io/shard_index.hpp"
#include "platform/paths.hpp"

namespace samebit::io {
namespace {

namespace fs = std::filesystem;
using platform::to_path;
using platform::to_text;

Shard map_shard(const fs::path& path, const std::string& name) {
  return {name, std::make_unique<platform::Mapping>(path)};
}

/// For a file that another names, and that must be of the kind `wanted`.
void require_kind(const Shard& shard, FileKind kind, const std::string& wanted) {
  const Contents contents = recognize(shard.mapping->bytes());
  if (contents.kind == kind) return;
  if (contents.kind == FileKind::foreign || contents.kind == FileKind::unknown) {
    cannot_read(contents);
  }
  bad_file("this should be " + wanted + ", but it is " + std::string(contents.what));
}

void add_shard(Model& model, Shard shard, std::vector<Tensor> tensors) {
  const std::span<const std::byte> file = shard.mapping->bytes();
  for (Tensor& tensor : tensors) {
    const std::size_t nbytes = tensor.info.nbytes;
    if (nbytes != 0 && position_after(tensor.offset, nbytes) > file.size()) {
      bad_file("the file is cut off or damaged: " + describe(tensor.info) + " needs " +
               std::to_string(nbytes) + " bytes from byte " + std::to_string(tensor.offset) +
               ", but the file has only " + std::to_string(file.size()));
    }
    // One without bytes may claim any offset, so that is not used.
    tensor.data = file.data() + (nbytes == 0 ? 0 : tensor.offset);
  }
  shard.tensors = std::move(tensors);
  model.shards.push_back(std::move(shard));
}

Model single_file(std::string_view kind, Shard shard, std::vector<Tensor> tensors) {
  Model model{kind, {}};
  add_shard(model, std::move(shard), std::move(tensors));
  return model;
}

void add_safetensors(Model& model, const fs::path& folder, const std::string& name) {
  concerning("shard " + name, [&] {
    Shard shard = map_shard(folder / to_path(name), name);
    require_kind(shard, FileKind::safetensors, "a safetensors file");
    const Cursor file(shard.mapping->bytes());
    add_shard(model, std::move(shard), parse_safetensors(file));
  });
}

Model open_indexed(const fs::path& path, const ShardIndex& index) {
  // The shards lie beside a link to the index, as in a cache, or else beside what it leads to.
  const std::vector<fs::path> chain = platform::link_chain(path);
  const auto beside = std::find_if(chain.begin(), chain.end(), [&](const fs::path& link) {
    std::error_code ignored;
    return fs::exists(link.parent_path() / to_path(index.begin()->first), ignored);
  });
  const fs::path folder = (beside == chain.end() ? path : *beside).parent_path();

  Model model{"safetensors", {}};
  for (const auto& [name, listed] : index) {
    add_safetensors(model, folder, name);
    std::unordered_set<std::string_view> held;
    for (const Tensor& tensor : model.shards.back().tensors) held.insert(tensor.info.name);
    const auto absent = std::find_if(listed.begin(), listed.end(),
                                     [&](const std::string& one) { return !held.contains(one); });
    if (absent != listed.end()) {
      bad_file("the index puts tensor '" + *absent + "' in " + name + ", which does not hold it");
    }
  }
  return model;
}

/// Such as "-00001-of-00002.gguf".
std::string part_suffix(const Split& split) {
  const auto padded = [](std::uint64_t number) {
    const std::string digits = std::to_string(number);
    return std::string(5 - std::min<std::size_t>(digits.size(), 5), '0') + digits;
  };
  return "-" + padded(split.number + 1) + "-of-" + padded(split.count) + ".gguf";
}

std::string part_text(const Split& split) {
  if (split.count <= 1) return "a whole model";
  return "part " + std::to_string(split.number + 1) + " of " + std::to_string(split.count) +
         " of a split model" +
         (split.tensors ? " with " + std::to_string(*split.tensors) + " tensors" : "");
}

/// What the paths of all the parts start with. A link may have the telling name, as in a cache, or
/// may lead to it.
std::string parts_prefix(const fs::path& path, const Split& split) {
  const std::string suffix = part_suffix(split);
  for (const fs::path& link : platform::link_chain(path)) {
    const std::string text = to_text(link);
    if (text.ends_with(suffix)) return text.substr(0, text.size() - suffix.size());
  }
  bad_file("this is " + part_text(split) + ", so its name must end in " + suffix +
           " for the other parts to be found");
}

Model open_split(const fs::path& path, Split split) {
  const std::string prefix = parts_prefix(path, split);
  Model model{"gguf", {}};
  std::uint64_t tensors = 0;
  // Only the first part has the model's metadata, and the gguf package aligns all parts by it.
  std::uint32_t alignment = gguf_alignment;
  for (split.number = 0; split.number < split.count; ++split.number) {
    const fs::path part = to_path(prefix + part_suffix(split));
    concerning("the split model's part " + to_text(part.filename()), [&] {
      Shard shard = map_shard(part, to_text(part.filename()));
      require_kind(shard, FileKind::gguf, "a GGUF file");
      GgufHeader header = parse_gguf(Cursor(shard.mapping->bytes()), alignment);
      if (header.split != split) {
        bad_file("this should be " + part_text(split) + ", but it is " + part_text(header.split));
      }
      if (split.number == 0) {
        alignment = header.alignment;
        model.metadata = header.metadata;
      }
      tensors += header.tensors.size();
      add_shard(model, std::move(shard), std::move(header.tensors));
    });
  }
  if (split.tensors && tensors != *split.tensors) {
    bad_file("the split model's parts do not belong together: they hold " +
             std::to_string(tensors) + " tensors, and should hold " +
             std::to_string(*split.tensors));
  }
  return model;
}

Model open_file(const fs::path& path) {
  Shard shard = map_shard(path, to_text(path.filename()));
  const std::span<const std::byte> bytes = shard.mapping->bytes();
  const Contents contents = recognize(bytes);
  switch (contents.kind) {
    case FileKind::npy:
      return single_file("npy", std::move(shard), parse_npy(Cursor(bytes)));
    case FileKind::safetensors:
      return single_file("safetensors", std::move(shard), parse_safetensors(Cursor(bytes)));
    case FileKind::gguf: {
      GgufHeader header = parse_gguf(Cursor(bytes), gguf_alignment);
      if (header.split.count > 1) return open_split(path, header.split);
      Model model = single_file("gguf", std::move(shard), std::move(header.tensors));
      model.metadata = header.metadata;
      return model;
    }
    default:
      // If an index is damaged at its start, only the JSON parser can say how.
      if (contents.kind != FileKind::json && path.extension() != ".json") cannot_read(contents);
      return open_indexed(path, parse_shard_index(bytes));
  }
}

Model open_folder(const ModelFiles& files) {
  const std::string& first = files.names[0];
  if (files.names.size() > 1 && first.ends_with(".safetensors")) {
    Model model{"safetensors", {}};
    for (const std::string& name : files.names) add_safetensors(model, files.folder, name);
    return model;
  }
  return concerning(first, [&] {
    Model model = open_file(files.folder / to_path(first));
    if (model.shards.size() < files.names.size()) {
      bad_file("this is named as one of " + std::to_string(files.names.size()) +
               " parts, but its header does not say so; name one file");
    }
    return model;
  });
}

}  // namespace

Model open_model(const std::string& path) {
  const fs::path given = to_path(path);
  std::error_code ignored;
  return fs::is_directory(given, ignored) ? open_folder(find_model(given)) : open_file(given);
}

}  // namespace samebit::io
