// The safetensors header: a length, then JSON that gives each tensor's dtype, shape and bytes.
#include <algorithm>
#include <cctype>
#include <optional>

#include "io/json_reader.hpp"
#include "io/tensor.hpp"

namespace samebit::io {
namespace {

// The format's own limit.
constexpr std::uint64_t max_header_bytes = 100'000'000;

using Sizes = std::optional<std::vector<std::uint64_t>>;

/// What the header says of one tensor.
struct Entry {
  std::string name;
  std::optional<std::string> dtype = {};
  Sizes shape = {};
  Sizes range = {};

  [[noreturn]] void lacks(const std::string& key) const {
    bad_file("tensor '" + name + "' has no valid " + key + " in the header");
  }
};

Tensor tensor_of(const Entry& entry, std::uint64_t data_start) {
  if (!entry.dtype) entry.lacks("dtype");
  if (!entry.shape) entry.lacks("shape");
  if (!entry.range || entry.range->size() != 2 || entry.range->front() > entry.range->back()) {
    entry.lacks("data_offsets");
  }
  const std::uint64_t nbytes = entry.range->back() - entry.range->front();

  Tensor tensor = make_tensor(entry.name, *entry.dtype, *entry.shape);
  tensor.offset = position_after(data_start, entry.range->front());
  if (const ElementType* type = find_element_type(&ElementType::safetensors, *entry.dtype)) {
    set_element_type(tensor, *type);
  } else if (*entry.dtype == "F8_E4M3") {
    set_block_format(tensor, Format::f8_e4m3);
  } else {
    for (char& c : tensor.info.type) c = std::tolower(static_cast<unsigned char>(c));
    tensor.info.nbytes = nbytes;
  }
  if (tensor.info.nbytes != nbytes) {
    bad_file(describe(tensor.info) + " has " + std::to_string(nbytes) +
             " bytes, but its type and shape need " + std::to_string(tensor.info.nbytes));
  }
  return tensor;
}

class HeaderReader final : public JsonReader {
 public:
  HeaderReader(std::vector<Tensor>& tensors, std::uint64_t data_start)
      : tensors_(tensors), data_start_(data_start) {}

  bool key(std::string& text) override {
    if (depth_ == in_header) entry_ = {std::string(short_text(text, "a tensor's name"))};
    if (depth_ == in_entry && is_tensor()) field_ = text;
    return true;
  }

  bool string(std::string& text) override {
    if (depth_ != in_entry || field_ != "dtype") return other_value();
    entry_.dtype = text;
    return true;
  }

  bool number_unsigned(std::uint64_t value) override {
    Sizes* sizes = field_sizes();
    if (depth_ != in_field || !sizes || !*sizes) return other_value();
    if ((*sizes)->size() <= max_axes) (*sizes)->push_back(value);  // One more is enough to refuse.
    return true;
  }

  bool start_array(std::size_t /*size*/) override {
    if (depth_ == in_entry && field_sizes()) {
      field_sizes()->emplace();
    } else {
      other_value();
    }
    ++depth_;
    return true;
  }

  bool start_object(std::size_t /*size*/) override {
    if (depth_++ > in_header) other_value();
    return true;
  }

  bool end_array() override {
    --depth_;
    return true;
  }

  bool end_object() override {
    if (--depth_ != in_header) return true;
    if (is_tensor()) tensors_.push_back(tensor_of(entry_, data_start_));
    field_.clear();
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    bad_file("the safetensors header is damaged: it is not valid JSON");
  }

 private:
  static constexpr int in_header = 1;
  static constexpr int in_entry = 2;
  static constexpr int in_field = 3;

  [[nodiscard]] bool is_tensor() const { return entry_.name != "__metadata__"; }

  Sizes* field_sizes() {
    return field_ == "shape" ? &entry_.shape : field_ == "data_offsets" ? &entry_.range : nullptr;
  }

  /// Metadata and unknown fields may hold anything.
  bool other_value() override {
    if (depth_ == in_header && is_tensor()) entry_.lacks("dtype");
    if (field_sizes()) entry_.lacks(field_);
    return true;
  }

  std::vector<Tensor>& tensors_;
  std::uint64_t data_start_;
  int depth_ = 0;
  Entry entry_;
  std::string field_;  ///< The tensor's key whose value is being read.
};

}  // namespace

std::vector<Tensor> parse_safetensors(Cursor file) {
  const auto size = file.read<std::uint64_t>();
  const std::string_view text = file.text(size);
  if (size > max_header_bytes) {
    bad_file("the header has " + std::to_string(size) + " bytes; safetensors allows " +
             std::to_string(max_header_bytes));
  }
  std::vector<Tensor> tensors;
  HeaderReader(tensors, file.position()).read(text);
  std::stable_sort(tensors.begin(), tensors.end(),
                   [](const Tensor& a, const Tensor& b) { return a.offset < b.offset; });
  return tensors;
}

}  // namespace samebit::io
