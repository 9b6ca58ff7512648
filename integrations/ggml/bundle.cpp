// Loads the plug-in with no variable set. ggml looks beside its program for the best variant of its
// CPU back end, and this poses as one. It loads the true one, and then the plug-in.
#include <dlfcn.h>

#include <filesystem>
#include <limits>

#include "ggml-backend.h"

extern "C" [[gnu::visibility("default")]] int ggml_backend_score() {
  return std::numeric_limits<int>::max();
}

/// ggml lists a back end once, however often it is given.
extern "C" [[gnu::visibility("default")]] ggml_backend_reg_t ggml_backend_init() {
  static const char here = 0;
  Dl_info self;
  if (dladdr(&here, &self) == 0) return nullptr;
  const std::filesystem::path folder = std::filesystem::path(self.dli_fname).parent_path();
  ggml_backend_reg_t cpu = ggml_backend_load((folder / "libggml-cpu.so").c_str());
  ggml_backend_load((folder / "libggml-samebit.so").c_str());
  return cpu;
}
