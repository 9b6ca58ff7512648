// Reading a file's header without ever leaving the file.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "samebit/error.hpp"

namespace samebit::io {

static_assert(std::endian::native == std::endian::little);

/// Throws an io error. Whoever knows the file's path puts it in front.
[[noreturn]] inline void bad_file(const std::string& reason) { throw Error(ErrorCode::io, reason); }

/// Runs `body`, and puts `subject` in front of the message of its Error.
template <class Body>
auto concerning(const std::string& subject, const Body& body) try {
  return body();
} catch (const Error& error) {
  throw Error(error.code(), subject + ": " + error.what());
}

/// The number stored at `from`, at any alignment.
template <class T>
T load(const std::byte* from, bool big_endian) {
  std::array<std::byte, sizeof(T)> bytes;
  std::memcpy(bytes.data(), from, sizeof(T));
  if (big_endian) std::reverse(bytes.begin(), bytes.end());
  return std::bit_cast<T>(bytes);
}

class Cursor {
 public:
  explicit Cursor(std::span<const std::byte> file) : file_(file) {}

  [[nodiscard]] std::size_t position() const { return position_; }
  [[nodiscard]] bool big_endian() const { return big_endian_; }
  void set_big_endian() { big_endian_ = true; }

  /// The same file from `position`, which must lie in it.
  [[nodiscard]] Cursor at(std::size_t position) const {
    Cursor moved = *this;
    moved.position_ = position;
    return moved;
  }

  /// Throws unless the rest of the file has room for `count` things of `size` bytes.
  void require(std::uint64_t count, std::size_t size, const char* things) const {
    if (count <= (file_.size() - position_) / size) return;
    bad_file("the file is cut off or damaged: its header calls for " + std::to_string(count) + " " +
             things + " at byte " + std::to_string(position_) + ", but it has only " +
             std::to_string(file_.size()) + " bytes");
  }

  const std::byte* take(std::uint64_t size) {
    require(size, 1, "bytes");
    position_ += size;
    return file_.data() + position_ - size;
  }

  std::string_view text(std::uint64_t size) {
    return {reinterpret_cast<const char*>(take(size)), size};
  }

  template <class T>
  T read() {
    return load<T>(take(sizeof(T)), big_endian_);
  }

 private:
  std::span<const std::byte> file_;
  std::size_t position_ = 0;
  bool big_endian_ = false;
};

}  // namespace samebit::io
