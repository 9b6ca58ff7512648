#include "api/names.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "core/fail.hpp"
#include "formats/table.hpp"
#include "samebit/layers.hpp"

namespace samebit {
namespace {

constexpr std::array kActivations = {"none", "relu", "gelu", "gelu_tanh", "silu"};
constexpr std::array kFunctions = {"none", "relu", "gelu",    "gelu_tanh", "silu", "exp",
                                   "log",  "tanh", "sigmoid", "sin",       "cos",  "pow"};
constexpr std::array kPairings = {"halves", "neighbours"};
constexpr std::array kMaths = {"exact", "fast"};

template <class Enum>
std::string_view name_in(std::span<const char* const> names, Enum value, const char* kind) {
  const auto number = static_cast<std::size_t>(value);
  if (number >= names.size()) refuse(kind, " ", static_cast<int>(value), " is not a known ", kind);
  return names[number];
}

template <class Enum>
Enum parse(std::string_view text, std::size_t count, const char* kind) {
  std::string choices;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string_view choice = name(static_cast<Enum>(i));
    if (is_name(text, choice)) return static_cast<Enum>(i);
    choices.append(i > 0 ? ", " : "").append(choice);
  }
  refuse("unknown ", kind, " '", text, "'; choose from ", choices);
}

}  // namespace

bool is_name(std::string_view text, std::string_view name) {
  // Not std::tolower, which follows the host's locale.
  return std::ranges::equal(text, name, {},
                            [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
}

std::string_view name(DType dtype) { return name_in(kDTypeNames, dtype, "dtype"); }
std::string_view name(Format format) { return format_row(format).name; }
std::string_view name(Activation activation) {
  return name_in(kActivations, activation, "activation");
}
std::string_view name(Math math) { return name_in(kMaths, math, "math"); }
std::string_view name(Function function) { return name_in(kFunctions, function, "function"); }
std::string_view name(Pairing pairing) { return name_in(kPairings, pairing, "pairing"); }

DType parse_dtype(std::string_view text) { return parse<DType>(text, kDTypeNames.size(), "dtype"); }
Format parse_format(std::string_view text) { return parse<Format>(text, kFormatCount, "format"); }
Activation parse_activation(std::string_view text) {
  return parse<Activation>(text, kActivations.size(), "activation");
}
Math parse_math(std::string_view text) { return parse<Math>(text, kMaths.size(), "math"); }
Function parse_function(std::string_view text) {
  return parse<Function>(text, kFunctions.size(), "function");
}
Pairing parse_pairing(std::string_view text) {
  return parse<Pairing>(text, kPairings.size(), "pairing");
}

std::string_view version() { return SAMEBIT_VERSION; }

}  // namespace samebit
