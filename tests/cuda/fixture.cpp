#include "cuda/fixture.hpp"

namespace samebit::test::cuda {

void CudaTest::SetUp() { reset(); }

void CudaTest::TearDown() {
  EXPECT_EQ(counts().live, 0);
  EXPECT_THAT(counts().refusals, testing::SizeIs(refusals_));
}

Runtime open_fast(const std::string& device, void* stream) {
  const Counts before = counts();
  Runtime runtime(
      {.device = device, .lane = "cublaslt", .threads = 1, .math = Math::fast, .stream = stream});
  forget_products_since(before);
  return runtime;
}

Resident::Resident(const Runtime& runtime, const Array& array, std::size_t skipped)
    : View(array),
      host(array),
      whole(runtime.allocate(skipped + array.memory.size())),
      offset(skipped) {
  runtime.write(whole, array.memory, offset);
  const auto first = static_cast<std::byte*>(array.data) - array.memory.data();
  data = static_cast<std::byte*>(whole.data()) + offset + first;
  tensor = whole.view().tensor;
}

const Array& Resident::fetch(const Runtime& runtime) const {
  runtime.read(whole, host.memory, offset);
  return host;
}

DeviceMemory own_memory(std::size_t size) {
  void* address = nullptr;
  EXPECT_CUDA(cudaMalloc(&address, size));
  return {DeviceKind::cuda, address, size, 0, std::shared_ptr<void>(address, cudaFree)};
}

std::shared_ptr<CUstream_st> own_stream(unsigned flags) {
  cudaStream_t stream = nullptr;
  EXPECT_CUDA(cudaStreamCreateWithFlags(&stream, flags));
  return {stream, cudaStreamDestroy};
}

std::shared_ptr<CUevent_st> own_event() {
  cudaEvent_t event = nullptr;
  EXPECT_CUDA(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return {event, cudaEventDestroy};
}

}  // namespace samebit::test::cuda
