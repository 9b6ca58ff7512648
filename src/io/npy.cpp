// The .npy header: a Python dict of 'descr', 'fortran_order' and 'shape'.
#include <algorithm>
#include <charconv>
#include <optional>

#include "io/tensor.hpp"

namespace samebit::io {
namespace {

/// Reads the few Python literals that a header holds.
class Literals {
 public:
  explicit Literals(std::string_view text) : rest_(text) {}

  [[noreturn]] void fail(const std::string& wanted) const {
    bad_file("the .npy header is damaged: expected " + wanted + " at \"" +
             std::string(rest_.substr(0, std::min(rest_.find('\0'), std::size_t{20}))) + "\"");
  }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(std::string(token));
  }

  /// Calls `item` for each of the comma-separated items between two brackets.
  template <class Item>
  void sequence(std::string_view open, std::string_view close, Item item) {
    expect(open);
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view string() {
    const std::string_view quote = accept("'") ? "'" : accept("\"") ? "\"" : "";
    const std::size_t end = rest_.find(quote);
    if (quote.empty() || end == std::string_view::npos) fail("a string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool boolean() {
    if (accept("True")) return true;
    if (!accept("False")) fail("True or False");
    return false;
  }

  std::uint64_t size() {
    skip_spaces();
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) fail("a size");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2 marked long integers so.
    return value;
  }

 private:
  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  std::string_view rest_;
};

struct Header {
  std::string_view descr;
  bool fortran_order;
  std::vector<std::uint64_t> shape;
};

Header parse_header(Literals text) {
  std::optional<std::string_view> descr;
  std::optional<bool> fortran_order;
  std::optional<std::vector<std::uint64_t>> shape;
  text.sequence("{", "}", [&] {
    const std::string_view key = text.string();
    text.expect(":");
    if (key == "descr") {
      if (text.accept("[")) bad_file("the array has named fields; save one field as a plain array");
      descr = text.string();
    } else if (key == "fortran_order") {
      fortran_order = text.boolean();
    } else if (key == "shape") {
      shape.emplace();
      text.sequence("(", ")", [&] { shape->push_back(text.size()); });
    } else {
      bad_file("the .npy header has an unknown key '" + std::string(key) + "'");
    }
  });
  if (!descr || !fortran_order || !shape) {
    bad_file("the .npy header lacks one of descr, fortran_order and shape");
  }
  return {*descr, *fortran_order, *shape};
}

}  // namespace

std::vector<Tensor> parse_npy(Cursor file) {
  file.take(npy_magic.size());
  const int version = file.read<std::uint8_t>();
  file.take(1);
  if (version < 1 || version > 3) {
    bad_file(".npy version " + std::to_string(version) + " is not supported; 1 to 3 are");
  }
  const std::uint32_t size = version == 1 ? file.read<std::uint16_t>() : file.read<std::uint32_t>();
  const Header header = parse_header(Literals(short_text(file.text(size), "the .npy header")));

  Tensor tensor = make_tensor("", header.descr, header.shape);
  tensor.offset = file.position();
  tensor.fortran_order = header.fortran_order;
  tensor.big_endian = header.descr.starts_with('>');
  const std::string_view code = header.descr.substr(header.descr.find_first_of("<>|=") == 0);
  if (const ElementType* type = find_element_type(&ElementType::npy, code)) {
    set_element_type(tensor, *type);
  } else if (header.descr == "<V2" || header.descr == ">V2") {
    // This is how ml_dtypes saves bfloat16. NumPy's own untyped bytes have no byte order.
    set_element_type(tensor, *find_element_type(&ElementType::name, "bf16"));
  } else if (code == "V2") {
    tensor.advice =
        "NumPy saved it as untyped bytes, so if it is bfloat16, save "
        "array.view(ml_dtypes.bfloat16)";
  } else if (code == "V1" || code == "f1") {
    tensor.advice =
        "NumPy saves the 8-bit and smaller types of ml_dtypes without their names, so save "
        "array.astype(numpy.float32)";
  }
  return {tensor};
}

}  // namespace samebit::io
