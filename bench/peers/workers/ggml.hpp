// What ggml's products and its other operations share.
#pragma once

#include <ggml-backend.h>
#include <ggml.h>

#include "samebit/types.hpp"

namespace samebit::bench {

/// The CPU's, with a persistent thread pool.
ggml_backend_t start_backend(int threads);

/// GGML_TYPE_COUNT if ggml lacks the format.
ggml_type type_of(Format format);

}  // namespace samebit::bench
