// Finding, opening and leaving devices.
#include <algorithm>
#include <thread>

#include "cuda/fixture.hpp"
#include "samebit/samebit.h"

namespace samebit::test::cuda {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Devices = CudaTest;

LaneInfo lane(const std::string& name) {
  const std::vector<LaneInfo> all = lanes();
  return *std::ranges::find(all, name, &LaneInfo::name);
}

void expect_no_cuda(const std::string& reason) {
  for (const char* name : {"cuda", "cublaslt"}) {
    EXPECT_FALSE(lane(name).available);
    EXPECT_THAT(lane(name).reason, HasSubstr(reason));
  }
  EXPECT_REFUSED(Runtime::open("cuda"), reason, ErrorCode::unavailable);
  EXPECT_EQ(Runtime::open("auto").device(), "cpu");
  EXPECT_CUDA(cudaPeekAtLastError());
}

TEST_F(Devices, ListingLanesFromCTestsTheGpuOnce) {
  std::size_t count = 0;
  ASSERT_EQ(samebit_lane_count(&count), SAMEBIT_OK);
  const std::int64_t launched = counts().kernels;
  EXPECT_GT(launched, 0);
  samebit_lane_info info;
  samebit_lane_info_init(&info, sizeof info);
  for (std::size_t i = 0; i < count; ++i) ASSERT_EQ(samebit_lane_at(i, &info), SAMEBIT_OK);
  EXPECT_EQ(counts().kernels, launched);
}

TEST_F(Devices, AreListedWithoutBeingStarted) {
  const std::vector<DeviceInfo> all = devices();
  ASSERT_EQ(all.size(), 3);
  EXPECT_EQ(all[2].name, "cuda:1");
  EXPECT_EQ(all[2].description, "Emulated sm_75");
  EXPECT_THAT(counts().started, ElementsAre(false, false));
  EXPECT_REFUSED(Runtime::open("cuda:2"), "the last one is cuda:1", ErrorCode::unavailable);
}

TEST_F(Devices, EachWayToHaveNoneHasItsReason) {
  settings().driver_version = 0;
  expect_no_cuda("no NVIDIA driver is installed");
  settings().driver_version = 12040;
  expect_no_cuda("the NVIDIA driver is for CUDA 12.4, but this build needs one for CUDA 13.0");
  settings() = {.gpus = {}};
  expect_no_cuda("the NVIDIA driver finds no GPU");
  settings().gpus = {{"Old", 70}};
  expect_no_cuda("cuda:0 (Old) is an sm_70, but the kernels need sm_75 or later");
  settings().gpus = {{.name = "Taken", .architecture = 90}};
  settings().gpus[0].start_error = cudaErrorDevicesUnavailable;
  expect_no_cuda("cuda:0 cannot be started: emulated error (cudaErrorDevicesUnavailable)");
  settings().gpus = {{.name = "Left out", .architecture = 86, .code = 0}};
  expect_no_cuda("cuda:0 is an sm_86, and cannot load the kernels of this build");
}

TEST_F(Devices, WithoutCublasLtOurKernelsTakeFastMath) {
  settings().has_cublaslt = false;
  EXPECT_REFUSED(open_fast(), "libcublasLt.so.13 cannot be loaded: ", ErrorCode::unavailable);
  const Runtime runtime({.device = "cuda", .math = Math::fast});
  EXPECT_EQ(runtime.lane(), "cuda");
  EXPECT_FALSE(lane("cublaslt").available);
  EXPECT_TRUE(lane("cuda").exact);
}

TEST_F(Devices, ALaneThatRoundsOtherwiseIsSwitchedOffForExactMath) {
  settings().gpus.resize(1);
  settings().gpus[0].rounds_otherwise = true;
  const Runtime fast({.device = "cuda", .lane = "cuda", .math = Math::fast});
  EXPECT_TRUE(lane("cuda").available);
  EXPECT_FALSE(lane("cuda").exact);
  EXPECT_THAT(lane("cuda").reason, HasSubstr("its self-test differs from the CPU"));
  EXPECT_REFUSED(Runtime::open("cuda"), "takes only fast math", ErrorCode::unavailable);
  EXPECT_EQ(Runtime::open("auto").device(), "cpu");
}

TEST_F(Devices, AutoPassesOverOneThatFaultsInItsSelfTest) {
  settings().gpus[0].next_fault = cudaErrorIllegalAddress;
  const Runtime runtime = Runtime::open("auto");
  EXPECT_EQ(runtime.device(), "cuda:1");
}

TEST_F(Devices, CodeForTuringNeverGetsTheKernelsOfLaterGpus) {
  settings().gpus[0].code = 75;  // The doubles then refuse those.
  const Runtime runtime = open_fast();
  const Array x = random_array(40, 64, 1);
  const Stored weights = random_stored(Format::q4_0, 16, 64, 2);
  const Array y(40, 16);
  runtime.linear(x, runtime.pack(weights), y);
  EXPECT_TRUE(y.holds(portable_linear(x, weights)));
}

/// Every kind of call, and every kind of release.
void use(const std::string& device) {
  const Runtime runtime = open_fast(device);
  const Resident a(runtime, random_array(4, 4, 1));
  runtime.matmul(a, a, Array(4, 4));
  runtime.wait_for(runtime.commit());
  runtime.cast(a, Array(4, 4, DType::f16));
  EXPECT_EQ(runtime.wrap(a.whole.memory(), DType::f32, 4, 4).data(), a.data);
  EXPECT_REFUSED(runtime.allocate(std::size_t{1} << 40), "cannot allocate",
                 ErrorCode::out_of_memory);
}

TEST_F(Devices, TheCallersCurrentDeviceIsLeftAsItWas) {
  EXPECT_CUDA(cudaSetDevice(1));
  use("cuda:0");
  EXPECT_EQ(current_context(), 1);
  EXPECT_CUDA(cudaPeekAtLastError());
}

TEST_F(Devices, AThreadWithNoDeviceGetsNoneAndNoOtherStarts) {
  std::thread([] {
    use("cuda:1");
    EXPECT_EQ(current_context(), -1);
  }).join();
  EXPECT_THAT(counts().started, ElementsAre(false, true));
}

TEST_F(Devices, DestructorsAreQuietOnceTheRuntimeHasUnloaded) {
  const auto exit_with_work_pending = [] {
    {
      const Runtime runtime = open_fast();
      const Resident a(runtime, random_array(4, 4, 1));
      runtime.commit();
      runtime.matmul(a, a, runtime.allocate(DType::f32, 4, 4).view());
      settings().unloading = true;
    }
    std::_Exit(0);
  };
  EXPECT_EXIT(exit_with_work_pending(), testing::ExitedWithCode(0), "^$");
}

}  // namespace
}  // namespace samebit::test::cuda
