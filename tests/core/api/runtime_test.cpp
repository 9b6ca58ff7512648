// Opening a runtime, and the names of things.
#include <sched.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "core/support/lanes.hpp"
#include "core/support/refusals.hpp"
#include "platform/cgroup.hpp"
#include "platform/cpu_count.hpp"
#include "platform/topology.hpp"

namespace samebit::test {
namespace {

struct Opening : testing::Test {
  void SetUp() override { TearDown(); }
  void TearDown() override {
    unsetenv("SAMEBIT_LANE");
    unsetenv("SAMEBIT_NUM_THREADS");
    unsetenv("OMP_NUM_THREADS");
  }
};

TEST_F(Opening, TakesTheFastestLaneThatCanRun) {
  std::string fastest;
  for (const LaneInfo& lane : lanes()) {
    if (lane.device != "cpu") continue;
    EXPECT_EQ(lane.available, lane.reason.empty());
    EXPECT_EQ(lane.available, lane.exact);
    if (lane.available) {
      EXPECT_EQ(Runtime({.lane = lane.name}).lane(), fastest = lane.name);
    } else {
      EXPECT_REFUSED(Runtime({.lane = lane.name}), lane.reason, ErrorCode::unavailable);
    }
  }
  EXPECT_EQ(lanes().front().name, "portable");
  EXPECT_EQ(Runtime().lane(), fastest);
  EXPECT_EQ(Runtime::open("auto").device(), devices().back().name);
  EXPECT_EQ(Runtime().math(), Math::exact);
  EXPECT_EQ(Runtime({.math = Math::fast}).math(), Math::fast);
}

TEST_F(Opening, RefusesWhatThereIsNot) {
  EXPECT_REFUSED(Runtime::open("tpu"), "there is no device 'tpu'", ErrorCode::unavailable);
  EXPECT_REFUSED(Runtime({.lane = "mmx"}), "no lane 'mmx'; this build has portable",
                 ErrorCode::unavailable);
  EXPECT_REFUSED(Runtime::open("cuda:-1"), "there is no device 'cuda:-1'", ErrorCode::unavailable);
  EXPECT_REFUSED(Runtime::open("Metal:1"), "cannot open metal:1: this build",
                 ErrorCode::unavailable);
  EXPECT_REFUSED(Runtime({.lane = "cuda"}), "cannot open cuda:0", ErrorCode::unavailable);
  EXPECT_REFUSED(Runtime({.device = "cpu", .lane = "cuda"}),
                 "lane 'cuda' runs on cuda, but the device is 'cpu'");
  EXPECT_REFUSED(Runtime({.stream = this}), "stream is given, but the CPU has none");
  EXPECT_REFUSED(Runtime({.threads = -1}), "threads is -1");
  EXPECT_REFUSED(Runtime({.threads = 1025}), "threads is 1025");
  EXPECT_REFUSED(Runtime({.math = static_cast<Math>(9)}), "math 9");
}

TEST_F(Opening, TheEnvironmentSetsOnlyDefaults) {
  setenv("SAMEBIT_LANE", "Portable", 1);
  setenv("SAMEBIT_NUM_THREADS", "5", 1);
  EXPECT_EQ(Runtime().lane(), "portable");
  EXPECT_EQ(Runtime().threads(), 5);
  setenv("SAMEBIT_LANE", "cuda", 1);
  EXPECT_EQ(Runtime().device(), "cpu");
  EXPECT_REFUSED(Runtime::open("auto"), "cannot open cuda:0", ErrorCode::unavailable);
  setenv("SAMEBIT_LANE", "mmx", 1);
  EXPECT_REFUSED(Runtime(), "'mmx' (from SAMEBIT_LANE)", ErrorCode::unavailable);
  for (const std::string bad : {"many", "-1", "4x", "1025", "99999999999"}) {
    setenv("SAMEBIT_NUM_THREADS", bad.c_str(), 1);
    EXPECT_REFUSED(Runtime({.lane = "portable"}), "SAMEBIT_NUM_THREADS is '" + bad + "'");
  }
  EXPECT_EQ(Runtime({.lane = "portable", .threads = 3}).threads(), 3);
}

TEST_F(Opening, TakesOpenMpsThreadCountAfterItsOwn) {
  const int usual = Runtime().threads();
  const std::map<std::string, int> counts = {{"7", 7},       {" 7 ", 7},     {"7,2", 7},
                                             {"9999", 1024}, {"", usual},    {"0", usual},
                                             {"-3", usual},  {"auto", usual}};
  for (const auto& [text, count] : counts) {
    setenv("OMP_NUM_THREADS", text.c_str(), 1);
    EXPECT_EQ(Runtime().threads(), count) << "'" << text << "'";
  }
  setenv("OMP_NUM_THREADS", "7", 1);
  EXPECT_EQ(Runtime({.threads = 3}).threads(), 3);
  setenv("SAMEBIT_NUM_THREADS", "9", 1);
  EXPECT_EQ(Runtime().threads(), 9);
}

TEST_F(Opening, FollowsTheAffinityMask) {
#ifdef __linux__
  cpu_set_t all;
  cpu_set_t one;
  ASSERT_EQ(sched_getaffinity(0, sizeof all, &all), 0);
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(Runtime().threads(), 1);
  ASSERT_EQ(sched_setaffinity(0, sizeof all, &all), 0);
  const int quota = platform::cgroup_cpus();
  const int useful = platform::useful_threads(platform::Affinity().list());
  EXPECT_EQ(Runtime().threads(), quota > 0 ? std::min(quota, useful) : useful);
  EXPECT_LE(useful, CPU_COUNT(&all));
#else
  GTEST_SKIP() << "only Linux has affinity masks";
#endif
}

/// The quota in a file tree whose process is in `groups`, and which has these files in its cgroups.
int quota_with(const std::string& groups, const std::map<std::string, std::string>& files) {
  std::string root = testing::TempDir() + "samebit-XXXXXX";
  EXPECT_NE(mkdtemp(root.data()), nullptr);
  const auto write = [&](const std::filesystem::path& path, const std::string& text) {
    create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  };
  write(root + "/proc/self/cgroup", groups);
  for (const auto& [path, text] : files)
    write(std::filesystem::path(root) / "sys/fs/cgroup" / path, text);
  const int quota = platform::cgroup_cpus(root);
  std::filesystem::remove_all(root);
  return quota;
}

TEST(Cgroups, TheTightestQuotaCountsAndRoundsUp) {
  EXPECT_EQ(quota_with("0::/", {{"cpu.max", "200000 100000"}}), 2);
  EXPECT_EQ(quota_with("0::/a", {{"a/cpu.max", "150000 100000"}}), 2);
  EXPECT_EQ(quota_with("0::/a", {{"a/cpu.max", "1000 100000"}}), 1);
  EXPECT_EQ(quota_with("0::/a/b:c/d", {{"a/cpu.max", "800000 100000"},
                                       {"a/b:c/cpu.max", "300000 100000"},
                                       {"a/b:c/d/cpu.max", "max 100000"}}),
            3);
  // A container may see the host's path for a group that is mounted at its own root.
  EXPECT_EQ(quota_with("5:cpuset:/x\n4:cpu,cpuacct:/docker/1",
                       {{"cpu/cpu.cfs_quota_us", "400000"}, {"cpu/cpu.cfs_period_us", "100000"}}),
            4);
}

TEST(Cgroups, NoQuotaIsZero) {
  EXPECT_EQ(quota_with("0::/", {{"cpu.max", "max 100000"}}), 0);
  EXPECT_EQ(quota_with("0::/", {{"cpu.max", "100000 0"}}), 0);
  EXPECT_EQ(
      quota_with("1:cpu:/", {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100000"}}),
      0);
  EXPECT_EQ(quota_with("nonsense", {}), 0);
}

TEST(Names, ParseInAnyCaseAndErrorsListTheChoices) {
  for (const Format format : formats()) EXPECT_EQ(parse_format(name(format)), format);
  EXPECT_EQ(parse_format("Q4_0"), Format::q4_0);
  EXPECT_EQ(parse_dtype("BF16"), DType::bf16);
  EXPECT_EQ(parse_activation("Gelu_Tanh"), Activation::gelu_tanh);
  EXPECT_EQ(parse_math("FAST"), Math::fast);
  EXPECT_REFUSED(parse_format("q4"), "unknown format 'q4'; choose from f32, f16, bf16, i8, q8_0");
  EXPECT_REFUSED(parse_dtype(""), "unknown dtype ''; choose from f32, f16, bf16");
  EXPECT_REFUSED(name(static_cast<Activation>(5)), "activation 5");
}

}  // namespace
}  // namespace samebit::test
