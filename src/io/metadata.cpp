#include "io/metadata.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <type_traits>

#include "core/fail.hpp"
#include "io/tensor.hpp"

namespace samebit::io {
namespace {

struct StoredValue {
  std::string_view name;
  std::size_t size;  ///< For a string or an array, the least.
};

// Indexed by ValueType.
constexpr auto stored_values = std::to_array<StoredValue>({
    {"uint8", 1},
    {"int8", 1},
    {"uint16", 2},
    {"int16", 2},
    {"uint32", 4},
    {"int32", 4},
    {"f32", 4},
    {"bool", 1},
    {"string", 8},
    {"array", 12},
    {"uint64", 8},
    {"int64", 8},
    {"f64", 8},
});

constexpr std::array integer_values = {uint8_value,  int8_value,  uint16_value, int16_value,
                                       uint32_value, int32_value, uint64_value, int64_value};
constexpr int max_array_depth = 16;
// Far above any model, and low enough that the index of a damaged file cannot exhaust memory.
constexpr std::uint64_t max_metadata_keys = 1'000'000;

}  // namespace

void skip_values(Cursor& file, std::uint32_t type, std::uint64_t count, int depth) {
  if (type >= stored_values.size()) {
    bad_file("the GGUF metadata has a value of unknown type " + std::to_string(type));
  }
  if (depth > max_array_depth) {
    bad_file("the GGUF metadata nests arrays more than " + std::to_string(max_array_depth) +
             " deep");
  }
  file.require(count, stored_values[type].size, "values");
  if (type == string_value) {
    for (std::uint64_t i = 0; i < count; ++i) read_string(file);
  } else if (type == array_value) {
    for (std::uint64_t i = 0; i < count; ++i) {
      const auto inner_type = file.read<std::uint32_t>();
      const auto inner_count = file.read<std::uint64_t>();
      skip_values(file, inner_type, inner_count, depth + 1);
    }
  } else {
    file.take(count * stored_values[type].size);
  }
}

const detail::Metadata::KeyIndex& detail::Metadata::index() const try {
  const std::scoped_lock lock(mutex_);
  if (index_) return *index_;
  if (!entries_) return index_.emplace();
  if (entries_->count > max_metadata_keys) {
    fail(ErrorCode::io, "the metadata has ", entries_->count, " keys; the limit is ",
         max_metadata_keys);
  }
  KeyIndex made;
  Cursor file = entries_->first;
  for (std::uint64_t i = 0; i < entries_->count; ++i) {
    const std::string_view key = short_text(read_string(file), "a metadata key");
    const auto type = file.read<std::uint32_t>();
    const auto [entry, fresh] = made.places.insert({key, {type, file.position()}});
    if (fresh) made.keys.emplace_back(key);
    entry->second.repeated = !fresh;
    skip_values(file, type, 1);
  }
  return index_.emplace(std::move(made));
} catch (const Error& error) {
  fail(error.code(), path_, ": ", error.what());
} catch (const std::bad_alloc&) {
  fail(ErrorCode::out_of_memory, path_, ": out of memory for the metadata's keys");
}

std::span<const std::size_t> detail::Metadata::item_positions(Cursor first, std::uint32_t type,
                                                              std::uint64_t count) const try {
  const std::scoped_lock lock(mutex_);
  std::vector<std::size_t>& positions = arrays_[first.position()];
  positions.reserve(count);
  while (positions.size() < count) {
    positions.push_back(first.position());
    skip_values(first, type, 1);
  }
  return positions;
} catch (const std::bad_alloc&) {
  fail(ErrorCode::out_of_memory, path_, ": out of memory for an array of ", count, " items");
}

Value detail::Metadata::value(std::shared_ptr<const Metadata> self, std::string_view key) {
  const auto& places = self->index().places;
  const auto found = places.find(key);
  if (found == places.end()) {
    samebit::refuse(self->path_, ": there is no metadata key '", key, "'",
                    self->entries_ ? "" : "; metadata is read only from GGUF files");
  }
  if (found->second.repeated) {
    fail(ErrorCode::io, self->path_, ": the metadata has the key '", key, "' more than once");
  }
  Value result;
  result.metadata_ = std::move(self);
  result.key_ = found->first;
  result.type_ = found->second.type;
  result.position_ = found->second.position;
  return result;
}

void detail::Metadata::refuse(const Value& value, const std::string& reason) const {
  samebit::refuse(path_, ": ", value.item_ ? "an item of " : "", "metadata '", value.key_, "' ",
                  reason);
}

Cursor detail::Metadata::open(const Value& value, std::span<const ValueType> types,
                              const char* wanted) const {
  if (std::find(types.begin(), types.end(), value.type_) == types.end()) {
    refuse(value, "has the type " + std::string(value.type()) + ", so it is not " + wanted);
  }
  return entries_->first.at(value.position_);
}

template <class T>
T detail::Metadata::integer(const Value& value, const char* wanted) const {
  Cursor file = open(value, integer_values, wanted);
  const auto converted = [&](auto stored) {
    if constexpr (std::is_integral_v<T>) {
      if (!std::in_range<T>(stored)) {
        refuse(value, "is " + std::to_string(stored) + ", which is out of range for " +
                          (std::is_signed_v<T> ? "int64" : "uint64"));
      }
    }
    return static_cast<T>(stored);
  };
  switch (value.type_) {
    case uint8_value:
      return converted(file.read<std::uint8_t>());
    case int8_value:
      return converted(file.read<std::int8_t>());
    case uint16_value:
      return converted(file.read<std::uint16_t>());
    case int16_value:
      return converted(file.read<std::int16_t>());
    case uint32_value:
      return converted(file.read<std::uint32_t>());
    case int32_value:
      return converted(file.read<std::int32_t>());
    case uint64_value:
      return converted(file.read<std::uint64_t>());
    default:
      return converted(file.read<std::int64_t>());
  }
}

std::string_view Value::type() const noexcept { return stored_values[type_].name; }

std::int64_t Value::integer() const {
  return metadata_->integer<std::int64_t>(*this, "an integer");
}

std::uint64_t Value::unsigned_integer() const {
  return metadata_->integer<std::uint64_t>(*this, "an integer");
}

double Value::number() const {
  Cursor file = metadata_->entries_->first.at(position_);
  if (type_ == f32_value) return file.read<float>();
  if (type_ == f64_value) return file.read<double>();
  return metadata_->integer<double>(*this, "a number");
}

bool Value::boolean() const {
  return metadata_->open(*this, std::array{bool_value}, "a bool").read<std::uint8_t>() != 0;
}

std::string_view Value::text() const {
  Cursor file = metadata_->open(*this, std::array{string_value}, "a string");
  return read_string(file);
}

std::size_t Value::size() const {
  Cursor file = metadata_->open(*this, std::array{array_value}, "an array");
  file.take(sizeof type_);
  return file.read<std::uint64_t>();
}

Value Value::at(std::size_t index) const {
  Cursor file = metadata_->open(*this, std::array{array_value}, "an array");
  const auto type = file.read<std::uint32_t>();
  const auto count = file.read<std::uint64_t>();
  if (index >= count) {
    metadata_->refuse(*this, "has no item " + std::to_string(index) + ": it has " +
                                 std::to_string(count) + ", counted from 0");
  }
  Value item = *this;
  item.item_ = true;
  item.type_ = type;
  item.position_ = type == string_value || type == array_value
                       ? metadata_->item_positions(file, type, count)[index]
                       : file.position() + index * stored_values[type].size;
  return item;
}

}  // namespace samebit::io
