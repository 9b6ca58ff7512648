// Tensors, the timeline and counters, on each device that the program has.
#include <thread>

#include "c/fixture.hpp"

namespace samebit::c_test {
namespace {

using Owned = std::unique_ptr<samebit_tensor, decltype(&samebit_tensor_free)>;

class CDevice : public testing::TestWithParam<std::string> {
 protected:
  static constexpr std::int64_t m = 32, n = 48, k = 64;

  void SetUp() override {
    samebit_runtime_options options = made(samebit_runtime_options_init);
    options.device = GetParam().c_str();
    ASSERT_OK(samebit_runtime_open(&options, &runtime));
    Runtime().matmul(a.cpp, b.cpp, expected.cpp);
  }

  ~CDevice() override { samebit_runtime_free(runtime); }

  Owned holding(const Floats& floats) {
    samebit_tensor* tensor = nullptr;
    EXPECT_EQ(samebit_tensor_allocate(runtime, 0, floats.c.rows, floats.c.cols, &tensor), 0);
    EXPECT_EQ(
        samebit_tensor_write(runtime, tensor, floats.values.data(), 4 * floats.values.size(), 0),
        0);
    return {tensor, samebit_tensor_free};
  }

  std::vector<float> values_of(const samebit_tensor* tensor) {
    std::vector<float> values(samebit_tensor_nbytes(tensor) / 4);
    EXPECT_EQ(samebit_tensor_read(runtime, tensor, values.data(), 4 * values.size(), 0), 0);
    return values;
  }

