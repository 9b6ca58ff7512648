#include "cuda/queue.hpp"

#include <list>
#include <tuple>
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

/// Both are null unless the stream is being captured.
struct Capture {
  cudaGraph_t graph = nullptr;
  unsigned long long id = 0;
};

Capture capture_of(const Context& context, cudaStream_t stream) {
  Capture capture;
  cudaStreamCaptureStatus state = cudaStreamCaptureStatusNone;
  const cudaError_t status = cudaStreamGetCaptureInfo(stream, &state, &capture.id, &capture.graph);
  if (status == cudaErrorInvalidResourceHandle || status == cudaErrorInvalidValue)
    refuse("the stream is not a cudaStream_t: ", take_error(status));
  if (status == cudaErrorStreamCaptureImplicit) {
    fail(ErrorCode::unsupported,
         "work on the default stream would spoil another stream's capture: ", take_error(status));
  }
  context.check(status, "cudaStreamGetCaptureInfo");
  if (state == cudaStreamCaptureStatusInvalidated)
    fail(ErrorCode::unsupported, "the stream is being captured, and an error has spoilt that");
  return state == cudaStreamCaptureStatusActive ? capture : Capture{};
}

/// Work goes to the stream at once, so a commit only marks its end.
class Queue final : public gpu::Queue {
 public:
  Queue(const Context& context, Lanes& lanes, cudaStream_t stream)
      : context_(context),
        lanes_(lanes),
        own_stream_(context),
        stream_(stream),
        timeline_(context, cudaEventDisableTiming),
        mark_(context, cudaEventDisableTiming) {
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

  int multiply(gpu::Method method, std::span<const Problem> problems,
               std::span<std::byte> scratch) override {
    const Context::Current current(context_);
    begin_work();
    return lanes_.multiply(method, problems, scratch, stream_);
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
    committed_.splice(committed_.end(), open_);
    return committed_.back();
  }

  void wait_for(const Event& event) override {
    const Context::Current current(context_);
    open_fence();
    const cudaError_t status =
        cudaStreamWaitEvent(stream_, static_cast<cudaEvent_t>(event.handle), cudaEventWaitDefault);
    if (status == cudaErrorInvalidResourceHandle || status == cudaErrorInvalidValue)
      refuse("the event's handle is not a cudaEvent_t: ", take_error(status));
    if (status == cudaErrorStreamCaptureIsolation || status == cudaErrorStreamCaptureMerge ||
        status == cudaErrorStreamCaptureUnsupported || status == cudaErrorStreamCaptureImplicit) {
      fail(ErrorCode::unsupported,
           "a wait cannot cross the edge of a capture: ", take_error(status));
    }
    context_.check(status, "cudaStreamWaitEvent");
  }

  std::uint64_t capture() override {
    const Context::Current current(context_);
    capture_ = capture_of(context_, stream_);
    return capture_.graph ? capture_.id + 1 : 0;
  }

  void give_to_graph(const std::shared_ptr<const void>& token) override {
    using Token = std::shared_ptr<const void>;
    const Context::Current current(context_);
    auto copy = std::make_unique<Token>(token);
    cudaUserObject_t object = nullptr;
    // The driver calls this on a thread of its own, where no call of CUDA is allowed.
    const auto destroy = [](void* held) { delete static_cast<Token*>(held); };
    context_.check(
        cudaUserObjectCreate(&object, copy.get(), destroy, 1, cudaUserObjectNoDestructorSync),
        "cudaUserObjectCreate");
    std::ignore = copy.release();
    const cudaError_t status = cudaGraphRetainUserObject(capture_.graph, object, 1, 0);
    cudaUserObjectRelease(object, 1);
    context_.check(status, "cudaGraphRetainUserObject");
  }

  void* mark() override {
    const Context::Current current(context_);
    mark_.record(stream_);
    return mark_.handle;
  }

  void* event() override { return timeline_.handle; }
  void* handle() override { return stream_; }

 private:
  /// The fence is found ahead of the work, so that committing work needs no memory. The oldest is
  /// used again once no one else has it, since making its events takes longer than a launch.
  Fence& open_fence() {
    if (open_.empty() && !committed_.empty() && committed_.front().use_count() == 1) {
      open_.splice(open_.end(), committed_, committed_.begin());
      open_.front()->has_work = false;
    }
    if (open_.empty()) open_.push_back(std::make_shared<Fence>(context_));
    return *open_.front();
  }

  void begin_work() {
    if (capture_.graph) return;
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
  OwnedEvent mark_;  ///< In place of that in a capture, after which it could not be waited for.
  Capture capture_;  ///< As it was when last asked for.
  std::list<std::shared_ptr<Fence>> open_;  ///< One at most.
  std::list<std::shared_ptr<Fence>> committed_;
};

void check_stream(const Context& context, cudaStream_t stream) {
  if (stream == cudaStreamPerThread) {
    refuse("the stream is cudaStreamPerThread, but a runtime needs the same one on every thread");
  }
  // Even asking for the device of a stream that is being captured would spoil the capture.
  if (capture_of(context, stream).graph) return;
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
