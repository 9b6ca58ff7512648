#include "json.hpp"

#include <cstdio>
#include <nlohmann/json.hpp>

namespace samebit::cli {
namespace {

std::string scalar(const nlohmann::json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
}

/// Adds a member to the text of an array or object, on indented lines of its own.
void append(std::string& members, std::string_view member) {
  members += members.empty() ? "\n  " : ",\n  ";
  for (const char c : member) {
    members += c;
    if (c == '\n') members += "  ";
  }
}

std::string enclose(char open, const std::string& members, char close) {
  return open + members + (members.empty() ? "" : "\n") + close;
}

}  // namespace

Json::Json(double value) : text_(scalar(value)) {}
Json::Json(std::string_view text) : text_(scalar(std::string(text))) {}

Json Json::array(const std::vector<Json>& items) {
  std::string members;
  for (const Json& item : items) append(members, item.text_);
  return Json(Text{enclose('[', members, ']')});
}

Json Json::object(const std::vector<Field>& fields) {
  std::string members;
  for (const auto& [key, field] : fields) append(members, scalar(key) + ": " + field.text_);
  return Json(Text{enclose('{', members, '}')});
}

void Json::print(std::FILE* stream) const { std::fprintf(stream, "%s\n", text_.c_str()); }

}  // namespace samebit::cli
