#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace samebit::python {

/// Releases the GIL for its lifetime.
class Unlocked {
 public:
  Unlocked() = default;
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

  ~Unlocked() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // At exit, Python before 3.14 ends a daemon thread here by unwinding it, which would abort
      // the process. Wait for the end instead, as later versions do.
      for (;;) pause();
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

template <class Body>
auto without_gil(const Body& body) {
  const Unlocked unlocked;
  return body();
}

}  // namespace samebit::python
