// Telling what a file is from its first bytes.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace samebit::io {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
inline constexpr std::string_view gguf_magic = "GGUF";

enum class FileKind {
  npy,
  safetensors,
  gguf,
  json,     ///< Perhaps the index of a sharded model.
  foreign,  ///< Something that may hold a model, or stand for one, and cannot be read.
  unknown,
};

struct Contents {
  FileKind kind;
  std::string_view what;         ///< Completes "this is ".
  std::string_view advice = {};  ///< What to do about one that cannot be read.
};

Contents recognize(std::span<const std::byte> file);

/// Throws, saying what the file is and what to do.
[[noreturn]] void cannot_read(const Contents& contents);

}  // namespace samebit::io
