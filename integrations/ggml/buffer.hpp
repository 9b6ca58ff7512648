#pragma once

#include "ggml-backend.h"

namespace samebit::ggml {

/// Memory whose weights are packed as they are set, and unpacked if they are read. It tells ggml
/// that it is not the host's, so that no other back end reads it in place.
ggml_backend_buffer_type_t buffer_type();

/// If the host's weights in `graph` are locked in memory, locks ours. llama.cpp locks only those.
void lock_like_host(const ggml_cgraph& graph);

}  // namespace samebit::ggml
