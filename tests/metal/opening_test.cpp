// What a Mac that lacks something, or a compiler that refuses something, leaves working.
#include <algorithm>
#include <cmath>

#include "metal/backend.hpp"
#include "metal/fixture.hpp"

namespace samebit::test::metal {
namespace {

using samebit::metal::Library;
using testing::HasSubstr;

class Opening : public MetalTest {
 protected:
  static LaneInfo lane_of(const std::vector<LaneInfo>& all, std::string_view name) {
    return all.at(std::ranges::find(all, name, &LaneInfo::name) - all.begin());
  }

  /// One output of a product with enough rows for the tile kernels.
  static float product(const Runtime& runtime, Math math = Math::exact) {
    constexpr int kSize = 64;
    const std::vector<float> twos(kSize * kSize, 2);
    std::vector<float> d(kSize * kSize);
    runtime.matmul({twos.data(), kSize, kSize}, {twos.data(), kSize, kSize},
                   {d.data(), kSize, kSize}, {}, {.math = math});
    return d.back();
  }

  static void expect_only_the_cpu(const std::string& reason) {
    const std::vector<LaneInfo> all = lanes();
    for (const char* name : {"metal_simdgroup", "metal_tensorops"}) {
      EXPECT_FALSE(lane_of(all, name).available);
      EXPECT_THAT(lane_of(all, name).reason, HasSubstr(reason));
    }
    EXPECT_THAT(message_of(ErrorCode::unavailable, [] { Runtime::open("metal"); }),
                HasSubstr(reason));
    const Runtime runtime = Runtime::open("auto");
    EXPECT_EQ(runtime.device(), "cpu");
    EXPECT_EQ(product(runtime), 256);
  }

  static void expect_only_simdgroups(const std::string& reason = kCompilerMessage) {
    const Runtime runtime = Runtime::open("metal");
    EXPECT_EQ(runtime.lane(), "metal_simdgroup");
    EXPECT_EQ(product(runtime), 256);
    EXPECT_EQ(product(runtime, Math::fast), 256);
    const LaneInfo refused = lane_of(lanes(), "metal_tensorops");
    EXPECT_FALSE(refused.available);
    EXPECT_THAT(refused.reason, HasSubstr(reason));
  }
};

TEST_F(Opening, BeforeMacOs26) {
  mac().macos26 = false;
  expect_only_the_cpu("Metal 4 needs macOS 26");
}

TEST_F(Opening, AGpuWithoutMetal4) {
  mac().gpus = {{"Paravirtual device", 1, false}};
  expect_only_the_cpu("no GPU here supports Metal 4; found Paravirtual device");
}

TEST_F(Opening, NoGpu) {
  mac().gpus = {};
  expect_only_the_cpu("Metal finds no GPU");
}

TEST_F(Opening, SimdgroupsOfAnotherWidth) {
  mac().simd_width = 64;
  expect_only_the_cpu("in simdgroups of 64");
}

TEST_F(Opening, BothLanesNeedTheSimdgroupLibrary) {
  mac().refused_library = Library::simdgroup;
  expect_only_the_cpu(kCompilerMessage);
}

TEST_F(Opening, OnlyGpusWithMetal4AreListedAndNothingIsCompiledForThat) {
  mac().gpus = {{"Old", 1, false}, {"New", 2}};
  EXPECT_THAT(samebit::metal::list_devices(), testing::ElementsAre("New"));
  EXPECT_NE(samebit::metal::open_device(0), nullptr);
  EXPECT_THAT(message_of(ErrorCode::unavailable, [] { samebit::metal::open_device(1); }),
              HasSubstr("no metal device 1"));
  EXPECT_EQ(counted(&Counts::libraries), 0);
}

TEST_F(Opening, TensorOpsAreTakenBeforeTheM5OnlyByName) {
  mac().gpus[0].m5 = false;
  EXPECT_EQ(Runtime::open("metal").lane(), "metal_simdgroup");
  EXPECT_EQ(counted(&Counts::libraries), 1);
  EXPECT_EQ(product(Runtime({.lane = "metal_tensorops"})), 256);
}

TEST_F(Opening, ARefusedTensorOpsLibraryLeavesTheOtherLane) {
  mac().refused_library = Library::tensorops;
  expect_only_simdgroups();
  EXPECT_EQ(counted(&Counts::libraries), 2);
}

TEST_F(Opening, SoDoesARefusedTensorOpsPipeline) {
  mac().refused_pipelines = Library::tensorops;
  expect_only_simdgroups();
}

TEST_F(Opening, SoDoTensorOpsThatAreWrongOnlyInFastMath) {
  mac().wrong_kernels = "tensor_f32_bf16";
  mac().wrong_bits = 1U << 31;
  expect_only_simdgroups("its fast result is wrong for bf16");
}

TEST_F(Opening, TensorOpsThatRoundOtherwiseTakeOnlyFastMath) {
  mac().wrong_kernels = "tensor_";
  mac().wrong_bits = 1;
  const Runtime runtime = Runtime::open("metal");
  EXPECT_EQ(runtime.lane(), "metal_simdgroup");
  EXPECT_EQ(product(runtime), 256);
  EXPECT_EQ(product(runtime, Math::fast), std::nextafter(256.0F, 512.0F));

  const LaneInfo lane = lane_of(lanes(), "metal_tensorops");
  EXPECT_TRUE(lane.available);
  EXPECT_FALSE(lane.exact);
  EXPECT_THAT(lane.reason, HasSubstr("self-test differs"));
  EXPECT_THAT(message_of(ErrorCode::unavailable,
                         [] { Runtime({.device = "metal", .lane = "metal_tensorops"}); }),
              HasSubstr("only fast math"));
}

}  // namespace
}  // namespace samebit::test::metal
