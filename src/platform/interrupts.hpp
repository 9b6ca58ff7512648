// Keeping signals from ending a program in the middle of a file.
#pragma once

#include <array>
#include <atomic>
#include <csignal>

namespace samebit::platform {

/// Makes a write past the limit on file size fail as on a full disk, so that it is cleaned up.
inline void survive_file_size_limit() { std::signal(SIGXFSZ, SIG_IGN); }

/// Puts off the signals that end a program until its own end. It uses a handler, because a mask
/// would leave them to the pool's threads.
class DeferredInterrupts {
 public:
  DeferredInterrupts() {
    struct sigaction defer {};
    defer.sa_handler = [](int number) { pending = number; };
    for (std::size_t i = 0; i < numbers.size(); ++i) sigaction(numbers[i], &defer, &previous_[i]);
  }
  DeferredInterrupts(const DeferredInterrupts&) = delete;
  DeferredInterrupts& operator=(const DeferredInterrupts&) = delete;
  ~DeferredInterrupts() {
    for (std::size_t i = 0; i < numbers.size(); ++i) sigaction(numbers[i], &previous_[i], nullptr);
    if (pending != 0) std::raise(pending.exchange(0));
  }

 private:
  static constexpr std::array numbers = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
  static inline std::atomic<int> pending = 0;
  std::array<struct sigaction, numbers.size()> previous_{};
};

}  // namespace samebit::platform
