#include "io/folder.hpp"

#include <charconv>
#include <fstream>
#include <map>
#include <optional>
#include <set>

#include "io/contents.hpp"
#include "io/cursor.hpp"
#include "io/shard_index.hpp"
#include "platform/mapping.hpp"
#include "platform/paths.hpp"

namespace samebit::io {
namespace {

namespace fs = std::filesystem;
using platform::to_path;
using platform::to_text;

/// The Hugging Face cache has a folder for each revision of a model, and a file that names the
/// current one.
fs::path current_snapshot(const fs::path& folder) {
  std::error_code ignored;
  std::string revision;
  if (fs::is_regular_file(folder / "refs/main", ignored)) {
    std::ifstream(folder / "refs/main") >> revision;
  }
  const fs::path snapshot = folder / "snapshots" / to_path(revision).filename();
  return !revision.empty() && fs::is_directory(snapshot, ignored) ? snapshot : folder;
}

/// Broken links are listed, so that they are reported. Hidden files, such as the `._NAME` that
/// macOS leaves beside each file, are not.
std::set<std::string> file_names(const fs::path& folder) try {
  std::set<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = to_text(entry.path().filename());
    std::error_code ignored;
    if (!name.starts_with('.') && !entry.is_directory(ignored)) names.insert(name);
  }
  return names;
} catch (const fs::filesystem_error& error) {
  bad_file("cannot open: " + error.code().message());
}

/// A variant has its name in the middle, as in `model.safetensors.index.fp16.json`.
bool is_index_name(std::string_view name) {
  return name.ends_with(".json") && name.find(".safetensors.") != std::string_view::npos &&
         name.find(".index.") != std::string_view::npos;
}

/// What a name such as `model-00001-of-00002.gguf` says.
struct Numbering {
  std::string set;  ///< The name without the file's own number.
  unsigned number = 0;
  unsigned count = 0;
};

std::optional<Numbering> numbering_of(const std::string& name) {
  const std::size_t of = name.rfind("-of-");
  if (of == std::string::npos || of == 0) return std::nullopt;
  const std::size_t start = name.find_last_not_of("0123456789", of - 1) + 1;
  Numbering numbering{name.substr(0, start) + name.substr(of)};
  const char* end = name.data() + name.size();
  if (std::from_chars(name.data() + start, end, numbering.number).ec != std::errc() ||
      std::from_chars(name.data() + of + 4, end, numbering.count).ec != std::errc()) {
    return std::nullopt;
  }
  return numbering;
}

void require_whole_set(const std::vector<std::string>& names) {
  const std::optional<Numbering> first = numbering_of(names[0]);
  if (!first) return;
  std::set<unsigned> numbers;
  for (const std::string& name : names) numbers.insert(numbering_of(name)->number);
  for (unsigned number = 1; number <= first->count; ++number) {
    if (numbers.contains(number)) continue;
    bad_file(names[0] + " is one of " + std::to_string(first->count) + " shards, and shard " +
             std::to_string(number) + " is missing");
  }
}

/// The files of each model. The shards that an index lists are no model of their own.
std::vector<std::vector<std::string>> models_among(const fs::path& folder,
                                                   const std::set<std::string>& names) {
  std::vector<std::vector<std::string>> models;
  std::set<std::string> indexed;
  for (const std::string& name : names) {
    if (!is_index_name(name)) continue;
    models.push_back({name});
    concerning(name, [&] {
      const platform::Mapping index(folder / to_path(name));
      for (const auto& shard : parse_shard_index(index.bytes())) indexed.insert(shard.first);
    });
  }
  std::map<std::string, std::vector<std::string>> sets;
  for (const std::string& name : names) {
    if (indexed.contains(name)) continue;
    if (!name.ends_with(".safetensors") && !name.ends_with(".gguf")) continue;
    const std::optional<Numbering> numbering = numbering_of(name);
    sets[numbering ? numbering->set : name].push_back(name);
  }
  for (const auto& set : sets) models.push_back(set.second);
  return models;
}

[[noreturn]] void no_model(const fs::path& folder, const std::set<std::string>& names) {
  // Weights in another form have advice of their own.
  for (const std::string& name : names) {
    const fs::path extension = to_path(name).extension();
    for (const char* other : {".bin", ".pt", ".pth", ".ckpt", ".npz", ".h5", ".onnx"}) {
      if (extension != other) continue;
      concerning(name, [&] {
        const Contents contents = recognize(platform::Mapping(folder / to_path(name)).bytes());
        if (contents.kind == FileKind::foreign) cannot_read(contents);
      });
    }
  }
  bad_file("this directory holds no .safetensors or .gguf file; name a file or a directory in it");
}

}  // namespace

ModelFiles find_model(const fs::path& folder) {
  const fs::path snapshot = current_snapshot(folder);
  const std::set<std::string> names = file_names(snapshot);
  const std::vector<std::vector<std::string>> models = models_among(snapshot, names);
  if (models.empty()) no_model(snapshot, names);
  if (models.size() > 1) {
    constexpr std::size_t max_listed = 8;
    std::string list;
    for (std::size_t i = 0; i < std::min(models.size(), max_listed); ++i) {
      const fs::path file = snapshot / to_path(models[i][0]);
      list.append(i == 0 ? "" : ", ").append(to_text(file.lexically_relative(folder)));
    }
    bad_file("this directory holds " + std::to_string(models.size()) +
             " models, so name one of them: " + list + (models.size() > max_listed ? ", ..." : ""));
  }
  require_whole_set(models[0]);
  return {snapshot, models[0]};
}

}  // namespace samebit::io
