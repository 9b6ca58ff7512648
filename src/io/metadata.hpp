// A GGUF file's metadata: how its values are stored, and finding them when they are asked for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "io/cursor.hpp"
#include "samebit/io.hpp"

namespace samebit::io {

/// GGUF's numbers for the types of values.
enum ValueType : std::uint32_t {
  uint8_value = 0,
  int8_value = 1,
  uint16_value = 2,
  int16_value = 3,
  uint32_value = 4,
  int32_value = 5,
  f32_value = 6,
  bool_value = 7,
  string_value = 8,
  array_value = 9,
  uint64_value = 10,
  int64_value = 11,
  f64_value = 12,
};

inline std::string_view read_string(Cursor& file) { return file.text(file.read<std::uint64_t>()); }

/// Throws unless `count` values of a known type lie inside the file. `depth` counts the arrays
/// around them.
void skip_values(Cursor& file, std::uint32_t type, std::uint64_t count, int depth = 0);

/// Where a file's keys and values start. Opening it has found them all to be whole.
struct Entries {
  Cursor first;
  std::uint64_t count;
};

/// It indexes the keys, and each array of strings or of arrays, only when they are first asked for.
/// An index never changes or moves once it is made.
class detail::Metadata {
 public:
  /// A file of another kind has no entries.
  Metadata(std::string path, const std::optional<Entries>& entries)
      : path_(std::move(path)), entries_(entries) {}

  [[nodiscard]] std::span<const std::string> keys() const { return index().keys; }
  [[nodiscard]] bool has(std::string_view key) const { return index().places.contains(key); }

  /// `self` keeps the file mapped.
  static Value value(std::shared_ptr<const Metadata> self, std::string_view key);

 private:
  friend class io::Value;

  struct Place {
    std::uint32_t type;
    std::size_t position;
    bool repeated = false;
  };

  struct KeyIndex {
    std::vector<std::string> keys;
    std::unordered_map<std::string_view, Place> places;
  };

  const KeyIndex& index() const;
  /// Where each of an array's items starts.
  std::span<const std::size_t> item_positions(Cursor first, std::uint32_t type,
                                              std::uint64_t count) const;

  /// A cursor at `value`, which must be one of `types`. `wanted` names them.
  Cursor open(const Value& value, std::span<const ValueType> types, const char* wanted) const;
  template <class T>
  T integer(const Value& value, const char* wanted) const;
  [[noreturn]] void refuse(const Value& value, const std::string& reason) const;

  std::string path_;
  std::optional<Entries> entries_;
  mutable std::mutex mutex_;
  mutable std::optional<KeyIndex> index_;
  /// By the position of the first item.
  mutable std::unordered_map<std::size_t, std::vector<std::size_t>> arrays_;
};

}  // namespace samebit::io
