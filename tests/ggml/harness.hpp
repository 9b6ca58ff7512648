// Loads weights and runs graphs the way that llama.cpp does.
#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string>
#include <vector>

#include "core/support/stored.hpp"
#include "ggml-cpp.h"

namespace samebit::test {

using Bytes = std::vector<std::byte>;

/// The formats that ggml has too.
std::vector<Format> ggml_formats();
ggml_type ggml_type_of(Format format);

Bytes bytes_of(const ggml_tensor* tensor);

template <class T>
std::vector<T> values_of(const ggml_tensor* tensor) {
  std::vector<T> values(ggml_nelements(tensor));
  ggml_backend_tensor_get(tensor, values.data(), 0, values.size() * sizeof(T));
  return values;
}

class Ggml : public testing::Test {
 protected:
  Ggml();

  /// `stored`, cut into a stack of matrices, in a buffer of weights: by default, the plug-in's.
  ggml_tensor* weights(const Blocks& stored, Index matrices = 1,
                       ggml_backend_buffer_type_t type = nullptr);
  /// Gives `tensor` a buffer of weights to itself, and leaves it unwritten.
  ggml_tensor* allocate(ggml_tensor* tensor, ggml_backend_buffer_type_t type = nullptr);

  /// Random values on the host.
  ggml_tensor* input(Index k, Index rows, Index ne2 = 1, Index ne3 = 1);
  ggml_tensor* indices(const std::vector<std::int32_t>& values, Index rows = 1);

  /// Schedules a graph over the plug-in and the CPU, and computes it.
  ggml_status run(std::initializer_list<ggml_tensor*> outputs, int threads = 2);
  [[nodiscard]] int splits() const { return ggml_backend_sched_get_n_splits(scheduler_.get()); }

  ggml_context_ptr owned_context{ggml_init({1 << 22, nullptr, true})};
  ggml_context* context = owned_context.get();
  std::string log;  ///< ggml's errors and warnings.
  ggml_backend_dev_t device;

 private:
  ggml_tensor* on_host(ggml_tensor* tensor, const void* values);

  std::vector<ggml_backend_buffer_ptr> buffers_;
  ggml_backend_ptr ours_;
  ggml_backend_ptr cpu_;
  ggml_backend_sched_ptr scheduler_;
};

/// Sends ggml's errors and warnings to `log`, and drops its other messages.
void log_to(std::string& log);

}  // namespace samebit::test
