#pragma once

#include <dlfcn.h>

#include "core/fail.hpp"

namespace samebit {

/// A vendor's library, which a machine may lack. It is never closed, since others in the
/// process may share what it has made. Both members throw `unavailable`.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* file)
      : file_(file), handle_(dlopen(file, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_) return;
    const char* reason = dlerror();
    fail(ErrorCode::unavailable, file, " cannot be loaded: ", reason ? reason : "no reason given");
  }

  template <class Function>
  Function* find(const char* symbol) const {
    void* address = dlsym(handle_, symbol);
    if (!address) fail(ErrorCode::unavailable, file_, " has no function ", symbol);
    return reinterpret_cast<Function*>(address);
  }

 private:
  const char* file_;
  void* handle_;
};

}  // namespace samebit

/// Declares a member that points at `symbol`, in a struct with a SharedLibrary called `file`.
#define SAMEBIT_IMPORT(member, symbol) \
  decltype(symbol)* const member = file.find<decltype(symbol)>(#symbol)
