// The caller's streams and events, and faults.
#include <functional>

#include "cuda/fixture.hpp"

namespace samebit::test::cuda {
namespace {

/// The caller fills `in`, a runtime copies that to `out`, and the caller reads that.
class Streams : public CudaTest {
 protected:
  void SetUp() override {
    CudaTest::SetUp();
    in_ = own_memory(kBytes);
    out_ = own_memory(kBytes);
  }

  void TearDown() override {
    in_ = out_ = {};
    CudaTest::TearDown();
  }

  void fill(cudaStream_t stream) const {
    EXPECT_CUDA(cudaMemcpyAsync(in_.handle, values_.data, kBytes, cudaMemcpyDefault, stream));
  }

  void copy(const Runtime& runtime) const {
    runtime.cast(runtime.wrap(in_, DType::f32, 4, 4).view(),
                 runtime.wrap(out_, DType::f32, 4, 4).view());
  }

  [[nodiscard]] bool arrived(cudaStream_t stream) const {
    const Array found(4, 4);
    EXPECT_CUDA(cudaMemcpyAsync(found.data, out_.handle, kBytes, cudaMemcpyDefault, stream));
    return found.holds(values_);
  }

 private:
  static constexpr std::size_t kBytes = 64;
  Array values_ = random_array(4, 4, 1);
  DeviceMemory in_;
  DeviceMemory out_;
};

TEST_F(Streams, WorkIsInOrderOnTheCallersWithoutACommit) {
  const auto stream = own_stream();
  const Runtime runtime = open_fast("cuda:0", stream.get());
  EXPECT_EQ(runtime.stream(), stream.get());
  fill(stream.get());
  copy(runtime);
  EXPECT_TRUE(arrived(stream.get()));
}

TEST_F(Streams, TheDefaultStreamIsThatOfTheRuntimesDevice) {
  fill(nullptr);
  EXPECT_CUDA(cudaSetDevice(1));
  const Runtime runtime = open_fast("cuda:0", cudaStreamLegacy);
  EXPECT_EQ(runtime.stream(), cudaStreamLegacy);
  copy(runtime);
  EXPECT_CUDA(cudaSetDevice(0));
  EXPECT_TRUE(arrived(nullptr));
}

TEST_F(Streams, EventsOrderWorkInBothDirections) {
  const Runtime runtime = open_fast();
  const auto producer = own_stream();
  const auto consumer = own_stream();
  const auto filled = own_event();
  fill(producer.get());
  EXPECT_CUDA(cudaEventRecord(filled.get(), producer.get()));
  runtime.wait_for({DeviceKind::cuda, filled.get()});
  copy(runtime);
  const Event copied = runtime.commit();
  EXPECT_LT(runtime.completed_value(), copied.value);
  EXPECT_FALSE(arrived(consumer.get()));
  EXPECT_FALSE(arrived(nullptr));  // The runtime's stream keeps clear of the default one.

  EXPECT_CUDA(cudaStreamWaitEvent(consumer.get(), static_cast<cudaEvent_t>(copied.handle)));
  EXPECT_TRUE(arrived(consumer.get()));
  runtime.synchronize();
  EXPECT_EQ(runtime.completed_value(), copied.value);
  EXPECT_GT(runtime.counters().device_seconds, 0);
}

TEST_F(Streams, OneThatCannotServeIsRefused) {
  EXPECT_CUDA(cudaSetDevice(1));
  const auto stream = own_stream();
  EXPECT_REFUSED(open_fast("cuda:0", stream.get()),
                 "the stream is on cuda:1, but the runtime is on cuda:0");
  EXPECT_REFUSED(open_fast("cuda:0", cudaStreamPerThread), "cudaStreamPerThread");

  int other = 0;
  refusals_ = 2;
  EXPECT_REFUSED(open_fast("cuda:0", &other), "not a cudaStream_t");
  const Runtime runtime = open_fast();
  EXPECT_REFUSED(runtime.wait_for({DeviceKind::cuda, &other}), "not a cudaEvent_t");
  EXPECT_NO_THROW(runtime.synchronize());
  EXPECT_CUDA(cudaPeekAtLastError());
}

TEST_F(Streams, ACallMakesNoEventAndAsksAboutNoPointerTwice) {
  const Runtime runtime = open_fast();
  const Array host = random_array(4, 4, 2);
  const Tensor tensor = runtime.allocate(DType::f32, 4, 4);
  const auto calls = [&] {
    copy(runtime);
    runtime.commit();
    runtime.cast(host, tensor.view());
    runtime.synchronize();
  };
  calls();
  const Counts before = counts();
  EXPECT_GT(before.pointer_queries, 0);
  for (int i = 0; i < 5; ++i) calls();
  EXPECT_EQ(counts().events, before.events);
  EXPECT_EQ(counts().pointer_queries, before.pointer_queries);
}

using Faults = CudaTest;

TEST_F(Faults, AreReportedByTheNextCallAndByAllAfterIt) {
  const Array a = random_array(4, 4, 1);
  const Array out(4, 4);
  using Call = std::function<void(const Runtime&, const Resident&)>;
  const Call calls[] = {
      [](auto& runtime, auto&) { runtime.synchronize(); },
      [](auto& runtime, auto&) { runtime.commit(); },
      [](auto& runtime, auto&) { (void)runtime.completed_value(); },
      [](auto& runtime, auto&) { (void)runtime.allocate(16); },
      [&](auto& runtime, auto& tensor) { runtime.read(tensor.whole, out.memory); },
      [&](auto& runtime, auto& tensor) { runtime.write(tensor.whole, a.memory); },
      [&](auto& runtime, auto& tensor) { runtime.matmul(a, a, tensor); },
      [&](auto& runtime, auto& tensor) { runtime.cast(tensor, out); }};
  for (const Call& first : calls) {
    SCOPED_TRACE(&first - calls);
    reset();
    const Runtime runtime = open_fast();
    const Resident tensor(runtime, a);
    settings().gpus[0].next_fault = cudaErrorIllegalAddress;
    runtime.cast(a, tensor);
    runtime.commit();
    // The caller meets it first, and clears its last error.
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    cudaGetLastError();
    EXPECT_REFUSED(first(runtime, tensor), "cudaErrorIllegalAddress", ErrorCode::device);
    for (const Call& later : calls)
      EXPECT_REFUSED(later(runtime, tensor), "cuda:0 has faulted", ErrorCode::device);
  }
  EXPECT_TRUE(out.memory.unwritten());
}

TEST_F(Faults, LeaveTheHostsOutputAndOtherDevicesAlone) {
  const Runtime faulty = open_fast("cuda:0");
  const Array a = random_array(4, 4, 1);
  const Array out(4, 4);
  settings().gpus[0].next_fault = cudaErrorIllegalAddress;
  EXPECT_REFUSED(faulty.matmul(a, a, out), "cudaErrorIllegalAddress", ErrorCode::device);
  EXPECT_TRUE(out.memory.unwritten());
  open_fast("cuda:1").cast(a, out);
  EXPECT_TRUE(out.holds(a));
}

TEST_F(Faults, ALaunchThatFailsIsOneOnlyIfItsCallHasBegun) {
  const Runtime runtime = open_fast();
  const Array a = random_array(4, 4, 1);
  const Resident first(runtime, Array(4, 4));
  const Resident second(runtime, Array(4, 4));
  const Epilogue ours = {.activation = Activation::silu};
  settings().launches_left = 0;
  EXPECT_REFUSED(runtime.matmul(a, a, first, ours), "cudaLaunchKernel", ErrorCode::out_of_memory);
  EXPECT_TRUE(first.fetch(runtime).memory.unwritten());
  EXPECT_REFUSED(runtime.matmul({{a, a, first}, {a, a, second, ours}}), "in the middle of a call",
                 ErrorCode::device);
  EXPECT_REFUSED(runtime.synchronize(), "in the middle of a call", ErrorCode::device);
}

}  // namespace
}  // namespace samebit::test::cuda
