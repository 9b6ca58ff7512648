// Capturing a stream's work in a graph, and replaying it.
#include <utility>

#include "cuda/doubles/machine.hpp"

// Each handle shares what it stands for.
struct CUuserObject_st {
  std::shared_ptr<void> object;
};
struct CUgraphExec_st {
  CUgraph_st graph;
};

namespace samebit::test::cuda {

cudaError_t spoil(CUgraph_st& graph, cudaError_t status, const std::string& why) {
  graph.spoilt = true;
  return refusal(status, why);
}

CUgraph_st* any_capture() {
  for (const auto& [handle, stream] : machine().streams) {
    if (stream->capture) return stream->capture;
  }
  return nullptr;
}

}  // namespace samebit::test::cuda

using namespace samebit::test::cuda;

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return with_stream(stream, [&](const auto& found) {
    if (!machine().streams.contains(stream) || found->capture)
      return refusal(cudaErrorStreamCaptureUnsupported, "that stream cannot be captured");
    static unsigned long long captures = 0;
    found->capture = new CUgraph_st{.id = ++captures, .origin = found.get()};
    ++machine().counts.live;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* pGraph) {
  return with_stream(stream, [&](const auto& found) {
    CUgraph_st* const graph = found->capture;
    if (!graph || graph->origin != found.get()) misuse("no capture began on that stream");
    for (const auto& [handle, other] : machine().streams) {
      if (other->capture == graph) other->capture = nullptr;
    }
    graph->unjoined.erase(found.get());
    *pGraph = graph;
    if (!graph->spoilt && graph->unjoined.empty()) return cudaSuccess;
    const bool spoilt = graph->spoilt;
    cudaGraphDestroy(std::exchange(*pGraph, nullptr));
    return spoilt ? cudaErrorStreamCaptureInvalidated : cudaErrorStreamCaptureUnjoined;
  });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream,
                                     cudaStreamCaptureStatus* captureStatus_out,
                                     unsigned long long* id_out, cudaGraph_t* graph_out,
                                     const cudaGraphNode_t** /*dependencies_out*/,
                                     const cudaGraphEdgeData** /*edgeData_out*/,
                                     std::size_t* /*numDependencies_out*/) {
  return with_stream(stream, [&](const auto& found) {
    CUgraph_st* const graph = found->capture;
    *captureStatus_out = !graph          ? cudaStreamCaptureStatusNone
                         : graph->spoilt ? cudaStreamCaptureStatusInvalidated
                                         : cudaStreamCaptureStatusActive;
    if (graph && id_out) *id_out = graph->id;
    if (graph && graph_out) *graph_out = graph;
    return cudaSuccess;
  });
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t* object_out, void* ptr, cudaHostFn_t destroy,
                                 unsigned initialRefcount, unsigned flags) {
  return call([&] {
    if (flags != cudaUserObjectNoDestructorSync || initialRefcount != 1)
      return refusal(cudaErrorInvalidValue, "a user object's flags or count");
    if (out_of_memory()) return cudaErrorMemoryAllocation;
    *object_out = new CUuserObject_st{{ptr, destroy}};
    return cudaSuccess;
  });
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t object, unsigned /*count*/) {
  delete object;
  return cudaSuccess;
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count,
                                      unsigned flags) {
  return call([&] {
    graph->objects.push_back(object->object);
    return flags == cudaGraphUserObjectMove ? cudaUserObjectRelease(object, count) : cudaSuccess;
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* pGraphExec, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  return call([&] {
    *pGraphExec = new CUgraphExec_st{*graph};
    ++machine().counts.live;
    return cudaSuccess;
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  return with_stream(stream, [&](const auto& found) {
    enqueue(found, [graph = graphExec->graph] {
      for (const auto& run : graph.work) run();
    });
    return cudaSuccess;
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return call([&] {
    delete graph;
    --machine().counts.live;
    return cudaSuccess;
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  return call([&] {
    delete graphExec;
    --machine().counts.live;
    return cudaSuccess;
  });
}
