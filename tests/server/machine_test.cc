#include "server/daemon/config/machine.h"

#include <gtest/gtest.h>

#include "tests/support/workbench.h"

namespace typesight {
namespace {

std::pair<uint64_t, int> LimitsAfter(std::string_view commands) {
  const Workbench bench;
  bench.Run(commands);
  Machine machine = {.memory = 9000, .cores = 64};
  machine.LimitToCgroup(bench / "membership", bench.root());
  return {machine.memory, machine.cores};
}

TEST(MachineTest, TakesTheTightestLimitsOfVersion2) {
  EXPECT_EQ(LimitsAfter(R"(mkdir -p pod/daemon; echo 0::/pod/daemon > membership
                           echo 2000 > pod/memory.max; echo max > pod/daemon/memory.max
                           echo max 100000 > pod/cpu.max; echo 250000 100000 > pod/daemon/cpu.max)"),
            std::pair(uint64_t{2000}, 3));
}

TEST(MachineTest, FindsAContainersGroupOfVersion1AtTheRoot) {
  EXPECT_EQ(LimitsAfter(R"(mkdir memory cpu,cpuacct
                           printf '4:memory:/docker/1\n2:cpu,cpuacct:/docker/1\n' > membership
                           echo 3000 > memory/memory.limit_in_bytes; cd cpu,cpuacct
                           echo 50000 > cpu.cfs_quota_us; echo 100000 > cpu.cfs_period_us)"),
            std::pair(uint64_t{3000}, 1));
}

TEST(MachineTest, HasNoLimitsWithoutThem) {
  EXPECT_EQ(LimitsAfter(R"(mkdir cpu; echo 1:cpu:/ > membership
                           echo -1 > cpu/cpu.cfs_quota_us; echo 100000 > cpu/cpu.cfs_period_us)"),
            std::pair(uint64_t{9000}, 64));
}

}  // namespace
}  // namespace typesight
