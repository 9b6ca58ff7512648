#include "cuda/stream.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

namespace samebit::bench {

void check(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

Stream::Stream()
    : stream_(own(cudaStreamCreateWithFlags, cudaStreamDestroy, cudaStreamNonBlocking)),
      start_(own(cudaEventCreateWithFlags, cudaEventDestroy, cudaEventDefault)),
      end_(own(cudaEventCreateWithFlags, cudaEventDestroy, cudaEventDefault)) {}

Timer Stream::timer_of(const Call& call, int most_calls) const {
  const auto time = [this, call](int repeats) {
    call();  // The device is then busy when the clock starts.
    check(cudaEventRecord(start_.get(), get()));
    for (int i = 0; i < repeats; ++i) call();
    check(cudaEventRecord(end_.get(), get()));
    check(cudaEventSynchronize(end_.get()));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start_.get(), end_.get()));
    return milliseconds / 1e3 / repeats;
  };
  const double wanted = most_calls > 1 ? std::ceil(3 * sample_seconds / time(2)) + 1 : 1;
  const double repeats = std::min<double>(wanted, most_calls);
  return [=] { return time(static_cast<int>(repeats)); };
}

Call Stream::copy(const Tensor& from, const Tensor& to) const {
  return [this, from, to] {
    check(cudaMemcpyAsync(to.data(), from.data(), to.nbytes(), cudaMemcpyDeviceToDevice, get()));
  };
}

Call Stream::replay_of(const Call& call) const {
  check(cudaStreamBeginCapture(get(), cudaStreamCaptureModeGlobal));
  std::exception_ptr failure;
  try {
    call();
  } catch (const std::exception&) {
    failure = std::current_exception();  // The capture must end, or all later work would fail.
  }
  cudaGraph_t made = nullptr;
  const cudaError_t status = cudaStreamEndCapture(get(), &made);
  const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> graph(made, cudaGraphDestroy);
  if (failure) std::rethrow_exception(failure);
  check(status);
  cudaGraphExec_t ready = nullptr;
  check(cudaGraphInstantiate(&ready, made));
  return [this, held = std::shared_ptr<CUgraphExec_st>(ready, cudaGraphExecDestroy)] {
    check(cudaGraphLaunch(held.get(), get()));
  };
}

}  // namespace samebit::bench
