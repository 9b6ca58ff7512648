// The back end's device and queue, below the runtime and its self-test.
#include <algorithm>
#include <bit>
#include <utility>

#include "gpu/plan.hpp"
#include "metal/backend.hpp"
#include "metal/fixture.hpp"

namespace samebit::test::metal {
namespace {

using testing::HasSubstr;

class Queue : public MetalTest {
 protected:
  static constexpr std::size_t kBytes = 16;

  std::unique_ptr<gpu::Buffer> allocate(std::size_t size = kBytes) {
    return device->allocate(size, gpu::Placement::device);
  }
  static float* floats(const std::unique_ptr<gpu::Buffer>& buffer) {
    return reinterpret_cast<float*>(buffer->mapped);
  }
  std::shared_ptr<gpu::Fence> commit() { return queue->commit(++value); }

  /// Passes float `from` of the buffer on to the next, with a kernel.
  void pass_on(const std::unique_ptr<gpu::Buffer>& buffer, std::size_t from) {
    std::byte* first = buffer->address + from * sizeof(float);
    queue->launch(gpu::plan(cast_between(first, first + sizeof(float), 1)));
  }

  std::unique_ptr<gpu::Device> device = samebit::metal::open_device(0);
  std::unique_ptr<gpu::Queue> queue = device->open_queue(nullptr);
  std::uint64_t value = 0;
};

// Their arguments take several pages.
TEST_F(Queue, ManyDependentDispatchesShareACommandBufferAndAPipeline) {
  constexpr int kCount = 600;
  const auto chain = allocate((kCount + 1) * sizeof(float));
  floats(chain)[0] = 7;
  for (int i = 0; i < kCount; ++i) pass_on(chain, i);
  const auto fence = commit();
  EXPECT_FALSE(fence->done());
  EXPECT_EQ(counted(&Counts::dispatches), 0);
  fence->wait();
  EXPECT_TRUE(fence->done());
  EXPECT_EQ(floats(chain)[kCount], 7);
  EXPECT_EQ(fence->seconds(), kCount * kCommandSeconds);
  EXPECT_EQ(counted(&Counts::dispatches), kCount);
  EXPECT_EQ(counted(&Counts::commits), 1);
  EXPECT_EQ(counted(&Counts::libraries), 1);
  EXPECT_EQ(counted(&Counts::pipelines), 1);
}

TEST_F(Queue, CopiesAndDispatchesWaitForEachOther) {
  const auto one = allocate();
  const auto other = allocate();
  floats(one)[0] = 7;
  queue->copy(*other, 0, *one, 0, 4);
  pass_on(other, 0);
  queue->copy(*one, 9, *other, 5, 3);
  queue->copy(*one, 8, *other, 4, 1);
  commit()->wait();
  EXPECT_EQ(floats(one)[2], 7);
}

TEST_F(Queue, TwoAllocatorsAlternateUnderOneCommandBuffer) {
  const auto chain = allocate(64);
  floats(chain)[0] = 7;
  std::shared_ptr<gpu::Fence> running;
  for (int i = 0; i < 10; ++i) {
    pass_on(chain, i);
    if (const auto before = std::exchange(running, commit())) before->wait();
  }
  running->wait();
  EXPECT_EQ(floats(chain)[10], 7);
  EXPECT_EQ(counted(&Counts::allocators), 2);
  EXPECT_EQ(counted(&Counts::command_buffers), 1);
}

TEST_F(Queue, SubmissionsPileUpBehindAnEventWithoutBlockingAndThenGiveBackTheirMemory) {
  MTL::SharedEvent* gate = keep(gpu()->newSharedEvent());
  const auto chain = allocate(64);
  queue->wait_for({DeviceKind::metal, gate, 1});
  for (int i = 0; i < 6; ++i) pass_on(chain, i), commit();
  floats(chain)[0] = 7;
  gate->setSignaledValue(1);
  commit()->wait();
  pass_on(chain, 6), commit()->wait();
  EXPECT_EQ(floats(chain)[7], 7);
  EXPECT_EQ(std::ranges::count(live_objects(), "MTL4CommandAllocator"), 2);
  EXPECT_EQ(gate->retainCount(), 1);
}

TEST_F(Queue, AnEmptyCommitOnlySignals) {
  commit()->wait();
  EXPECT_EQ(static_cast<MTL::SharedEvent*>(queue->event())->signaledValue(), 1);
  EXPECT_EQ(counted(&Counts::commits), 0);
}

TEST_F(Queue, WorkThatWasNeverCommittedIsDropped) {
  const auto chain = allocate();
  pass_on(chain, 0);
  queue.reset();
  EXPECT_EQ(counted(&Counts::commits), 0);
}

TEST_F(Queue, AFaultIsSeenFromItsSubmissionOnWhetherOrNotTheEventIsSignalled) {
  const auto chain = allocate();
  for (const bool signals : {true, false}) {
    queue = device->open_queue(nullptr);
    value = 0;
    mac().signals_after_fault = signals;
    pass_on(chain, 0);
    const auto sound = commit();
    sound->wait();
    mac().next_fault = "GPU Address Fault Error";
    pass_on(chain, 1);
    const auto faulted = commit();
    const auto later = commit();
    EXPECT_THAT(message_of(ErrorCode::device, [&] { later->wait(); }), HasSubstr("Address Fault"));
    EXPECT_THAT(message_of(ErrorCode::device, [&] { faulted->done(); }),
                HasSubstr("Address Fault"));
    EXPECT_TRUE(sound->done());
  }
}

TEST_F(Queue, AllocationStopsAtTheDevicesLimitsAndResumesOnceMemoryIsFreed) {
  mac().largest_buffer = 3000;
  mac().working_set = 4000;
  EXPECT_THAT(message_of(ErrorCode::out_of_memory, [&] { allocate(3001); }),
              HasSubstr("largest buffer has 3000"));
  auto held = allocate(3000);
  EXPECT_THAT(message_of(ErrorCode::out_of_memory, [&] { allocate(1001); }),
              HasSubstr("3000 are in use, and this GPU can keep 4000"));
  held.reset();
  EXPECT_EQ(std::ranges::count(live_objects(), "MTLBuffer"), 0);
  EXPECT_EQ(allocate(3000)->size, 3000);
}

TEST_F(Queue, SmallBuffersAreAlignedWhereverMetalPutsThem) {
  mac().small_buffer_offset = 16;
  const auto buffer = allocate(5);
  EXPECT_EQ(std::bit_cast<std::uintptr_t>(buffer->address) % 256, 0);
  EXPECT_EQ(buffer->size, 5);
}

TEST_F(Queue, ACallThatRunsOutOfMemoryAddsNoWorkAndLeavesTheQueueUsable) {
  const auto chain = allocate();
  floats(chain)[0] = 7;
  for (const char* selector : {"computeCommandEncoder", "newBufferWithLength:options:"}) {
    mac().failing_selector = selector;
    message_of(ErrorCode::out_of_memory, [&] { pass_on(chain, 0); });
    mac().failing_selector = "";
    commit()->wait();
    EXPECT_EQ(counted(&Counts::dispatches), 0);
  }
  pass_on(chain, 0), commit()->wait();
  EXPECT_EQ(floats(chain)[1], 7);
}

TEST_F(Queue, WhatCannotBeMadeIsNamedAndNothingLeaks) {
  for (const char* selector :
       {"newResidencySetWithDescriptor:error:", "newCompilerWithDescriptor:error:",
        "newMTL4CommandQueue", "newSharedEvent",
        "newArgumentTableWithDescriptor:error:", "newCommandBuffer", "newCommandAllocator"}) {
    mac().failing_selector = selector;
    EXPECT_THAT(message_of(ErrorCode::out_of_memory,
                           [] { samebit::metal::open_device(0)->open_queue(nullptr); }),
                HasSubstr("Metal could not make a"))
        << selector;
  }
}

}  // namespace
}  // namespace samebit::test::metal
