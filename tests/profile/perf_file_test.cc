#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <zstd.h>

#include "tests/profile/perf_writer.h"
#include "tests/profile/sites.h"
#include "tests/support/workbench.h"

namespace typesight {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A shell forks, and the child runs another program at the same address.
PerfWriter ForkAndExec() {
  PerfWriter perf;
  perf.Exec(1, 7, "shell");
  perf.Map(2, 7, 0x1000, 0x1000, 0x4000, "/shell");
  perf.Fork(3, 7, 8);
  perf.Sample(4, 8, 0x1010);
  perf.Exec(5, 8, "tool");
  perf.Sample(6, 8, 0x1020);
  perf.Map(7, 8, 0x1000, 0x1000, 0, "/tool");
  perf.Sample(8, 8, 0x1030);
  perf.Sample(9, 7, 0x1040);
  perf.ListBuildId("/tool", "\x01\x02");
  return perf;
}

const Weights kForkAndExec = {
    {"/shell+4010", 10}, {"[unknown]+0", 10}, {"/tool+30", 10}, {"/shell+4040", 10}};

TEST(PerfFile, FollowsForksAndExecsInFilesAndPipes) {
  for (const std::string& bytes : {ForkAndExec().File(), ForkAndExec().Pipe()}) {
    const Profile profile = ReadBytes(bytes).value();
    EXPECT_EQ(WeightsOf(profile), kForkAndExec);
    EXPECT_EQ(profile.samples, 4);
    EXPECT_EQ(profile.events.at(0).name, "cpu-clock");
    EXPECT_EQ(profile.modules.back().id, BuildId::FromHex("0102"));
    EXPECT_THAT(profile.warnings, ElementsAre());
  }
}

TEST(PerfFile, ReadsAFileThatArrivesThroughAPipe) {
  PerfWriter perf = ForkAndExec();
  for (int n = 0; n < 50'000; ++n) perf.Sample(10 + n, 8, 0x1030);
  const Workbench bench;
  bench.Write("perf.data", perf.File());
  bench.Run("mkfifo fifo; timeout 20 sh -c 'cat perf.data >fifo' &");
  const Profile profile = ReadProfile(bench / "fifo", ProcessFilter()).value();
  EXPECT_EQ(WeightsOf(profile)["/tool+30"], 500'010);
  EXPECT_EQ(profile.modules.back().id, BuildId::FromHex("0102"));
}

TEST(PerfFile, FiltersByTheProcessAtTheTime) {
  EXPECT_EQ(WeightsOf(ReadBytes(ForkAndExec().File(), ProcessFilter({"shell"})).value()),
            (Weights{{"/shell+4010", 10}, {"/shell+4040", 10}}));
  const Profile by_id = ReadBytes(ForkAndExec().File(), ProcessFilter({"7"})).value();
  EXPECT_EQ(WeightsOf(by_id), (Weights{{"/shell+4040", 10}}));
  EXPECT_EQ(by_id.samples, 4);
}

TEST(PerfFile, AppliesAMappingThatAnotherCpuDeliversARoundLate) {
  PerfWriter perf;
  perf.Map(1, 7, 0x1000, 0x3000, 0, "/old");
  perf.Sample(30, 7, 0x2008);
  perf.Sample(31, 7, 0x1008);
  perf.Sample(32, 7, 0x3008);
  perf.EndRound();
  perf.Map(20, 7, 0x2000, 0x1000, 0, "/new");
  perf.Sample(10, 7, 0x2008);
  perf.EndRound();
  EXPECT_EQ(WeightsOf(ReadBytes(perf.File()).value()),
            (Weights{{"/old+1008", 10}, {"/new+8", 10}, {"/old+8", 10}, {"/old+2008", 10}}));
}

TEST(PerfFile, PlacesTheKernelAndItsModules) {
  PerfWriter perf;
  perf.Map(0, -1, 0xffffffff9a000000, 0x1000000, 0xffffffff9a000100, "[kernel.kallsyms]_stext",
           PERF_RECORD_MISC_KERNEL);
  perf.Map(0, -1, 0xffffffffc0001000, 0x1000, 0, "/lib/ext4.ko.xz", PERF_RECORD_MISC_KERNEL);
  perf.Sample(1, 7, 0xffffffff9a000123, PERF_RECORD_MISC_KERNEL);
  perf.Sample(2, 7, 0xffffffffc0001040, PERF_RECORD_MISC_KERNEL);
  perf.Sample(3, 7, 0xffffffff9a000123, PERF_RECORD_MISC_GUEST_KERNEL);
  perf.ListBuildId("/boot/vmlinux", "\xaa", PERF_RECORD_MISC_KERNEL);
  perf.ListBuildId("/lib/ext4.ko.xz", "\xbb", PERF_RECORD_MISC_KERNEL);
  const Profile profile = ReadBytes(perf.File()).value();
  EXPECT_EQ(
      WeightsOf(profile),
      (Weights{{"[kernel.kallsyms]+23", 10}, {"/lib/ext4.ko.xz+40", 10}, {"[unknown]+0", 10}}));
  EXPECT_EQ(profile.modules[1].anchor, "_stext");
  EXPECT_EQ(profile.modules[1].id, BuildId::FromHex("aa"));
  EXPECT_EQ(profile.modules[2].id, BuildId::FromHex("bb"));
}

TEST(PerfFile, DoesNotLendABuildIdToAFileThatWasReplaced) {
  PerfWriter perf;
  perf.Map2(1, 7, 0x1000, Words(0, 41, 0), "/app");
  perf.Map2(2, 8, 0x1000, Words(0, 42, 0), "/app");
  perf.Map2(3, 9, 0x1000, Packed(uint32_t{2}, uint32_t{0xffff0d0c}) + Words(0, 0), "/app",
            PERF_RECORD_MISC_MMAP_BUILD_ID);
  perf.ListBuildId("/app", "\x0a");
  const Profile profile = ReadBytes(perf.File()).value();
  EXPECT_THAT(profile.modules.at(1).doubt, HasSubstr("--buildid-mmap"));
  EXPECT_EQ(profile.modules.at(2).id, BuildId::FromHex("0a"));
  EXPECT_EQ(profile.modules.at(3).id, BuildId::FromHex("0c0d"));
}

TEST(PerfFile, TellsFilesApartByGenerationAndDevice) {
  const auto with_ids = [](const std::string& first, const std::string& second) {
    PerfWriter perf;
    perf.Map2(1, 7, 0x1000, first, "/app");
    perf.Map2(2, 8, 0x1000, second, "/app");
    perf.ListBuildId("/app", "\x0a");
    const Profile profile = ReadBytes(perf.File()).value();
    return std::pair(!profile.modules.at(1).id.empty(), !profile.modules.at(2).id.empty());
  };
  EXPECT_EQ(with_ids(Words(8, 41, 1), Words(8, 41, 2)), std::pair(false, true));
  EXPECT_EQ(with_ids(Words(8, 41, 0), Words(8, 41, 2)), std::pair(true, true));
  EXPECT_EQ(with_ids(Words(8, 41, 1), Words(9, 41, 1)), std::pair(false, false));
}

TEST(PerfFile, MergesTheFilesOfAFolderByTime) {
  PerfWriter first_cpu;
  PerfWriter second_cpu;
  for (int n = 0; n < 3000; ++n) {
    second_cpu.Map(2 * n + 1, 7, 0x1000, 0x1000, 0, n % 3 == 0 ? "/third" : "/rest");
    first_cpu.Sample(2 * n + 2, 7, 0x1008);
  }
  const Workbench bench;
  bench.Write("data", PerfWriter().Pipe());
  bench.Write("data.0", first_cpu.records);
  bench.Write("data.1", second_cpu.records);
  EXPECT_EQ(WeightsOf(ReadProfile(bench.root(), ProcessFilter()).value()),
            (Weights{{"/third+8", 10'000}, {"/rest+8", 20'000}}));
}

TEST(PerfFile, RefusesWeightsThatWouldWrap) {
  PerfWriter perf;
  for (int n = 0; n < 2; ++n) perf.Add(PERF_RECORD_SAMPLE, 0, Words(0, 0, 1, uint64_t{1} << 63));
  EXPECT_THAT(std::string(ReadBytes(perf.File()).status().message()), HasSubstr("add up"));
}

TEST(PerfFile, ReadsMemorySamplesPastEveryVariableField) {
  PerfWriter perf;
  perf.events = {PerfWriter::Event(
      PerfWriter::kFields | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_CALLCHAIN |
      PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
      PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC)};
  perf.events[0].sample_id_all = 0;
  perf.events[0].sample_regs_user = 0b101;
  perf.events[0].branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX;
  perf.Map(0, 7, 0x1000, 0x1000, 0, "/app");
  perf.Add(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_EXACT_IP,
           Words(0x1008) + Packed(7, 9) + Words(5, 0xda7a, 3, 10) + Words(2, -1, -1) +
               Packed(4, -1) + Words(1, -1, -1, -1, -1) + Words(PERF_SAMPLE_REGS_ABI_64, -1, -1) +
               Words(16, -1, -1, 16) + Packed(250, -1) + Words(PERF_MEM_S(SNOOP, HITM)));
  const Profile profile = ReadBytes(perf.File()).value();
  const Site site{.address = 8, .module = 1, .is_exact = true};
  EXPECT_EQ(profile.sites.at(site).latency, 250);
  EXPECT_EQ(profile.touches.at({site, 0xda7a, 7, 9, 3}).contended, 1);
}

TEST(PerfFile, GivesEachCounterOfAGroupItsOwnIncrease) {
  constexpr uint64_t kFields =
      PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_READ;
  PerfWriter perf;
  perf.events = {PerfWriter::Event(kFields), PerfWriter::Event(kFields, PERF_COUNT_SW_PAGE_FAULTS)};
  perf.events[0].read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED;
  perf.Map(0, 7, 0x1000, 0x1000, 0, "/app");
  for (const auto& [ip, clock, faults] :
       {std::tuple(0x1001, 100, 3), {0x1002, 250, 3}, {0x1003, 300, 8}}) {
    perf.Add(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
             Words(100, ip) + Packed(7, 7) + Words(2, 0, clock, 100, faults, 101));
  }
  const Profile profile = ReadBytes(perf.Pipe()).value();
  EXPECT_EQ(profile.samples, 3);
  EXPECT_EQ(WeightsOf(profile, 0), (Weights{{"/app+1", 100}, {"/app+2", 150}, {"/app+3", 50}}));
  EXPECT_EQ(WeightsOf(profile, 1), (Weights{{"/app+1", 3}, {"/app+3", 5}}));
  EXPECT_EQ(profile.events[1].precision, Precision::kSkids);  // The clock took its samples.
}

TEST(PerfFile, InflatesRecordsThatStraddleCompressedOnes) {
  PerfWriter perf = ForkAndExec();
  std::string packed(ZSTD_compressBound(perf.records.size()), '\0');
  packed.resize(
      ZSTD_compress(packed.data(), packed.size(), perf.records.data(), perf.records.size(), 1));
  const std::string second = packed.substr(packed.size() / 2);
  perf.records = PerfRecord(81, 0, packed.substr(0, packed.size() / 2)) +
                 PerfRecord(83, 0, Words(second.size()) + PaddedText(second));
  EXPECT_EQ(WeightsOf(ReadBytes(perf.File()).value()), kForkAndExec);
}

TEST(PerfFile, SkipsUnknownRecordsAndTracesAndCountsLostSamples) {
  PerfWriter perf = ForkAndExec();
  perf.records =
      PerfRecord(999, 0, Words(1, 2)) + PerfRecord(71, 0, Words(16)) + Words(-1, -1) + perf.records;
  perf.AddTimed(10, PERF_RECORD_LOST, 0, Words(100, 12));
  perf.AddTimed(11, PERF_RECORD_LOST_SAMPLES, 0, Words(12));
  const Profile profile = ReadBytes(perf.File()).value();
  EXPECT_EQ(WeightsOf(profile), kForkAndExec);
  EXPECT_EQ(profile.lost, 12);
  EXPECT_THAT(profile.warnings, ElementsAre(HasSubstr("hardware trace")));
}

TEST(PerfFile, ACutFileGivesWhatItHoldsAndSaysSo) {
  const std::string whole = ForkAndExec().File();
  uint64_t most = 0;
  for (size_t size = 8; size < whole.size(); ++size) {
    const absl::StatusOr<Profile> profile = ReadBytes(whole.substr(0, size));
    if (!profile.ok()) {
      EXPECT_THAT(std::string(profile.status().message()), HasSubstr("cut short"));
      continue;
    }
    EXPECT_THAT(profile->warnings, ElementsAre(HasSubstr("cut short")));
    EXPECT_GE(profile->samples, std::exchange(most, profile->samples));
  }
  EXPECT_EQ(most, 4);
}

TEST(PerfFile, SurvivesDamage) {
  EXPECT_EQ(UnsoundMutations(ForkAndExec().File()), 0);
  EXPECT_EQ(UnsoundMutations(ForkAndExec().Pipe()), 0);
}

}  // namespace
}  // namespace typesight
