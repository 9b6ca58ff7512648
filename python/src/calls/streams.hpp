// Keeping calls in order with the other users of a GPU.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "calls/threads.hpp"

namespace samebit::python {

/// CUDA and DLPack have the same numbers for these.
inline constexpr std::uintptr_t kLegacyStream = 1;
inline constexpr std::uintptr_t kPerThreadStream = 2;

/// Python holds handles as integers.
inline void* pointer_at(std::uintptr_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// PyTorch calls its default stream 0, which to a Runtime would mean a new one.
inline void* stream_at(std::uintptr_t address) {
  return pointer_at(address == 0 ? kLegacyStream : address);
}

/// A runtime on another library's stream, which is opened once and then kept. It touches the
/// stream only within a call, so a stream that has since been destroyed does no harm.
const Engine& engine_on(std::string_view device, void* stream, Math math);
/// The one on the stream of another library's CUDA array.
const Engine& engine_of(const Array& array, Math math);

/// `given`, or else the runtime of the first array that has one, or else the default.
const Engine& engine_for(const Engine* given, std::span<Array* const> arrays);

/// Makes what is queued on `later`'s stream from now on wait for `event`.
void follow(const Runtime& later, const Event& event);

/// One call's place on the streams of its arrays: after what they hold, and before what comes next.
///
/// To PyTorch the call is thus like any operator on its current stream, whose memory may be freed
/// as soon as it is queued. So nothing holds PyTorch's memory after the call.
class Turn {
 public:
  explicit Turn(const Engine& engine) : engine_(engine) {}

  [[nodiscard]] const Engine& engine() const { return engine_; }

  /// Lets the engine use `array`, or refuses it for being on another device.
  void admit(Array& array) {
    if (array.on_gpu) admit_gpu(array);
  }

  /// Runs `body`, which calls the engine, without the GIL.
  template <class Body>
  void run(const Body& body) const {
    const Unlocked unlocked;
    if (ending_ == Ending::none) return body();
    begin();
    try {
      body();
    } catch (const std::exception&) {
      end();  // Some of its work may have been queued.
      throw;
    }
    end();
  }

 private:
  enum class Ending {
    none,
    commit,
    /// DLPack can make us wait for an array's library, but not that library for us.
    wait,
  };

  void admit_gpu(Array& array);
  void begin() const;
  void end() const;

  const Engine& engine_;
  Ending ending_ = Ending::none;
  std::vector<const Engine*> others_;
};

}  // namespace samebit::python
