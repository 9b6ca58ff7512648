#include <utility>

#include "cuda/doubles/machine.hpp"

struct CUevent_st {
  int device;
  bool timed;
  samebit::test::cuda::Point point = {};  ///< It has no stream until it is recorded.
  int polls = 0;
  /// If it was last recorded in a capture: that one, and the stream.
  unsigned long long capture = 0;
  const samebit::test::cuda::Stream* captured = nullptr;
};

namespace samebit::test::cuda {
namespace {

Point end_of(const std::shared_ptr<Stream>& stream) {
  return {stream, stream->finished + stream->pending.size()};
}

std::set<cudaEvent_t>& events() {
  static auto& all = *new std::set<cudaEvent_t>;
  return all;
}

/// Runs `body` if the event exists. It fails once the event's own device has faulted.
cudaError_t with_event(cudaEvent_t event, const std::function<cudaError_t()>& body) {
  return call([&] {
    if (!events().contains(event)) return refusal(cudaErrorInvalidResourceHandle, "no such event");
    if (const cudaError_t error = unsafe_in_a_capture()) return error;
    if (event->capture) return refusal(cudaErrorCapturedEvent, "the event is a graph's");
    const cudaError_t& fault = machine().faults[event->device];
    const cudaError_t status = body();
    return fault ? fault : status;
  });
}

}  // namespace

cudaError_t with_stream(cudaStream_t handle,
                        const std::function<cudaError_t(const std::shared_ptr<Stream>&)>& body) {
  return call_on_device([&](int device) {
    const std::shared_ptr<Stream> stream = find_stream(handle, device);
    if (!stream) return refusal(cudaErrorInvalidResourceHandle, "no such stream");
    const cudaError_t status = body(stream);
    const cudaError_t fault = machine().faults[stream->device];
    return fault ? fault : status;
  });
}

bool Point::reached() const { return !stream || stream->finished >= position; }

void Point::finish() const {
  while (!reached()) {
    const Work work = std::move(stream->pending.front());
    for (const Point& other : work.after) other.finish();
    if (work.run && !machine().faults[stream->device]) work.run();
    stream->pending.pop_front();
    ++stream->finished;
    --machine().counts.pending;
  }
}

std::shared_ptr<Stream> find_stream(cudaStream_t handle, int device) {
  if (!handle || handle == cudaStreamLegacy) return machine().default_streams[device];
  const auto found = machine().streams.find(handle);
  return found == machine().streams.end() ? nullptr : found->second;
}

Point enqueue(const std::shared_ptr<Stream>& stream, std::function<void()> run,
              std::vector<Point> after) {
  if (CUgraph_st* graph = stream->capture) {
    if (run) graph->work.push_back(std::move(run));
    graph->unjoined.insert(stream.get());
    return {};
  }
  const std::shared_ptr<Stream>& legacy = machine().default_streams[stream->device];
  if (stream->blocking) after.push_back(end_of(legacy));
  for (const auto& [handle, other] : machine().streams) {
    if (stream == legacy && other->blocking && other->device == stream->device)
      after.push_back(end_of(other));
  }
  stream->pending.push_back({std::move(run), std::move(after)});
  ++machine().counts.pending;
  return end_of(stream);
}

void enqueue_kernel(const std::shared_ptr<Stream>& stream, std::function<void()> run) {
  enqueue(stream, [device = stream->device, run = std::move(run)] {
    Gpu& gpu = machine().settings.gpus[device];
    machine().faults[device] = std::exchange(gpu.next_fault, cudaSuccess);
    if (machine().faults[device]) return;
    const Access access(device);
    try {
      run();
    } catch (const std::exception& error) {
      misuse(std::string("a kernel has failed: ") + error.what());
    }
  });
}

}  // namespace samebit::test::cuda

