// The C interface: all that returns or takes text.
#include <string_view>

#include "core/c_structs.hpp"
#include "samebit/runtime.hpp"

using namespace samebit;
using namespace samebit::c;

namespace {

// An array, so that reporting needs no memory and works while its thread or the process ends.
thread_local char error_message[1024];

/// Text that is too long loses its middle, since a path comes first and the cause last.
void copy_text(std::string_view text, std::span<char> to) {
  const auto append = [&](std::string_view part) {
    if (!part.empty()) std::memmove(to.data(), part.data(), part.size());
    to = to.subspan(part.size());
  };
  if (text.size() >= to.size()) {
    constexpr std::string_view kGap = "...";
    const auto inside_character = [&](std::size_t i) { return (text[i] & 0xc0) == 0x80; };
    std::size_t head = (to.size() - kGap.size() - 1) / 2;
    std::size_t tail = text.size() - head;
    while (head > 0 && inside_character(head)) --head;
    while (tail < text.size() && inside_character(tail)) ++tail;
    append(text.substr(0, head));
    append(kGap);
    text.remove_prefix(tail);
  }
  append(text);
  to[0] = '\0';
}

/// For functions that have no status, and so leave the thread's message alone.
template <class Ask>
auto or_nothing(const Ask& ask) noexcept -> decltype(ask()) {
  try {
    return ask();
  } catch (...) {
    return {};
  }
}

template <class Enum>
const char* name_of(std::int32_t value) {
  return or_nothing([&] { return name(static_cast<Enum>(value)).data(); });
}

template <class Enum>
samebit_status parse(Enum (*parser)(std::string_view), const char* text, std::int32_t* value,
                     const char* label) {
  return guard(value, label,
               [&] { return static_cast<std::int32_t>(parser(required(text, {"text"}))); });
}

}  // namespace

const char* samebit_version() { return version().data(); }

const char* samebit_error_message() { return error_message; }

void samebit_set_error_message(const char* message) {
  copy_text(message ? message : "", error_message);
}

const char* samebit_dtype_name(samebit_dtype dtype) { return name_of<DType>(dtype); }
const char* samebit_format_name(samebit_format format) { return name_of<Format>(format); }
const char* samebit_math_name(samebit_math math) { return name_of<Math>(math); }
const char* samebit_activation_name(samebit_activation activation) {
  return name_of<Activation>(activation);
}
const char* samebit_function_name(samebit_function function) { return name_of<Function>(function); }
const char* samebit_pairing_name(samebit_pairing pairing) { return name_of<Pairing>(pairing); }

samebit_status samebit_parse_dtype(const char* text, samebit_dtype* dtype) {
  return parse(parse_dtype, text, dtype, "dtype");
}

samebit_status samebit_parse_format(const char* text, samebit_format* format) {
  return parse(parse_format, text, format, "format");
}

samebit_status samebit_parse_activation(const char* text, samebit_activation* activation) {
  return parse(parse_activation, text, activation, "activation");
}

samebit_status samebit_parse_math(const char* text, samebit_math* math) {
  return parse(parse_math, text, math, "math");
}

samebit_status samebit_parse_function(const char* text, samebit_function* function) {
  return parse(parse_function, text, function, "function");
}

samebit_status samebit_parse_pairing(const char* text, samebit_pairing* pairing) {
  return parse(parse_pairing, text, pairing, "pairing");
}

int samebit_can_pack_floats(samebit_format format) {
  return or_nothing([&] { return can_pack_floats(static_cast<Format>(format)); });
}

/// Listing lanes opens and tests each GPU, so a thread keeps the list that it last counted.
static const std::vector<LaneInfo>& listed_lanes(bool afresh) {
  thread_local std::vector<LaneInfo> listed;
  if (afresh || listed.empty()) listed = lanes();
  return listed;
}

samebit_status samebit_lane_count(size_t* count) {
  return guard(count, "count", [] { return listed_lanes(true).size(); });
}

samebit_status samebit_lane_at(size_t index, samebit_lane_info* info) {
  return guard(kLaneInfo, info, "info", [&](samebit_lane_info& to) {
    const LaneInfo lane = element<LaneInfo>(listed_lanes(false), index, "lanes");
    copy_text(lane.name, to.name);
    copy_text(lane.device, to.device);
    copy_text(lane.reason, to.reason);
    to.available = lane.available;
    to.exact = lane.exact;
  });
}

samebit_status samebit_device_count(size_t* count) {
  return guard(count, "count", [] { return devices().size(); });
}

samebit_status samebit_device_at(size_t index, samebit_device_info* info) {
  return guard(kDeviceInfo, info, "info", [&](samebit_device_info& to) {
    const DeviceInfo device = element<DeviceInfo>(devices(), index, "devices");
    copy_text(device.name, to.name);
    copy_text(device.description, to.description);
  });
}
