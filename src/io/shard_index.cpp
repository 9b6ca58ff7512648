#include "io/shard_index.hpp"

#include <filesystem>

#include "io/json_reader.hpp"
#include "io/tensor.hpp"
#include "platform/paths.hpp"

namespace samebit::io {
namespace {

constexpr std::size_t max_index_bytes = 100'000'000;

/// An index comes with a download, so it may not lead to the user's other files.
std::string shard_path(const std::string& text) {
  const std::filesystem::path path =
      platform::to_path(short_text(text, "a shard's name")).lexically_normal();
  if (text.find('\0') != std::string::npos) bad_file("the index has a null in a shard's name");
  if (path.empty() || path.has_root_path() || *path.begin() == "..") {
    bad_file("the index names the shard '" + text + "', which is not a file in its folder");
  }
  return platform::to_text(path);
}

/// Reads `{"weight_map": {TENSOR: SHARD, ...}}`, and passes over all else.
class IndexReader final : public JsonReader {
 public:
  explicit IndexReader(ShardIndex& index) : index_(index) {}

  bool key(std::string& text) override {
    if (depth_ == in_index) is_map_ = text == "weight_map";
    if (at_entry()) tensor_ = short_text(text, "a tensor's name");
    return true;
  }

  bool string(std::string& text) override {
    if (!at_entry()) return other_value();
    index_[shard_path(text)].push_back(tensor_);
    return true;
  }

  bool number_unsigned(std::uint64_t /*value*/) override { return other_value(); }

  bool start_array(std::size_t /*size*/) override {
    other_value();
    ++depth_;
    return true;
  }

  bool start_object(std::size_t /*size*/) override {
    if (at_entry()) other_value();
    ++depth_;
    return true;
  }

  bool end_array() override { return end_object(); }
  bool end_object() override {
    --depth_;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    // The text starts with the exception's id in brackets, and may end with a token of any length.
    const std::string_view text = error.what();
    bad_file("the index is not valid JSON: " + std::string(text.substr(text.find(']') + 2, 200)));
  }

 private:
  static constexpr int in_index = 1;
  static constexpr int in_map = 2;

  [[nodiscard]] bool at_entry() const { return is_map_ && depth_ == in_map; }

  bool other_value() override {
    if (at_entry()) bad_file("the index gives no shard's name for tensor '" + tensor_ + "'");
    if (is_map_) bad_file("the index's weight_map is not an object");
    return true;
  }

  ShardIndex& index_;
  int depth_ = 0;
  bool is_map_ = false;
  std::string tensor_;
};

}  // namespace

ShardIndex parse_shard_index(std::span<const std::byte> file) {
  if (const Contents contents = recognize(file); !contents.advice.empty()) cannot_read(contents);
  if (file.size() > max_index_bytes) {
    bad_file("the index has " + std::to_string(file.size()) + " bytes; the limit is " +
             std::to_string(max_index_bytes));
  }
  ShardIndex index;
  IndexReader(index).read(Cursor(file).text(file.size()));
  if (index.empty()) {
    bad_file(
        "this JSON file has no weight_map that lists tensors, so it is not a model's index; "
        "name the model's folder or its weights");
  }
  return index;
}

}  // namespace samebit::io
