#include "core/profile/exactness.h"

#include <gtest/gtest.h>
#include <linux/perf_event.h>

namespace typesight {
namespace {

TEST(Exactness, ByName) {
  for (const char* name :
       {"cycles:pp", "cycles:uppp", "cpu/event=0x3c/pp", "ibs_op//", "l1d-miss",
        "cpu/mem-loads,ldlat=30/P", "arm_spe_0//", "PM_MRK_LD_MISS_L1", "page-faults"}) {
    EXPECT_EQ(PrecisionByName(name), Precision::kExact) << name;
  }
  for (const char* name : {"cycles", "cycles:p", "cpu", "cpu-clock:ppp", "task-clock:P",
                           "probe:mapped", "sched:Pause"}) {
    EXPECT_EQ(PrecisionByName(name), Precision::kSkids) << name;
  }
  EXPECT_TRUE(IsExact(PrecisionByName("cycles:Pu"), v1::CPU_X86_64));
  EXPECT_TRUE(IsExact(PrecisionByName("cpu_core/cycles:ppp/"), v1::CPU_X86_64));
  EXPECT_FALSE(IsExact(PrecisionByName("cycles:Pu"), v1::CPU_ARM64));
}

TEST(Exactness, InPerfDataANameDoesNotMakeUpForTheFlag) {
  EXPECT_EQ(PrecisionOf({.name = "cycles:pp", .machine = "x86_64"}), Precision::kSkids);
  EXPECT_EQ(PrecisionOf({"cpu/mem-loads/P", PERF_TYPE_RAW, 0x1cd, false, "x86_64"}),
            Precision::kSkids);
  EXPECT_EQ(PrecisionOf({"faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS}),
            Precision::kExact);
}

}  // namespace
}  // namespace typesight
