// JSON output. This thin front keeps nlohmann/json, which is slow to compile, in one file.
#pragma once

#include <concepts>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace samebit::cli {

/// An immutable value, such as `Json::object({{"name", name}, {"shape", shape}})`. It is held as
/// text, since nlohmann's trees end the process if they are destroyed when memory has run out.
class Json {
 public:
  using Field = std::pair<std::string, Json>;

  /// null.
  Json() : text_("null") {}
  /// A number that is not finite becomes null.
  Json(double value);
  /// Bytes that are not UTF-8 become U+FFFD.
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  template <std::integral T>
  Json(T value)
      : text_(std::same_as<T, bool> ? (value ? "true" : "false") : std::to_string(value)) {}
  template <class T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  template <class T>
  Json(const std::vector<T>& items) : Json(array(std::vector<Json>(items.begin(), items.end()))) {}

  /// Fields keep their order.
  static Json object(const std::vector<Field>& fields);

  /// Prints the value in ASCII.
  void print(std::FILE* stream = stdout) const;

 private:
  struct Text {
    std::string value;
  };
  explicit Json(Text text) : text_(std::move(text.value)) {}
  static Json array(const std::vector<Json>& items);

  std::string text_;
};

}  // namespace samebit::cli
