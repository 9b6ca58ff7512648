// The default thread count, and the nodes for weights. The first five machines have the figures of
// real ones, which the hwloc project recorded.
#include "platform/topology.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <numeric>

#include "core/support/system.hpp"

namespace samebit::platform {
namespace {

class Topology : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root); }

  void write(const std::string& name, const std::string& line) const {
    const std::filesystem::path path = root + "/sys/devices/system/" + name;
    create_directories(path.parent_path());
    std::ofstream(path) << line << '\n';
  }

  /// Each has `threads` neighbouring CPUs. A capacity of 0 is not stated.
  void add_cores(int cores, int threads, int capacity = 0) {
    for (int i = 0; i < cores * threads; ++i) {
      const auto cpu = static_cast<int>(cpus.size());
      const int first = cpu - i % threads;
      const std::string folder = "cpu/cpu" + std::to_string(cpu);
      write(folder + "/topology/thread_siblings_list",
            std::to_string(first) + (threads > 1 ? "-" + std::to_string(first + threads - 1) : ""));
      if (capacity > 0) write(folder + "/cpu_capacity", std::to_string(capacity));
      cpus.push_back(cpu);
    }
  }

  std::string root = test::fresh_folder();
  std::vector<int> cpus;
};

TEST_F(Topology, AHybridIntelLaptop) {
  add_cores(6, 2), add_cores(8, 1);
  EXPECT_EQ(useful_threads(cpus, root), 14);
}

TEST_F(Topology, AGb10WhoseSmallCoresAreWorthHaving) {
  add_cores(5, 1, 718), add_cores(5, 1, 997), add_cores(5, 1, 731);
  add_cores(4, 1, 1017), add_cores(1, 1, 1024);
  EXPECT_EQ(useful_threads(cpus, root), 20);
}

TEST_F(Topology, AnArmServerOfFourNodes) {
  add_cores(128, 1, 1024);
  write("node/online", "0-3");
  for (int node = 0; node < 4; ++node) {
    write("node/node" + std::to_string(node) + "/cpulist",
          std::to_string(32 * node) + "-" + std::to_string(32 * node + 31));
  }
  EXPECT_EQ(useful_threads(cpus, root), 128);
  EXPECT_EQ(memory_nodes(cpus, root), (std::vector{0, 1, 2, 3}));
  EXPECT_EQ(memory_nodes(std::span(cpus).subspan(60, 8), root), (std::vector{1, 2}));
}

TEST_F(Topology, PartOfAPowerServerWhoseGpusAreNodes) {
  add_cores(8, 4);
  write("node/online", "0,8,250-255");
  write("node/node0/cpulist", "0-87");
  write("node/node8/cpulist", "88-175");
  write("node/node250/cpulist", "");
  EXPECT_EQ(useful_threads(cpus, root), 8);
  EXPECT_EQ(memory_nodes(std::vector{3, 90}, root), (std::vector{0, 8}));
}

TEST_F(Topology, AnArmBoardThatStatesNoNodes) {
  add_cores(2, 1);
  EXPECT_EQ(useful_threads(cpus, root), 2);
  EXPECT_TRUE(memory_nodes(cpus, root).empty());
}

TEST_F(Topology, CoresOfUnderHalfTheSpeedCountOnlyIfThereAreNoOthers) {
  add_cores(4, 1, 414), add_cores(4, 1, 1024);
  EXPECT_EQ(useful_threads(cpus, root), 4);
  EXPECT_EQ(useful_threads(std::span(cpus).first(3), root), 3);
}

TEST_F(Topology, SecondThreadsCountOnlyOnFewCores) {
  cpus.resize(16);
  std::iota(cpus.begin(), cpus.end(), 0);
  EXPECT_EQ(useful_threads(cpus, root), 16);  // Nothing is known yet.
  for (const int cpu : cpus) {
    write("cpu/cpu" + std::to_string(cpu) + "/topology/thread_siblings_list",
          std::to_string(cpu % 8) + "," + std::to_string(cpu % 8 + 8));
  }
  EXPECT_EQ(useful_threads(cpus, root), 8);
  EXPECT_EQ(useful_threads(std::vector{1, 9}, root), 2);
  EXPECT_EQ(useful_threads(std::vector{1, 2, 3, 9, 10, 11}, root), 4);
}

}  // namespace
}  // namespace samebit::platform
