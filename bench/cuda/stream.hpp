// One stream of cuda:0, with its clock. Each call throws std::runtime_error if CUDA's fails.
#pragma once

#include <cublasLt.h>
#include <cuda_runtime_api.h>

#include <functional>
#include <memory>

#include "measure/timing.hpp"
#include "samebit/tensor.hpp"

namespace samebit::bench {

using Call = std::function<void()>;

void check(cudaError_t status);
void check(cublasStatus_t status);  ///< In vendor.cpp.

/// Owns what `create(&handle, arguments...)` makes.
template <class T, class Status, class... Parameters, class... Arguments>
std::shared_ptr<T> own(Status (*create)(T**, Parameters...), Status (*destroy)(T*),
                       Arguments... arguments) {
  T* handle = nullptr;
  check(create(&handle, arguments...));
  return {handle, destroy};
}

class Stream {
 public:
  Stream();

  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }

  /// Times `call` by the device's clock, over enough calls in a row to hide their launches, or
  /// `most_calls`.
  [[nodiscard]] Timer timer_of(const Call& call, int most_calls) const;

  [[nodiscard]] Call copy(const Tensor& from, const Tensor& to) const;

  /// Captures `call` in a graph, and returns its replay.
  [[nodiscard]] Call replay_of(const Call& call) const;

 private:
  std::shared_ptr<CUstream_st> stream_;
  std::shared_ptr<CUevent_st> start_;
  std::shared_ptr<CUevent_st> end_;
};

}  // namespace samebit::bench
