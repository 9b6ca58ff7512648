// What the C handles hold, and the arguments that every call on a runtime has.
#pragma once

#include <memory>
#include <optional>

#include "core/c_structs.hpp"
#include "cpu/threads/scratch.hpp"
#include "samebit/runtime.hpp"

namespace samebit::c {

/// The caller's executor, if it gave one.
class CallerExecutor final : public Executor {
 public:
  CallerExecutor(const samebit_executor* given, const Path& path);

  /// Null if there is none.
  Executor* get() { return executor_.run ? this : nullptr; }

  [[nodiscard]] int max_workers() const override { return executor_.max_workers; }
  void run(std::int64_t tasks, TaskBody body) override;

 private:
  samebit_executor executor_ = {};
};

/// Refuses a null handle.
const Runtime& runtime_of(const samebit_runtime* handle);

/// One call's runtime and options.
class Call {
 public:
  Call(samebit_runtime* handle, const samebit_call_options* given);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  const Runtime& runtime;
  CallOptions options;

 private:
  std::optional<CallerExecutor> executor_;
};

/// Returns the handle that `make(owner)` makes. Once the library lets go of that owner, it calls
/// `release(context)`, unless `make` throws: then the memory is still the caller's.
template <class Make>
auto* with_owner(void (*release)(void*), void* context, const Make& make) {
  struct Owner {
    void (*release)(void*) = nullptr;
    void* context = nullptr;

    ~Owner() {
      if (release) release(context);
    }
  };
  const auto owner = std::make_shared<Owner>();
  auto* handle = make(owner);
  owner->release = release;
  owner->context = context;
  return handle;
}

}  // namespace samebit::c

struct samebit_runtime {
  explicit samebit_runtime(const samebit_runtime_options& options);

  samebit::c::CallerExecutor executor;
  samebit::Runtime runtime;
  /// Holds groups in their C++ form. Unlike a thread's own buffer, it lets calls nest.
  samebit::cpu::ScratchStore groups;
};

struct samebit_weights {
  samebit::Weights weights;
};
