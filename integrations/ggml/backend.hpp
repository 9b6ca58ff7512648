// ggml's CPU back end, with our steps in place of its own.
#pragma once

#include <functional>

#include "ggml-backend.h"
#include "samebit/executor.hpp"

namespace samebit::ggml {

/// From now on, each new back end of the CPU's device is one of ours. llama.cpp keeps flash
/// attention only if a layer's own device computes it, and an accelerator is never that. To pose as
/// a GPU would fail with `-ngl 0`, and take layers from a real one. It throws if ggml has no CPU.
void take_over_cpu();

/// Such a back end, for `device`. Null, with a message, if it cannot start.
ggml_backend_t make_backend(ggml_backend_dev_t device);

/// Whether ggml's own kernels can compute `node`, once its sources are in the host's memory.
bool cpu_supports(const ggml_tensor& node);

/// The name by which programs ask for the function that sets a back end's threads.
inline constexpr const char* kSetThreads = "ggml_backend_set_n_threads";

/// One of the functions that the CPU's back ends offer, and so ours too.
void* cpu_function(const char* name);

/// Calls `work` outside any graph, with `threads` of ggml's.
void with_threads(int threads, const std::function<void(Executor&)>& work);

}  // namespace samebit::ggml
