// Size-tagged structs: their defaults, and crossing between the caller's version and this one.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/c_boundary.hpp"
#include "samebit/tensor.hpp"
#include "samebit/view.hpp"

struct samebit_tensor {
  samebit::Tensor tensor;
};

namespace samebit::c {

template <class T>
struct Kind {
  std::uint32_t number;  ///< Compiled programs may hold it, so it never changes.
  const char* name;
  T defaults = {};

  /// Unlike anything that uninitialized memory is likely to hold.
  [[nodiscard]] constexpr std::uint32_t tag() const { return 0x5b17a600 + number; }
};

/// A quiet NaN that no arithmetic produces, for a float whose default depends on the call.
inline constexpr std::uint32_t kUnsetBits = 0x7fc5b17a;
inline constexpr float kUnset = std::bit_cast<float>(kUnsetBits);

inline std::optional<float> if_set(float value) {
  if (std::bit_cast<std::uint32_t>(value) == kUnsetBits) return std::nullopt;
  return value;
}

inline constexpr Kind<samebit_view> kView = {
    1, "samebit_view", {{}, {}, {}, {}, {}, {}, 1, {1, 1, 1}, {}, {}, {}}};
inline constexpr Kind<samebit_epilogue> kEpilogue = {
    2, "samebit_epilogue", {{}, 1, kUnset, {}, {}, {}, {}}};
inline constexpr Kind<samebit_product> kProduct = {3, "samebit_product"};
inline constexpr Kind<samebit_projection> kProjection = {
    4, "samebit_projection", {{}, {}, {}, {}, {}, SAMEBIT_NO_LIST, {}, SAMEBIT_NO_LIST}};
inline constexpr Kind<samebit_executor> kExecutor = {5, "samebit_executor"};
inline constexpr Kind<samebit_runtime_options> kRuntimeOptions = {6, "samebit_runtime_options"};
inline constexpr Kind<samebit_call_options> kCallOptions = {
    7, "samebit_call_options", {{}, SAMEBIT_MATH_DEFAULT, {}, {}, {}, {}}};
inline constexpr Kind<samebit_blocks> kBlocks = {8, "samebit_blocks"};
inline constexpr Kind<samebit_packed_memory> kPackedMemory = {9, "samebit_packed_memory"};
inline constexpr Kind<samebit_lane_info> kLaneInfo = {10, "samebit_lane_info"};
inline constexpr Kind<samebit_device_info> kDeviceInfo = {11, "samebit_device_info"};
inline constexpr std::uint32_t kTensorInfoNumber = 12;
inline constexpr Kind<samebit_device_memory> kDeviceMemory = {13, "samebit_device_memory"};
inline constexpr Kind<samebit_event> kEvent = {14, "samebit_event"};
inline constexpr Kind<samebit_counters> kCounters = {15, "samebit_counters"};
inline constexpr Kind<samebit_bool_view> kBoolView = {
    16, "samebit_bool_view", {{}, {}, {}, {}, {}, 1, {1, 1, 1}, {}, {}}};
inline constexpr Kind<samebit_index_view> kIndexView = {
    17, "samebit_index_view", {{}, {}, {}, {}, {}, 1, {1, 1, 1}, {}, {}}};
inline constexpr Kind<samebit_block_view> kBlockView = {
    18, "samebit_block_view", {{}, {}, SAMEBIT_FORMAT_Q8_0, {}, {}, {}, {1, 1, 1}, {}, {}}};
inline constexpr Kind<samebit_cache> kCache = {19, "samebit_cache"};
inline constexpr Kind<samebit_attention_options> kAttentionOptions = {
    20, "samebit_attention_options", {{}, kUnset, {}, {}, {}, {}, {}, {}, {}, {}, {}}};
inline constexpr Kind<samebit_norm_options> kNormOptions = {
    21, "samebit_norm_options", {{}, kUnset, {}, {}}};
inline constexpr Kind<samebit_yarn> kYarn = {22, "samebit_yarn", {{}, 32, 1, 1, {}}};
inline constexpr Kind<samebit_rope_options> kRopeOptions = {
    23, "samebit_rope_options", {{}, {}, 10000, 1, 1, {}, {}, {}}};
inline constexpr Kind<samebit_elementwise_options> kElementwiseOptions = {
    24, "samebit_elementwise_options"};

/// Every version of a struct ends on 8 bytes, so that no later field lands in its padding.
constexpr bool is_struct_size(std::size_t size) {
  return size > 0 && size <= 4096 && size % 8 == 0;
}

/// Makes the `size` bytes at `to` hold `value`, cut short or followed by zeros.
template <class T>
void store(const Kind<T>& kind, T value, T* to, std::size_t size) {
  static_assert(is_struct_size(sizeof(T)));
  if (!to || !is_struct_size(size)) return;
  value.header = {static_cast<std::uint32_t>(size), kind.tag()};
  std::memset(to, 0, size);
  std::memcpy(to, &value, std::min(size, sizeof(T)));
}

template <class T>
void init(const Kind<T>& kind, T* to, std::size_t size) {
  store(kind, kind.defaults, to, size);
}

/// The size of the caller's struct, which must be initialized.
template <class T>
std::size_t checked_size(const Kind<T>& kind, const T* given, const Path& path) {
  const samebit_header header = required(given, path)->header;
  if (header.tag != kind.tag() || !is_struct_size(header.size)) {
    refuse(path, " was not initialized: call ", kind.name, "_init with its address and size");
  }
  return header.size;
}

/// The caller's struct as this version has it. Fields that it lacks take their defaults, and
/// fields that this version lacks must have theirs.
template <class T>
T load(const Kind<T>& kind, const T* given, const Path& path) {
  const std::size_t size = checked_size(kind, given, path);
  if (size == sizeof(T)) return *given;
  const auto* bytes = reinterpret_cast<const unsigned char*>(given);
  for (std::size_t i = sizeof(T); i < size; ++i) {
    if (bytes[i] == 0) continue;
    fail(ErrorCode::unsupported, path, " sets a field at byte ", i, " of ", kind.name,
         ", which is newer than this library, version ", samebit_version());
  }
  T value = kind.defaults;
  std::memcpy(&value, given, std::min(size, sizeof(T)));
  return value;
}

/// Guards a function whose result is a struct, of which the caller gets the fields that it has.
template <class T, class Fill>
samebit_status guard(const Kind<T>& kind, T* result, const char* label, const Fill& fill) noexcept {
  return guard([&] {
    const std::size_t size = checked_size(kind, result, {label});
    T value = kind.defaults;
    fill(value);
    store(kind, value, result, size);
  });
}

template <class T>
std::array<Axis, 3> axes_of(const T& view) {
  std::array<Axis, 3> axes;
  for (int i = 0; i < 3; ++i) axes[i] = {view.batch_count[i], view.batch_stride[i]};
  return axes;
}

inline detail::Storage* storage_in(const samebit_tensor* given) {
  return given ? given->tensor.view().tensor : nullptr;
}

template <class Void = const void>
BasicView<Void> view_of(const samebit_view* given, const Path& path) {
  const samebit_view from = load(kView, given, path);
  BasicView<Void> view(const_cast<Void*>(from.data), static_cast<DType>(from.dtype), from.rows,
                       from.cols, from.row_stride, from.col_stride);
  view.batch = axes_of(from);
  view.pointers = const_cast<Void* const*>(from.pointers);
  view.tensor = storage_in(from.tensor);
  return view;
}

inline std::optional<ConstView> optional_view_of(const samebit_view* given, const Path& path) {
  if (!given) return std::nullopt;
  return view_of(given, path);
}

}  // namespace samebit::c
