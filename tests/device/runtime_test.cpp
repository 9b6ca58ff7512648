// Opening a device, what a runtime says of itself, its scratch, and what it refuses.
#include <algorithm>
#include <atomic>

#include "device/fixture.hpp"

namespace samebit::test {
namespace {

SAMEBIT_DEVICE_SUITE(Runtimes, first_target());
SAMEBIT_DEVICE_SUITE(Scratch, exact_targets());

TEST_P(Runtimes, EachLaneIsListedWithWhatItPromises) {
  const std::vector<LaneInfo> listed = lanes();
  for (const Target& target : backend().targets) {
    const std::string_view wanted = target.lane.empty() ? runtime().lane() : target.lane;
    const auto lane = std::ranges::find(listed, wanted, &LaneInfo::name);
    ASSERT_NE(lane, listed.end()) << wanted;
    EXPECT_TRUE(target.device.starts_with(lane->device));
    EXPECT_EQ(lane->reason.empty(), lane->available && lane->exact) << wanted;
    if (target.promise == Promise::exact_if_it_says && !emulated()) continue;
    EXPECT_TRUE(lane->available) << lane->reason;
    EXPECT_EQ(lane->exact, target.promise != Promise::fast) << lane->reason;
  }
}

TEST_P(Runtimes, AutoIsTheGpuIfThereIsOne) {
  EXPECT_EQ(runtime().device(), GetParam().device);
  EXPECT_EQ(runtime().kind(), backend().kind);
  EXPECT_EQ(Runtime::open("auto").device(), runtime().device());
  EXPECT_EQ(Runtime({.device = "auto", .lane = "portable"}).device(), "cpu");
  EXPECT_EQ(Runtime({.device = "auto", .lane = std::string(runtime().lane())}).device(),
            runtime().device());
}

TEST_P(Runtimes, ADeviceOrLaneThatIsMissingIsAnError) {
  const bool metal = runtime().kind() == DeviceKind::metal;
  EXPECT_REFUSED(Runtime::open(metal ? "cuda" : "metal"), metal ? "cuda" : "metal",
                 ErrorCode::unavailable);
  EXPECT_REFUSED(Runtime::open(metal ? "metal:99" : "cuda:99"), ":99", ErrorCode::unavailable);
  if (!on_gpu()) return;
  EXPECT_REFUSED(Runtime({.device = GetParam().device, .lane = "portable"}), "portable");
}

TEST_P(Runtimes, AGpuWantsOnlyWhatIsWorthTheTrip) {
  EXPECT_TRUE(runtime().wants(512, 4096, 4096));
  EXPECT_TRUE(runtime().wants(Index{1} << 40, Index{1} << 40, Index{1} << 40));
  EXPECT_EQ(runtime().wants(1, 4096, 4096), !on_gpu());
  EXPECT_EQ(runtime().wants(64, 64, 64), !on_gpu());
}

TEST_P(Runtimes, CountTheirOwnCallsBytesAndTime) {
  EXPECT_EQ(runtime().counters().calls, 0);
  EXPECT_EQ(runtime().counters().bytes_to_device, 0);
  const Array a = random_array(4, 64, 1);
  const Tensor input = upload(runtime(), a);
  const Tensor d = runtime().allocate(DType::f32, 4, 4);
  runtime().matmul(input.view(), input.view().t(), d.view());
  EXPECT_REFUSED(runtime().matmul(input.view(), input.view(), d.view()), "64");
  EXPECT_TRUE(download(runtime(), d).holds(portable_matmul(a, a.t())));
  const Counters resident = runtime().counters();
  EXPECT_EQ(resident.calls, 1);
  EXPECT_EQ(resident.bytes_to_device, 1024);
  EXPECT_EQ(resident.bytes_from_device, 64);
  EXPECT_EQ(resident.device_seconds > 0, on_gpu());

  runtime().cast(a, Array(4, 64, DType::f16));
  const Counters staged = runtime().counters();
  EXPECT_EQ(staged.calls, 2);
  EXPECT_EQ(staged.bytes_to_device - resident.bytes_to_device, on_gpu() ? 1024 : 0);
  EXPECT_EQ(staged.bytes_from_device - resident.bytes_from_device, on_gpu() ? 512 : 0);

  runtime().matmul(corner(a, 4, 4), corner(a, 4, 16), Array(4, 16));
  EXPECT_EQ(runtime().counters().calls, 3);
}

TEST_P(Runtimes, RefuseWhatLeavesItsTensorAndWriteNothing) {
  const Array before = random_array(4, 4, 1);
  const Tensor d = upload(runtime(), before);
  const Tensor a = upload(runtime(), before);
  const Weights weights = runtime().pack(before);
  const auto escapes = [](const View& whole) {
    View upwards = whole;
    upwards.row_stride = -4;
    View wide = corner(whole, 4, 4);
    wide.col_stride = 2;
    return std::array{slice(whole, {0, 4, 1, 4}), upwards, wide};
  };
  for (const View& bad : escapes(a.view())) {
    EXPECT_REFUSED(runtime().matmul(bad, a.view(), d.view()), "tensor");
    EXPECT_REFUSED(runtime().matmul(a.view(), bad, d.view()), "tensor");
    EXPECT_REFUSED(runtime().matmul(a.view(), a.view(), d.view(), {.gate = bad}), "tensor");
    EXPECT_REFUSED(runtime().linear(bad, weights, d.view()), "tensor");
    EXPECT_REFUSED(runtime().cast(bad, d.view()), "tensor");
    EXPECT_REFUSED(runtime().pack(bad), "tensor");
  }
  const Array host(4, 4);
  for (const View& bad : escapes(d.view())) {
    EXPECT_REFUSED(runtime().matmul({{a.view(), a.view(), host}, {a.view(), a.view(), bad}}),
                   "tensor");
    EXPECT_REFUSED(runtime().linear(a.view(), weights, bad), "tensor");
    EXPECT_REFUSED(runtime().dequantize(weights, bad), "tensor");
  }
  EXPECT_REFUSED(runtime().matmul(a.view(), a.view(), d.view().batched({2, 16})), "tensor");
  EXPECT_REFUSED(runtime().matmul(d.view(), a.view(), d.view()), "");
  EXPECT_REFUSED(runtime().write(d, host.memory, 1), "64");
  EXPECT_REFUSED(runtime().write(d, host.memory.first(8), ~std::size_t{3}), "64");
  EXPECT_REFUSED(runtime().read(d, host.memory, 1), "64");
  EXPECT_REFUSED(runtime().write(Tensor(), host.memory), "tensor");
  EXPECT_TRUE(host.memory.unwritten());
  EXPECT_TRUE(download(runtime(), d).holds(before));
  EXPECT_EQ(runtime().counters().calls, 0);
}

TEST_P(Runtimes, RefuseAnotherDevicesTensorsWeightsAndEvents) {
  std::atomic<std::uint64_t> value = 0;
  const Event foreign = {on_gpu() ? DeviceKind::cpu : DeviceKind::metal, &value, 0};
  EXPECT_REFUSED(runtime().wait_for(foreign), "event");
  if (!on_gpu()) return;

  const Array a = random_array(4, 4, 1);
  const Tensor ours = upload(runtime(), a);
  const Weights weights = runtime().pack(a);
  const Array d(4, 4);
  for (const DeviceInfo& device : devices()) {
    if (device.name == runtime().device()) continue;
    const Runtime other = Runtime::open(device.name);
    EXPECT_REFUSED(other.matmul(ours.view(), a, d), runtime().device());
    EXPECT_REFUSED(other.matmul(a, a, ours.view()), runtime().device());
    EXPECT_REFUSED(other.matmul(a, a, d, {.bias = ours.view()}), runtime().device());
    EXPECT_REFUSED(other.matmul(a, a, d, {}, {.scratch_tensor = &ours}), runtime().device());
    EXPECT_REFUSED(other.linear(a, weights, d), runtime().device());
    EXPECT_REFUSED(other.dequantize(weights, d), runtime().device());
    EXPECT_REFUSED(other.read_rows(weights, 0, d.memory), runtime().device());
    EXPECT_REFUSED(other.cast(ours.view(), d), runtime().device());
    EXPECT_REFUSED(other.pack(ours.view()), runtime().device());
    EXPECT_REFUSED(other.read(ours, d.memory), runtime().device());
    EXPECT_REFUSED(other.write(ours, d.memory), runtime().device());
    if (device.name != "cpu") break;  // One more GPU is enough.
  }
  EXPECT_TRUE(d.memory.unwritten());
  EXPECT_TRUE(download(runtime(), ours).holds(a));
}

TEST_P(Runtimes, TakeTheCpusTensorsAsTheHostsMemory) {
  const Array a = random_array(4, 4, 1);
  const Tensor input = upload(portable(), a);
  const Tensor d = portable().allocate(DType::f32, 4, 4);
  runtime().matmul(input.view(), a, d.view());
  EXPECT_TRUE(download(portable(), d).holds(portable_matmul(a, a)));
}

// The scratch lies at an odd place between bytes that must stay as they are.
TEST_P(Scratch, OfTheStatedSizeIsEnoughAndLessIsRefused) {
  constexpr std::size_t kBefore = 4;
  constexpr std::size_t kAfter = 512;
  for (const Format format : {Format::f16, Format::i8, with_offset()}) {
    for (const Index m : {2, 33}) {
      const Array x = random_array(m, m == 2 ? 600 : 70, 1);
      const Stored stored = random_stored(format, 19, x.cols, 2);
      const Weights weights = runtime().pack(stored);
      const Array y(m, stored.n);
      pick_kernels(m);
      force(kernels().back());
      const std::size_t size = runtime().scratch_size(x, weights, y);
      if (format != Format::f16) {
        ASSERT_GT(size, 4);
      }
      const auto floats = static_cast<Index>(size + 3) / 4;
      const Buffer bytes(kBefore + 4 * floats + kAfter);
      const Tensor whole = runtime().allocate(bytes.size());
      runtime().write(whole, bytes);
      DeviceMemory memory = whole.memory();
      memory.offset += kBefore;

      if (floats > 0) {
        const Tensor too_short = runtime().wrap(memory, DType::f32, 1, floats - 1);
        EXPECT_REFUSED(runtime().linear(x, weights, y, {}, {.scratch_tensor = &too_short}),
                       std::to_string(size));
        EXPECT_TRUE(y.memory.unwritten());
      }
      const Tensor scratch = runtime().wrap(memory, DType::f32, 1, floats);
      runtime().linear(x, weights, y, {}, {.scratch_tensor = &scratch});
      EXPECT_TRUE(y.holds(portable_linear(x, stored))) << "; " << name(format);
      runtime().read(whole, bytes);
      std::ranges::fill(bytes.subspan(kBefore, 4 * floats), kUnwritten);
      EXPECT_TRUE(bytes.unwritten()) << name(format);
    }
  }
}

}  // namespace
}  // namespace samebit::test
