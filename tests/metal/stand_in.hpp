// Controls for the stand-in Metal, which answers the Objective-C messages that metal-cpp sends.
//
// It is as late and as strict as Metal may be. Work runs only when the host waits for it or keeps
// polling, feedback comes after the event and on another thread, and GPU addresses fault on the
// host. What Apple's documentation forbids is a misuse, which ends the program with a message.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "metal/shaders.hpp"

namespace samebit::test::metal {

struct GpuModel {
  std::string name;
  std::uint64_t registry_id;
  bool metal4 = true;
  bool m5 = true;  ///< Or later.
};

/// The Mac that is played. Tests change it while nothing else is calling Metal.
struct Mac {
  bool macos26 = true;
  std::vector<GpuModel> gpus = {{"Emulated GPU", 4001}, {"Second emulated GPU", 4002}};
  std::size_t largest_buffer = std::size_t{16} << 30;
  std::size_t working_set = std::size_t{24} << 30;
  std::size_t small_buffer_offset = 0;  ///< Of a buffer shorter than a page, within its page.
  std::size_t simd_width = 32;

  /// Every message with this selector returns nil, as when memory is short.
  std::string failing_selector;
  std::optional<samebit::metal::Library> refused_library;
  std::optional<samebit::metal::Library> refused_pipelines;
  /// Kernels whose names start with this flip these bits of each f32 that they write.
  std::string wrong_kernels;
  std::uint32_t wrong_bits = 0;
  /// The next command buffer that runs fails with this, if it is not empty.
  std::string next_fault;
  bool signals_after_fault = true;
};

inline constexpr char kCompilerMessage[] = "program_source:7:3: error: no such thing";
/// What each command that runs adds to the GPU's clock.
inline constexpr double kCommandSeconds = 0.125;

struct Counts {
  int libraries = 0;
  int pipelines = 0;
  int allocators = 0;
  int command_buffers = 0;
  int commits = 0;     ///< Of command buffers.
  int dispatches = 0;  ///< That have run.
  int copies = 0;      ///< Likewise.
};

Mac& mac();
Counts& counts();

/// The class of each object that is alive, once feedback has been delivered. Any at exit is a leak.
std::vector<std::string> live_objects();

/// The selectors that Metal's objects answer here, and those that the program has named so far.
std::vector<std::string> known_selectors();
std::vector<std::string> registered_selectors();

/// While it lives, misuses are collected and the program goes on.
class Misuses {
 public:
  Misuses();
  Misuses(const Misuses&) = delete;
  Misuses& operator=(const Misuses&) = delete;
  ~Misuses();

  std::vector<std::string> found;
};

}  // namespace samebit::test::metal
