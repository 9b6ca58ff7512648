#pragma once

#include <gmock/gmock.h>

#include <memory>

#include "core/support/lanes.hpp"
#include "core/support/refusals.hpp"
#include "cuda/doubles.hpp"

namespace samebit::test::cuda {

/// It starts from a fresh machine, and ends by checking that nothing is left on it.
class CudaTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// The doubles' refusals that the test has provoked. Any other fails it.
  std::size_t refusals_ = 0;
};

/// Lane cublaslt. Its self-test is short, so it serves wherever the lane does not matter. That
/// test's product is left out of the counts.
Runtime open_fast(const std::string& device = "cuda:0", void* stream = nullptr);

/// A copy of all of an array's memory in a tensor, `skipped` bytes in, with the array's layout.
struct Resident : View {
  Resident(const Runtime& runtime, const Array& array, std::size_t skipped = 0);

  /// Copies the memory back into the array, and returns that.
  [[nodiscard]] const Array& fetch(const Runtime& runtime) const;

  Array host;
  Tensor whole;
  std::size_t offset;
};

// What another user of CUDA would own, on the current device.
DeviceMemory own_memory(std::size_t size);
std::shared_ptr<CUstream_st> own_stream(unsigned flags = cudaStreamNonBlocking);
std::shared_ptr<CUevent_st> own_event();

}  // namespace samebit::test::cuda

#define EXPECT_CUDA(call) EXPECT_EQ(call, cudaSuccess)
