#include "platform/threads.hpp"

#include <atomic>
#include <csignal>

namespace samebit::platform {
namespace {

#ifdef _WIN32
struct BlockedSignals {};  // A signal gets a thread of its own there.
#else
/// A thread that is started while this lives inherits its mask.
struct BlockedSignals {
  BlockedSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
  }
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }

  sigset_t before;
};
#endif

}  // namespace

std::unique_ptr<Thread> Thread::start(std::function<void()> body) {
  std::unique_ptr<Thread> thread(new Thread(std::move(body)));
  [[maybe_unused]] const BlockedSignals blocked;
  const auto enter = [](void* self) -> void* {
    static_cast<Thread*>(self)->body_();
    return nullptr;
  };
  // The usual 8 MB for each of many threads would use up a limited address space. A stack also
  // holds the program's thread-local data, so a large one is still tried if this is too small.
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 20);
  int error = pthread_create(&thread->handle_, &small, enter, thread.get());
  if (error == EINVAL) error = pthread_create(&thread->handle_, nullptr, enter, thread.get());
  pthread_attr_destroy(&small);
  thread->started_ = error == 0;
  return thread->started_ ? std::move(thread) : nullptr;
}

Thread::~Thread() {
  if (started_) pthread_join(handle_, nullptr);
}

unsigned fork_count() {
  static std::atomic<unsigned> forks = 0;
#ifndef _WIN32
  static std::atomic<bool> counting = false;
  if (!counting.load(std::memory_order_relaxed) && !counting.exchange(true))
    pthread_atfork(nullptr, nullptr, [] { ++forks; });
#endif
  return forks;
}

}  // namespace samebit::platform
