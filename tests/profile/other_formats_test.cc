// Arm SPE, callgrind, gperftools and the lists of symbols.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_replace.h"
#include "core/profile/formats/symbol_lists.h"
#include "tests/profile/samples.h"
#include "tests/profile/sites.h"

namespace typesight {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

std::string WhyRefused(const std::string& bytes) {
  return std::string(ReadBytes(bytes).status().message());
}

TEST(ArmSpe, ALateRecordIsChargedToWhatRanAtItsTime) {
  const std::string of_thread_9 = "\x65" + Packed(9);
  const Profile profile = ReadBytes(SpeRecording(SpeLoad(0x1001, 2 * 15) + SpeLoad(0x1002, 2 * 25) +
                                                 SpeLoad(0x1003, 2 * 35) + SpeLoad(0x1004, 2 * 45) +
                                                 SpeLoad(0x1005, 2 * 46, of_thread_9))
                                        .File())
                              .value();
  EXPECT_EQ(WeightsOf(profile), (Weights{{"/old+1", 1024},
                                         {"/other+2", 1024},
                                         {"/old+3", 1024},
                                         {"/new+4", 1024},
                                         {"/other+5", 1024}}));
  EXPECT_EQ(profile.events[0].precision, Precision::kExact);
  EXPECT_THAT(profile.warnings, ElementsAre());
}

TEST(ArmSpe, KeepsTheDataAddressAndSourceAndSkipsWhatItDoesNotKnow) {
  const std::string tagged_address = "\xb2" + Words(0x2a00'0000'0000'da7a);
  const std::string from_peer_core = "\x43\x09";
  const std::string later_counter = "\x21\x98" + Packed(uint16_t{999});
  const std::string branch = "\xb0" + Words(0x1008) + "\x4a\x01\x01";
  const Profile profile =
      ReadBytes(SpeRecording(SpeLoad(0x1001, 30, tagged_address + from_peer_core + later_counter) +
                             branch + SpeLoad(0x1002, 32, "\x07"))
                    .File())
          .value();
  const Site site{.address = 1, .module = 1};
  EXPECT_EQ(profile.samples, 1);
  EXPECT_EQ(profile.sites.at(site).latency, 0);
  EXPECT_EQ(profile.touches.at({site, 0xda7a, 7, 7, 0}).contended, 1);
  EXPECT_THAT(profile.warnings, ElementsAre(HasSubstr("1 damaged records")));
}

TEST(Callgrind, CountsEachInstructionOnceWithEitherLineEnd) {
  for (const char* end : {"\n", "\r\n"}) {
    const Profile profile = ReadBytes(absl::StrReplaceAll(kSmallCallgrind, {{"\n", end}})).value();
    EXPECT_EQ(WeightsOf(profile, 1), (Weights{{"/app+14", 5}, {"/app+12", 3}, {"/lib+500", 900}}));
    EXPECT_EQ(WeightsOf(profile, 2), (Weights{{"/app+10", 2}}));
    EXPECT_EQ(profile.samples, 903);
    EXPECT_THAT(profile.warnings, ElementsAre());
  }
  EXPECT_FALSE(ReadBytes(kSmallCallgrind, ProcessFilter({"app"}))->sites.empty());
  EXPECT_TRUE(ReadBytes(kSmallCallgrind, ProcessFilter({"8"}))->sites.empty());
}

TEST(Callgrind, SaysWhatIsWrong) {
  const std::string whole = kSmallCallgrind;
  EXPECT_THAT(WhyRefused(whole + "fn=(3)\n"), HasSubstr("line 24: no earlier line names (3)"));
  EXPECT_THAT(WhyRefused(whole + "+1 0 1 1 1 1\n"), HasSubstr("event that the header names"));
  EXPECT_THAT(WhyRefused(whole + "+1 0 18446744073709551614\n"), HasSubstr("add up"));
  EXPECT_THAT(ReadBytes(whole.substr(0, whole.find("totals")))->warnings,
              ElementsAre(HasSubstr("cut short")));
}

TEST(Gperftools, ChargesEachLeafToItsMapping) {
  const Profile profile = ReadBytes(SmallGperftools()).value();
  EXPECT_EQ(WeightsOf(profile, 1),
            (Weights{{"/my app+1010", 7'000'000}, {"[unknown]+0", 1'000'000}}));
  EXPECT_EQ(profile.samples, 8);
  EXPECT_EQ(profile.modules.at(1).inode.number, 42);
  EXPECT_THAT(WhyRefused(SmallGperftools().substr(0, 80)), HasSubstr("cut short"));
}

TEST(OtherFormats, SurviveDamage) {
  EXPECT_EQ(UnsoundMutations(kSmallCallgrind), 0);
  EXPECT_EQ(UnsoundMutations(SmallGperftools()), 0);
  EXPECT_EQ(UnsoundMutations(SpeRecording(SpeLoad(0x1001, 30)).Pipe()), 0);
}

TEST(SymbolLists, KallsymsOfAnotherBootNameTheKernelButNoModule) {
  Input input(
      std::string("ffff9000 T _text\nffff9020 T run\nffff9040 D data\n"
                  "ffffc100 t play\t[sound]\n"));
  const Kallsyms list = Kallsyms::Read(input).value();
  const Module kernel{.base = Module::Base::kSymbol, .anchor = "_text"};
  EXPECT_THAT(list.Find(kernel, 0x24), FieldsAre("run", 4));
  EXPECT_EQ(list.Find(kernel, 0x44).function, "");
  Module module{.path = "/sound.ko", .base = Module::Base::kModuleBase, .load_address = 0xffffc100};
  EXPECT_THAT(list.Find(module, 8), FieldsAre("play", 8));
  module.load_address = 0xffffc200;
  EXPECT_EQ(list.Find(module, 8).function, "");
}

}  // namespace
}  // namespace typesight
