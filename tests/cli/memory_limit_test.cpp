#include "platform/memory_limit.hpp"

#include "io/files.hpp"

namespace samebit::platform {
namespace {

class CgroupMemory : public io::test::FileTest {
 protected:
  void write(const std::string& name, const std::string& line) {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    std::ofstream(path(name)) << line << '\n';
  }

  const std::string root = path("");
};

TEST_F(CgroupMemory, Version2TakesTheTightestAncestor) {
  write("proc/self/cgroup", "0::/a/b:c/d");
  write("sys/fs/cgroup/a/b:c/d/memory.max", "max");
  EXPECT_FALSE(memory_limit(root).from_cgroup);
  write("sys/fs/cgroup/a/b:c/memory.max", "3000");
  write("sys/fs/cgroup/a/memory.max", "2000");
  write("sys/fs/cgroup/memory.max", "4000");
  write("sys/fs/cgroup/other/memory.max", "1000");
  EXPECT_EQ(memory_limit(root).bytes, 2000);
  EXPECT_TRUE(memory_limit(root).from_cgroup);
}

TEST_F(CgroupMemory, Version1SeesAncestorsThatAContainerHides) {
  write("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/docker/id/job\n0::/");
  write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "9223372036854771712");
  EXPECT_EQ(cgroup_memory(root), 0);
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "3000");
  EXPECT_EQ(cgroup_memory(root), 3000);
  write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "2000");
  EXPECT_EQ(cgroup_memory(root), 2000);
  write("sys/fs/cgroup/memory/memory.stat", "cache 5\nhierarchical_memory_limit 1000\nrss 7");
  EXPECT_EQ(cgroup_memory(root), 1000);
}

TEST_F(CgroupMemory, TheMachineLimitsWhereNoGroupIsTighter) {
  const MemoryLimit machine = memory_limit(root);
  EXPECT_GT(machine.bytes, 0);
  write("proc/self/cgroup", "0::/");
  write("sys/fs/cgroup/memory.max", std::to_string(machine.bytes + 1));
  EXPECT_EQ(memory_limit(root).bytes, machine.bytes);
  EXPECT_FALSE(memory_limit(root).from_cgroup);
}

}  // namespace
}  // namespace samebit::platform
