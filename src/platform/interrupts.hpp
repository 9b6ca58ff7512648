// Keeping signals from ending a program in the middle of a file.
#pragma once

#include <array>
#include <atomic>
#include <csignal>

namespace samebit::platform {

/// Makes a write past the limit on file size fail as on a full disk, so that it is cleaned up.
inline void survive_file_size_limit() {
#ifdef SIGXFSZ
  std::signal(SIGXFSZ, SIG_IGN);
#endif
}

/// Puts off the signals that end a program until its own end. It uses a handler, because a mask
/// would leave them to the pool's threads.
class DeferredInterrupts {
 public:
  DeferredInterrupts() {
    for (std::size_t i = 0; i < numbers.size(); ++i) previous_[i] = std::signal(numbers[i], defer);
  }
  DeferredInterrupts(const DeferredInterrupts&) = delete;
  DeferredInterrupts& operator=(const DeferredInterrupts&) = delete;
  ~DeferredInterrupts() {
    for (std::size_t i = 0; i < numbers.size(); ++i) std::signal(numbers[i], previous_[i]);
    if (pending != 0) std::raise(pending.exchange(0));
  }

 private:
  static void defer(int number) {
    std::signal(number, defer);  // Windows forgets a handler that it calls.
    pending = number;
  }

#ifdef _WIN32
  static constexpr std::array numbers = {SIGINT, SIGBREAK, SIGTERM};
#else
  static constexpr std::array numbers = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
#endif
  static inline std::atomic<int> pending = 0;
  std::array<void (*)(int), numbers.size()> previous_{};
};

}  // namespace samebit::platform
