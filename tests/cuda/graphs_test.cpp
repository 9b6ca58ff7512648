// What a capture asks of the host code. tests/device/cuda_graphs_test.cpp replays whole layers.
#include "api/state.hpp"
#include "cuda/fixture.hpp"

namespace samebit::test::cuda {
namespace {

class Graphs : public CudaTest {
 protected:
  void SetUp() override {
    CudaTest::SetUp();
    stream_ = own_stream();
  }

  void TearDown() override {
    stream_.reset();
    CudaTest::TearDown();
  }

  void begin() const {
    EXPECT_CUDA(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeGlobal));
  }

  [[nodiscard]] std::shared_ptr<CUgraphExec_st> end() const {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t replay = nullptr;
    EXPECT_CUDA(cudaStreamEndCapture(stream_.get(), &graph));
    if (!graph) throw std::runtime_error("the capture has failed");
    EXPECT_CUDA(cudaGraphInstantiate(&replay, graph));
    EXPECT_CUDA(cudaGraphDestroy(graph));
    return {replay, cudaGraphExecDestroy};
  }

  void replay(const std::shared_ptr<CUgraphExec_st>& graph) const {
    EXPECT_CUDA(cudaGraphLaunch(graph.get(), stream_.get()));
    EXPECT_CUDA(cudaStreamSynchronize(stream_.get()));
  }

  std::shared_ptr<CUstream_st> stream_;
  const Array values_ = random_array(4, 4, 1);
};

TEST_F(Graphs, WhatCannotBeReplayedIsRefusedAndSpoilsNothing) {
  const Runtime runtime = open_fast("cuda:0", stream_.get());
  const Resident from(runtime, values_);
  const Resident to(runtime, Array(4, 4));
  const Array host(4, 4);
  constexpr ErrorCode kCode = ErrorCode::unsupported;
  begin();
  EXPECT_REFUSED(runtime.cast(values_, to), "so from must be on cuda:0", kCode);
  EXPECT_REFUSED(runtime.cast(from, host), "so to must be on cuda:0", kCode);
  EXPECT_REFUSED(runtime.write(to.whole, values_.memory), "a write from the host", kCode);
  EXPECT_REFUSED(runtime.read(from.whole, host.memory), "a read by the host", kCode);
  EXPECT_REFUSED(runtime.synchronize(), "a wait for its work", kCode);
  EXPECT_NO_THROW(open_fast().cast(row_of({1}), Array(1, 1)));
  runtime.cast(from, to);
  runtime.commit();
  const auto graph = end();
  EXPECT_TRUE(to.fetch(runtime).memory.unwritten());
  replay(graph);
  EXPECT_TRUE(to.fetch(runtime).holds(values_));
}

TEST_F(Graphs, OneKeepsItsMemoryUntilItIsDestroyed) {
  const Runtime reader = open_fast();
  const Resident to(reader, Array(4, 4));
  reader.synchronize();
  std::weak_ptr<const void> memory;
  begin();
  {
    const Runtime runtime = open_fast("cuda:0", stream_.get());
    const Resident from(reader, values_);
    reader.synchronize();
    memory = detail::Access::storage(from.whole)->weak_from_this();
    runtime.cast(from, to);
  }
  auto graph = end();
  reader.synchronize();
  EXPECT_FALSE(memory.expired());
  replay(graph);
  EXPECT_TRUE(to.fetch(reader).holds(values_));
  graph.reset();
  reader.synchronize();
  EXPECT_TRUE(memory.expired());
}

TEST_F(Graphs, MemoryThatEarlierWorkHeldIsNotFreedDuringACapture) {
  const Runtime runtime = open_fast("cuda:0", stream_.get());
  const Runtime other = open_fast();
  const Resident from(runtime, values_);
  const Resident to(runtime, Array(4, 4));
  for (const Runtime* user : {&runtime, &other}) {
    std::weak_ptr<const void> memory;
    {
      const Resident dropped(*user, Array(4, 4));
      std::ignore = dropped.whole.memory();
      memory = detail::Access::storage(dropped.whole)->weak_from_this();
      user->cast(from, dropped);
      user->commit();
    }
    EXPECT_CUDA(cudaDeviceSynchronize());
    ASSERT_FALSE(memory.expired());
    begin();
    other.synchronize();
    runtime.cast(from, to);
    EXPECT_FALSE(memory.expired());
    replay(end());
    other.synchronize();
    EXPECT_TRUE(memory.expired());
  }
}

TEST_F(Graphs, ARuntimeThatEndsDuringACaptureGivesNoOneTheMemoryOfItsEarlierWork) {
  const Runtime other = open_fast();
  const Resident from(other, values_);
  other.synchronize();
  const std::byte* in_use = nullptr;
  {
    const Runtime runtime = open_fast("cuda:0", stream_.get());
    const Resident to(runtime, Array(4, 4));
    in_use = detail::Access::storage(to.whole)->data;
    runtime.cast(from, to);
    begin();
  }
  const Resident fresh(other, Array(4, 4));
  EXPECT_NE(detail::Access::storage(fresh.whole)->data, in_use);
  std::ignore = end();
  // The cast has not run yet, so this finds any memory that was freed without a wait for it.
  other.synchronize();
  EXPECT_CUDA(cudaStreamSynchronize(stream_.get()));
}

TEST_F(Graphs, AnotherRuntimeJoinsThroughEvents) {
  const Runtime origin = open_fast("cuda:0", stream_.get());
  const Runtime other = open_fast();
  const Resident from(other, values_);
  const Resident to(other, Array(4, 4));
  begin();
  other.wait_for(origin.commit());
  other.cast(from, to);
  origin.wait_for(other.commit());
  const auto graph = end();
  EXPECT_TRUE(to.fetch(other).memory.unwritten());
  replay(graph);
  EXPECT_TRUE(to.fetch(other).holds(values_));
}

TEST_F(Graphs, AWaitForWorkOutsideIsAnErrorButNoFault) {
  const Runtime runtime = open_fast("cuda:0", stream_.get());
  const Runtime other = open_fast();
  const Event outside = other.commit();
  refusals_ = 1;
  begin();
  EXPECT_REFUSED(runtime.wait_for(outside), "the edge of a capture", ErrorCode::unsupported);
  EXPECT_REFUSED(runtime.commit(), "has spoilt", ErrorCode::unsupported);
  cudaGraph_t graph = nullptr;
  EXPECT_EQ(cudaStreamEndCapture(stream_.get(), &graph), cudaErrorStreamCaptureInvalidated);
  EXPECT_NO_THROW(runtime.cast(values_, Array(4, 4)));
}

}  // namespace
}  // namespace samebit::test::cuda
