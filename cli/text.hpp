// Text for people. Whatever may come from a file or an argument passes through printable().
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace samebit::cli {

/// `text` on one line, unable to command a terminal: control characters, marks that reorder text
/// and bytes that are not UTF-8 become `\xNN`.
std::string printable(std::string_view text);

/// Prints one line of results, made printable, to stdout.
void print_line(std::string_view text = {});

/// Prints "samebit: " and one line, made printable, to stderr.
void print_error(std::string_view text);

/// Likewise, unless notes are silenced.
void note(std::string_view text);

/// For when stderr carries data.
void silence_notes();

/// Such as "[384, 1536]".
std::string shape_text(std::span<const std::int64_t> shape);

/// Such as "2.36 MB", in powers of 1,000.
std::string bytes_text(double bytes);

/// Such as "1 thread" or "2 threads".
std::string count_text(std::int64_t count, const std::string& noun);

}  // namespace samebit::cli
