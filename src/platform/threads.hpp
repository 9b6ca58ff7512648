// Threads that are guests in someone else's process.
#pragma once

#include <pthread.h>

#include <functional>
#include <memory>

namespace samebit::platform {

/// A thread with a small stack, to which the host's asynchronous signals never go.
class Thread {
 public:
  /// Null if the system allows no more threads.
  static std::unique_ptr<Thread> start(std::function<void()> body);

  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  /// Waits for it to end.
  ~Thread();

 private:
  explicit Thread(std::function<void()> body) : body_(std::move(body)) {}

  std::function<void()> body_;
  pthread_t handle_ = {};
  bool started_ = false;
};

/// A number that changes in the child of a fork, where other threads are gone. It sees every fork
/// after its first call.
unsigned fork_count();

/// Tells the CPU that this thread is spinning.
inline void pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace samebit::platform
