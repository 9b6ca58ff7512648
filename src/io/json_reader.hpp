#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

namespace samebit::io {

/// Takes JSON a token at a time. A tree of it could take 70 times its size, and would end the
/// process if memory ran out, since its destructor allocates.
class JsonReader : public nlohmann::json::json_sax_t {
 public:
  void read(std::string_view text) { nlohmann::json::sax_parse(text, this); }

  bool null() final { return other_value(); }
  bool boolean(bool /*value*/) final { return other_value(); }
  bool number_integer(std::int64_t /*value*/) final { return other_value(); }
  bool number_float(double /*value*/, const std::string& /*text*/) final { return other_value(); }
  bool binary(nlohmann::json::binary_t& /*value*/) final { return other_value(); }

 protected:
  /// Called for a value of a type that the reader has no use for.
  virtual bool other_value() = 0;
};

}  // namespace samebit::io
