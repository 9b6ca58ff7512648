#include "text.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstdio>

namespace samebit::cli {
namespace {

bool notes_silenced = false;

bool is_control(char32_t c) {
  return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
         (c >= 0x2066 && c <= 0x2069);
}

/// The bytes in the first character of `text`, or 0 if it is not a printable one in UTF-8.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) return is_control(lead) ? 0 : 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;

  char32_t c = lead & (0x7f >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    c = c << 6 | (next & 0x3f);
  }
  constexpr std::array<char32_t, 3> least = {0x80, 0x800, 0x10000};
  const bool valid = c >= least[length - 2] && c <= 0x10ffff && (c < 0xd800 || c > 0xdfff);
  return valid && !is_control(c) ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    if (const std::size_t length = printable_length(text)) {
      result += text.substr(0, length);
      text.remove_prefix(length);
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
      text.remove_prefix(1);
    }
  }
  return result;
}

void print_line(std::string_view text) { std::puts(printable(text).c_str()); }

void print_error(std::string_view text) {
  // Keeps the two streams in order when they go to one pipe.
  std::fflush(stdout);
  std::fprintf(stderr, "samebit: %s\n", printable(text).c_str());
}

void note(std::string_view text) {
  if (!notes_silenced) print_error(text);
}

void silence_notes() { notes_silenced = true; }

std::string shape_text(std::span<const std::int64_t> shape) {
  std::string text;
  for (const std::int64_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "[" + text + "]";
}

std::string bytes_text(double bytes) {
  for (const char* unit : {"B", "kB", "MB", "GB", "TB", "PB"}) {
    if (bytes < 999.5) return fmt::format("{:.3g} {}", bytes, unit);
    bytes /= 1000;
  }
  return fmt::format("{:.3g} EB", bytes);
}

std::string count_text(std::int64_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

}  // namespace samebit::cli