  samebit_runtime* runtime = nullptr;
  Floats a{m, k, 1}, b{k, n, 2}, d{m, n, 3}, expected{m, n};
};

TEST_P(CDevice, ATensorDescribesItselfAndCopiesAtAnOffset) {
  samebit_tensor* tensor = nullptr;
  ASSERT_OK(samebit_tensor_allocate(runtime, SAMEBIT_DTYPE_BF16, 2, 3, &tensor));
  const Owned owned(tensor, samebit_tensor_free);
  const samebit_view view = samebit_tensor_view(tensor);
  EXPECT_EQ(std::tuple(view.dtype, view.rows, view.cols, view.row_stride, view.tensor),
            std::tuple(SAMEBIT_DTYPE_BF16, 2, 3, 3, tensor));
  EXPECT_EQ(samebit_tensor_nbytes(tensor), 12);
  EXPECT_EQ(samebit_tensor_device(tensor), GetParam());
  EXPECT_FALSE(samebit_tensor_external(tensor));

  char text[6] = {};
  ASSERT_OK(samebit_tensor_write(runtime, tensor, "abcdefghijkl", 12, 0));
  ASSERT_OK(samebit_tensor_write(runtime, tensor, "XY", 2, 7));
  ASSERT_OK(samebit_tensor_read(runtime, tensor, text, 5, 6));
  EXPECT_STREQ(text, "gXYjk");
  EXPECT_EQ(samebit_tensor_read(runtime, tensor, text, 5, 8), SAMEBIT_ERROR_INVALID_ARGUMENT);
  EXPECT_TRUE(refused(samebit_tensor_write(runtime, tensor, nullptr, 1, 0), "bytes is null"));
  EXPECT_TRUE(refused(samebit_tensor_read(runtime, nullptr, text, 1, 0), "tensor is null"));
  EXPECT_TRUE(refused(samebit_tensor_allocate(runtime, 79, 1, 1, &tensor), "79"));
  EXPECT_STREQ(samebit_tensor_device(nullptr), "");
  EXPECT_EQ(samebit_tensor_view(nullptr).data, nullptr);
}

TEST_P(CDevice, AWrappedOutputGetsTheSameBitsAndIsReleasedOnce) {
  const Owned buffer = holding(Floats(m + 1, n));
  samebit_device_memory memory = made(samebit_device_memory_init);
  ASSERT_OK(samebit_tensor_memory(buffer.get(), &memory));
  EXPECT_EQ(memory.kind, samebit_runtime_kind(runtime));
  memory.offset += 4 * n;
  int releases = 0;
  samebit_tensor* tensor = nullptr;
  const auto wrap = [&](std::int64_t rows) {
    const auto count = [](void* owner) { ++*static_cast<int*>(owner); };
    return samebit_tensor_wrap(runtime, &memory, 0, rows, n, count, &releases, &tensor);
  };
  EXPECT_TRUE(refused(wrap(m + 100), "out of bounds"));
  ASSERT_OK(wrap(m));
  EXPECT_TRUE(samebit_tensor_external(tensor));

  const samebit_view view = samebit_tensor_view(tensor);
  ASSERT_OK(samebit_matmul(runtime, &a.c, &b.c, &view, nullptr, nullptr));
  EXPECT_EQ(values_of(tensor), expected.values);
  EXPECT_EQ(releases, 0);
  samebit_tensor_free(tensor);
  ASSERT_OK(samebit_synchronize(runtime));
  EXPECT_EQ(releases, 1);
}

TEST_P(CDevice, PointerArraysAndScratchMayBeInTensors) {
  const Owned x = holding(a), y = holding(d), list = holding(Floats(1, 2));
  const void* address = samebit_tensor_data(x.get());
  ASSERT_OK(samebit_tensor_write(runtime, list.get(), &address, sizeof address, 0));
  samebit_view pointed = samebit_matrix(nullptr, SAMEBIT_DTYPE_F32, m, k);
  pointed.pointers = static_cast<const void* const*>(samebit_tensor_data(list.get()));
  pointed.tensor = list.get();
  samebit_view out = samebit_tensor_view(y.get());

  std::size_t size = 0;
  samebit_tensor* scratch = nullptr;
  ASSERT_OK(samebit_matmul_scratch_size(runtime, &pointed, &b.c, &out, nullptr, nullptr, &size));
  ASSERT_OK(samebit_tensor_allocate_bytes(runtime, size + 1, &scratch));
  const Owned owned(scratch, samebit_tensor_free);
  EXPECT_EQ(samebit_tensor_nbytes(scratch), size / 4 * 4 + 4);
  samebit_call_options options = made(samebit_call_options_init);
  const auto run = [&] { return samebit_matmul(runtime, &pointed, &b.c, &out, nullptr, &options); };
  options.scratch_tensor = scratch;
  ASSERT_OK(run());
  EXPECT_EQ(values_of(y.get()), expected.values);

  const Owned small = holding(Floats(1, 2));
  options.scratch_tensor = small.get();
  EXPECT_EQ(refused(run(), "scratch"), size > 8);
  options.scratch_tensor = nullptr;
  ++out.row_stride;
  EXPECT_TRUE(refused(run(), "tensor"));
}

TEST_P(CDevice, TheTimelineAndTheCountersAdvance) {
  samebit_weights* weights = nullptr;
  const samebit_view rows = samebit_transposed(b.c);
  ASSERT_OK(samebit_pack(runtime, &rows, SAMEBIT_FORMAT_NONE, nullptr, &weights));
  EXPECT_EQ(samebit_weights_device(weights), GetParam());
  const Owned y = holding(d);
  const samebit_view out = samebit_tensor_view(y.get());
  ASSERT_OK(samebit_linear(runtime, &a.c, weights, &out, nullptr, nullptr));
  samebit_weights_free(weights);

  samebit_event before = made(samebit_event_init), after = before, unset = {};
  ASSERT_OK(samebit_last_signaled(runtime, &before));
  EXPECT_TRUE(refused(samebit_commit(runtime, &unset), "event was not initialized"));
  ASSERT_OK(samebit_commit(runtime, nullptr));
  ASSERT_OK(samebit_commit(runtime, &after));
  EXPECT_EQ(std::tuple(after.kind, after.handle, after.value),
            std::tuple(samebit_runtime_kind(runtime), before.handle, before.value + 2));

  // A second runtime on the same stream follows the first.
  samebit_runtime_options options = made(samebit_runtime_options_init);
  options.device = samebit_runtime_device(runtime);
  options.stream = samebit_runtime_stream(runtime);
  samebit_runtime* second = nullptr;
  ASSERT_OK(samebit_runtime_open(&options, &second));
  EXPECT_EQ(samebit_runtime_stream(second), options.stream);
  EXPECT_EQ(samebit_wait_for(second, &after), SAMEBIT_OK);
  EXPECT_EQ(samebit_synchronize(second), SAMEBIT_OK);
  samebit_runtime_free(second);

  std::uint64_t completed = 0;
  ASSERT_OK(samebit_completed_value(runtime, &completed));
  EXPECT_EQ(completed, after.value);
  EXPECT_EQ(values_of(y.get()), expected.values);

  const bool gpu = after.kind != SAMEBIT_DEVICE_CPU;
  samebit_counters counters = made(samebit_counters_init);
  ASSERT_OK(samebit_runtime_counters(runtime, &counters));
  EXPECT_EQ(counters.calls, 1);
  EXPECT_EQ(options.stream != nullptr, gpu);
  if (gpu) {
    EXPECT_GT(counters.bytes_to_device, counters.bytes_from_device);
    EXPECT_EQ(counters.bytes_from_device, 4 * m * n);
  }
  EXPECT_TRUE(samebit_wants(runtime, 4096, 4096, 4096));
  EXPECT_EQ(samebit_wants(runtime, 1, 1, 1), !gpu);
}

std::vector<std::string> device_names() {
  std::vector<std::string> names;
  for (const DeviceInfo& device : devices()) names.push_back(device.name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(Each, CDevice, testing::ValuesIn(device_names()));

TEST_F(C, TheCpuWaitsForTheCallersCounter) {
  std::uint64_t counter = 2;
  const samebit_event event = {made(samebit_event_init).header, SAMEBIT_DEVICE_CPU, &counter, 3};
  std::thread other([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    __atomic_store_n(&counter, 3, __ATOMIC_RELEASE);
  });
  EXPECT_EQ(samebit_wait_for(runtime, &event), SAMEBIT_OK);
  EXPECT_EQ(__atomic_load_n(&counter, __ATOMIC_ACQUIRE), 3);
  other.join();
  EXPECT_TRUE(refused(samebit_wait_for(runtime, nullptr), "event is null"));
  EXPECT_FALSE(samebit_wants(nullptr, 1, 1, 1));
}

}  // namespace
}  // namespace samebit::c_test
