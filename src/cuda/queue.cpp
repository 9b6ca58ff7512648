#include "cuda/queue.hpp"

#include <utility>

#include "core/fail.hpp"

namespace samebit::cuda {
namespace {

/// Owns a stream or an event.
template <class Handle, cudaError_t (*Destroy)(Handle)>
struct Owned {
  explicit Owned(const Context& its_context) : context(its_context) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (handle) context.quietly([&] { return Destroy(handle); });
  }

  const Context& context;
  Handle handle = nullptr;
};

/// Its context must be current for each call.
struct OwnedEvent : Owned<cudaEvent_t, cudaEventDestroy> {
  OwnedEvent(const Context& its_context, unsigned flags) : Owned(its_context) {
    cudaEvent_t made = nullptr;
    context.check(cudaEventCreateWithFlags(&made, flags), "cudaEventCreate");
    handle = made;
  }

  void record(cudaStream_t stream) const {
    context.check(cudaEventRecord(handle, stream), "cudaEventRecord");
  }
};

class Fence final : public gpu::Fence {
 public:
  explicit Fence(const Context& context)
      : start(context, cudaEventDefault), end(context, cudaEventDefault), context_(context) {}

  bool done() override {
    const Context::Current current(context_);
    const cudaError_t status = cudaEventQuery(end.handle);
    if (status == cudaErrorNotReady) return false;
    context_.check(status, "cudaEventQuery");
    return true;
  }

  void wait() override {
    const Context::Current current(context_);
    context_.check(cudaEventSynchronize(end.handle), "cudaEventSynchronize");
  }

  double seconds() override {
    if (!has_work) return 0;
    const Context::Current current(context_);
    float milliseconds = 0;
    context_.check(cudaEventElapsedTime(&milliseconds, start.handle, end.handle),
                   "cudaEventElapsedTime");
    return milliseconds / 1e3;
  }

  OwnedEvent start;  ///< Recorded if it has work.
  OwnedEvent end;
  bool has_work = false;

 private:
  const Context& context_;
};

/// A graph would replay the work on memory that has since gone back to the pool.
void refuse_capture(const Context& context, cudaStream_t stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const cudaError_t status = cudaStreamIsCapturing(stream, &capture);
  if (status == cudaErrorInvalidResourceHandle || status == cudaErrorInvalidValue)
    refuse("the stream is not a cudaStream_t: ", take_error(status));
  if (status == cudaErrorStreamCaptureImplicit) {
    cudaGetLastError();
  } else {
    context.check(status, "cudaStreamIsCapturing");
    if (capture == cudaStreamCaptureStatusNone) return;
  }
  fail(ErrorCode::unsupported, "the stream is being captured, but a graph cannot hold this work");
}

/// Work goes to the stream at once, so a commit only marks its end.
class Queue final : public gpu::Queue {
 public:
  Queue(const Context& context, Lanes& lanes, cudaStream_t stream)
      : context_(context),
        lanes_(lanes),
        own_stream_(context),
        stream_(stream),
        timeline_(context, cudaEventDisableTiming) {
    if (stream) return;
    // Otherwise it would take turns with all that the process puts on the default stream.
    context.check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "cudaStreamCreate");
    own_stream_.handle = stream_;
  }

  void copy(const gpu::Buffer& to, std::size_t to_offset, const gpu::Buffer& from,
            std::size_t from_offset, std::size_t size) override {
    const Context::Current current(context_);
    begin_work();
    context_.check(cudaMemcpyAsync(to.address + to_offset, from.address + from_offset, size,
                                   cudaMemcpyDefault, stream_),
                   "cudaMemcpyAsync");
  }

  void multiply(gpu::Method method, std::span<const Problem> problems,
                std::span<std::byte> scratch) override {
    const Context::Current current(context_);
    begin_work();
    lanes_.multiply(method, problems, scratch, stream_);
  }

  void launch(std::span<const gpu::Launch> launches) override {
    const Context::Current current(context_);
    begin_work();
    lanes_.launch(launches, stream_);
  }

  std::shared_ptr<gpu::Fence> commit(std::uint64_t /*value*/) override {
    const Context::Current current(context_);
    const Fence& fence = open_fence();
    // In this order, whoever has waited for the fence finds the timeline's event done too.
    timeline_.record(stream_);
    fence.end.record(stream_);
    return std::exchange(open_, nullptr);
  }

  void wait_for(const Event& event) override {
    const Context::Current current(context_);
    open_fence();
    const cudaError_t status =
        cudaStreamWaitEvent(stream_, static_cast<cudaEvent_t>(event.handle), cudaEventWaitDefault);
    if (status == cudaErrorInvalidResourceHandle || status == cudaErrorInvalidValue)
      refuse("the event's handle is not a cudaEvent_t: ", take_error(status));
    context_.check(status, "cudaStreamWaitEvent");
  }

  void* event() override { return timeline_.handle; }
  void* handle() override { return stream_; }

 private:
  /// The fence is made ahead of the work, so that committing work needs no memory.
  Fence& open_fence() {
    if (!own_stream_.handle) refuse_capture(context_, stream_);
    if (!open_) open_ = std::make_shared<Fence>(context_);
    return *open_;
  }

  void begin_work() {
    Fence& fence = open_fence();
    if (fence.has_work) return;
    fence.start.record(stream_);
    fence.has_work = true;
  }

  const Context& context_;
  Lanes& lanes_;
  Owned<cudaStream_t, cudaStreamDestroy> own_stream_;
  cudaStream_t stream_;
  OwnedEvent timeline_;
  std::shared_ptr<Fence> open_;
};

void check_stream(const Context& context, cudaStream_t stream) {
  if (stream == cudaStreamPerThread) {
    refuse("the stream is cudaStreamPerThread, but a runtime needs the same one on every thread");
  }
  // Even asking for the device of a stream that is being captured would spoil the capture.
  refuse_capture(context, stream);
  int device = 0;
  context.check(cudaStreamGetDevice(stream, &device), "cudaStreamGetDevice");
  if (device != context.index)
    refuse("the stream is on cuda:", device, ", but the runtime is on ", context.name);
}

}  // namespace

std::unique_ptr<gpu::Queue> open_queue(const Context& context, Lanes& lanes, cudaStream_t stream) {
  const Context::Current current(context);
  // The default stream is that of whichever device is current.
  if (stream && stream != cudaStreamLegacy) check_stream(context, stream);
  return std::make_unique<Queue>(context, lanes, stream);
}

}  // namespace samebit::cuda