using namespace samebit::test::cuda;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned flags) {
  return call_on_device([&](int device) {
    if (flags > cudaStreamNonBlocking) return refusal(cudaErrorInvalidValue, "a stream's flags");
    if (out_of_memory()) return cudaErrorMemoryAllocation;
    const auto stream = std::make_shared<Stream>(Stream{device, flags == cudaStreamDefault});
    *pStream = reinterpret_cast<cudaStream_t>(stream.get());
    machine().streams[*pStream] = stream;
    ++machine().counts.live;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call([&] {
    if (!machine().streams.contains(stream)) misuse("what is destroyed is not a stream");
    // Its work still runs, and nothing could wait for it later.
    end_of(machine().streams[stream]).finish();
    machine().streams.erase(stream);
    --machine().counts.live;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamGetDevice(cudaStream_t hStream, int* device) {
  return with_stream(hStream, [&](const auto& stream) {
    if (stream->capture)
      return spoil(*stream->capture, cudaErrorStreamCaptureUnsupported,
                   "a captured stream's device");
    *device = stream->device;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return with_stream(stream, [&](const auto& found) {
    if (found->capture)
      return spoil(*found->capture, cudaErrorStreamCaptureUnsupported, "a wait for a capture");
    enqueue(found, {}).finish();
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceSynchronize() {
  return call_on_device([&](int device) {
    if (any_capture())
      return spoil(*any_capture(), cudaErrorStreamCaptureUnsupported,
                   "a wait for a device with a capture");
    for (const auto& [handle, stream] : machine().streams) {
      if (stream->device == device) end_of(stream).finish();
    }
    end_of(machine().default_streams[device]).finish();
    return cudaSuccess;
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return with_stream(stream, [&](const auto& found) {
    if (!events().contains(event)) return refusal(cudaErrorInvalidResourceHandle, "no such event");
    if (flags != cudaEventWaitDefault) return refusal(cudaErrorInvalidValue, "a wait's flags");
    if (found->capture && found->capture->id != event->capture)
      return spoil(*found->capture, cudaErrorStreamCaptureIsolation, "a wait outside a capture");
    if (event->capture) {
      CUgraph_st* const graph = any_capture();
      if (!graph || graph->id != event->capture || !machine().streams.contains(stream))
        return refusal(cudaErrorStreamCaptureUnsupported, "that stream cannot join that capture");
      found->capture = graph;
      if (found.get() == graph->origin) graph->unjoined.erase(event->captured);
      return cudaSuccess;
    }
    enqueue(found, {}, {event->point});
    return cudaSuccess;
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return call_on_device([&](int device) {
    if (out_of_memory()) return cudaErrorMemoryAllocation;
    *event = new CUevent_st{device, !(flags & cudaEventDisableTiming)};
    events().insert(*event);
    ++machine().counts.live;
    ++machine().counts.events;
    return cudaSuccess;
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return call([&] {
    if (events().erase(event) == 0) misuse("what is destroyed is not an event");
    delete event;
    --machine().counts.live;
    return cudaSuccess;
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return with_stream(stream, [&](const auto& found) {
    if (!events().contains(event) || event->device != found->device)
      return refusal(cudaErrorInvalidResourceHandle, "the event is not of its stream's device");
    event->capture = found->capture ? found->capture->id : 0;
    event->captured = found.get();
    event->point = found->capture ? Point{} : enqueue(found, {});
    event->polls = 0;
    return cudaSuccess;
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return with_event(event, [&] {
    if (++event->polls >= kPatience) event->point.finish();
    return event->point.reached() ? cudaSuccess : cudaErrorNotReady;
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return with_event(event, [&] {
    event->point.finish();
    return cudaSuccess;
  });
}

/// Each piece of work takes a microsecond.
cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  return with_event(end, [&] {
    if (!events().contains(start) || !start->timed || !end->timed || !start->point.stream ||
        !end->point.stream) {
      return refusal(cudaErrorInvalidResourceHandle, "an event has no time");
    }
    if (!start->point.reached() || !end->point.reached()) return cudaErrorNotReady;
    *ms = static_cast<float>(end->point.position - start->point.position) / 1000;
    return cudaSuccess;
  });
}
