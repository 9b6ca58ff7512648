// A layer's calls in a CUDA graph, and on the legacy stream, with NVIDIA's runtime or the doubles.
#include <cuda_runtime_api.h>

#include "device/fixture.hpp"

namespace samebit::test {
namespace {

SAMEBIT_DEVICE_SUITE(CudaStreams, first_target());

/// It has rounding, scratch, a row list and attention.
struct Block {
  explicit Block(const Runtime& on)
      : runtime(on),
        weights(on.pack(random_stored(Format::q4_0, 64, 64, 1))),
        x(on.allocate(DType::f32, 3, 64)),
        h(on.allocate(DType::f32, 3, 64)),
        y(on.allocate(DType::f32, 3, 64)) {}

  void run() const {
    const std::array<Index, 3> rows = {2, 0, 1};
    runtime.rms_norm(x.view(), y.view());
    runtime.linear(y.view(), {{weights, h.view(), {}, rows}});
    runtime.attention(x.view(), h.view(), h.view(), y.view(), {.causal = true});
  }

  const Runtime& runtime;
  Weights weights;
  Tensor x, h, y;
};

Array on_portable(const Array& input) {
  const Block block(portable());
  portable().write(block.x, input.memory);
  block.run();
  return download(portable(), block.y);
}

TEST_P(CudaStreams, AGraphIsReplayedOnNewInputs) {
  const std::unique_ptr<Neighbour> neighbour = backend().neighbour();
  auto* const stream = static_cast<cudaStream_t>(neighbour->stream());
  RuntimeOptions on_stream = options();
  on_stream.stream = stream;
  const Runtime gpu(on_stream);
  const Block block(gpu);

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  EXPECT_NO_THROW(block.run());
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiate(&replay, graph), cudaSuccess);
  EXPECT_EQ(cudaGraphDestroy(graph), cudaSuccess);
  for (int seed = 0; seed < 2; ++seed) {
    const Array input = random_array(3, 64, seed);
    gpu.write(block.x, input.memory);
    EXPECT_EQ(cudaGraphLaunch(replay, stream), cudaSuccess);
    EXPECT_TRUE(download(gpu, block.y).holds(on_portable(input)));
  }
  EXPECT_EQ(cudaGraphExecDestroy(replay), cudaSuccess);
}

TEST_P(CudaStreams, TheLegacyStreamOrdersOurWorkWithPlainCopies) {
  RuntimeOptions on_stream = options();
  on_stream.stream = cudaStreamLegacy;
  const Runtime gpu(on_stream);
  const Block block(gpu);
  const Array input = random_array(3, 64, 5);
  const Array found(3, 64);
  ASSERT_EQ(cudaMemcpy(block.x.data(), input.data, block.x.nbytes(), cudaMemcpyDefault),
            cudaSuccess);
  block.run();
  ASSERT_EQ(cudaMemcpy(found.data, block.y.data(), block.y.nbytes(), cudaMemcpyDefault),
            cudaSuccess);
  EXPECT_TRUE(found.holds(on_portable(input)));
}

}  // namespace
}  // namespace samebit::test
