#include "core/arch/ppc64le/ppc64le.h"

#include <gtest/gtest.h>

#include "tests/arch/listing.h"

namespace typesight::ppc64le {
namespace {

void ExpectInUserCode(const std::vector<LiftingCase>& cases) {
  ExpectLifting(Cpu::kPpc64le, /*is_kernel=*/false, cases);
}

void ExpectInKernel(const std::vector<LiftingCase>& cases) {
  ExpectLifting(Cpu::kPpc64le, /*is_kernel=*/true, cases);
}

TEST(Ppc64leTest, LinearArithmetic) {
  ExpectInUserCode({
      {"mr r3,r4", "r3 = r4"},
      {"lis r3,2", "r3 = 0x20000 /4"},
      {"li r3,-1", "r3 = -0x1"},
      {"addis r9,r2,-2", "r9 = r2-0x20000"},
      {"addi r3,r4,16", "r3 = r4+0x10"},
      {"add r3,r0,r5", "r3 = r0+r5"},
      {"subf r3,r4,r5", "r3 = r5+r4*-1"},
      {"subfic r3,r4,8", "r3 = r4*-1+0x8"},
      {"mulli r3,r4,24", "r3 = r4*24"},
      {"maddld r3,r4,r5,r6", "t0 = r4 * r5; r3 = r6+t0"},
      {"extsw r3,r4", "r3 = r4 /4s"},
      {"clrldi r3,r4,32", "r3 = r4 /4"},
      {"sldi r3,r4,3", "r3 = r4*8"},
      {"slwi r3,r4,2", "r3 = r4*4 /4"},
      {"rldic r3,r4,3,29", "t0 = r4 /4; r3 = t0*8"},
      {"extswsli r3,r4,4", "t0 = r4 /4s; r3 = t0*16"},
      {"isel r3,0,r5,2", "r3 = 0 or r5"},
      {"cmplwi cr7,r3,5", "compare r3, 0x5 /4"},
      {"cmpd r3,r4", "compare r3, r4"},
      {"nop", ""},
  });
}

TEST(Ppc64leTest, Masks) {
  ExpectInUserCode({
      {"clrrdi r3,r4,4", "r3 = r4 & 0xfffffffffffffff0"},
      {"srdi r3,r4,4", "r3 = r4>>4 & 0xfffffffffffffff"},
      {"rldicl r3,r4,61,62", "r3 = r4>>3 & 0x3"},
      {"rlwinm r3,r4,29,30,31", "r3 = r4>>3 & 0x3 /4"},
      {"rlwinm r3,r4,0,30,28", "r3 = r4 & 0xfffffffb /4"},
      {"rotldi r3,r4,8", "r3 = ?"},
      {"andis. r3,r4,1", "r3 = r4 & 0x10000"},
      {"ori r3,r4,8", "r3 = r4 | 0x8"},
      {"rldimi r3,r4,3,59", "r3 = r3 but 0x18"},
  });
}

TEST(Ppc64leTest, Accesses) {
  ExpectInUserCode({
      {"ld r3,-8(r4)", "r3 = load8 [r4-0x8]"},
      {"lwa r3,4(r4)", "r3 = load4s [r4+0x4]"},
      {"lwz r3,16(0)", "r3 = load4 [0x10]"},
      {"stdu r1,-48(r1)", "store8 [r1-0x30] <- r1; r1 = r1-0x30"},
      {"lbzu r3,1(r4)", "r3 = load1 [r4+0x1]; r4 = r4+0x1"},
      {"ldx r3,r4,r0", "r3 = load8 [r4+r0]"},
      {"ldux r3,r4,r3", "t0 = r4+r3; r3 = load8 [r4+r3]; r4 = t0"},
      {"lwarx r3,0,r4", "r3 = load4 [r4]"},
      {"stdcx. r3,0,r4", "store8 [r4] <- r3"},
      {"ldbrx r3,0,r4", "load8 [r4]; r3 = ?"},
      {"lfd f1,8(r3)", "load8f [r3+0x8]"},
      {"lxvd2x vs0,r3,r4", "load16v [r3+r4]"},
      {"stxv vs33,32(r3)", "store16v [r3+0x20]"},
      {"dcbt 0,r3", ""},
  });
}

TEST(Ppc64leTest, Prefixed) {
  ExpectInUserCode({
      {"pld r3,0x12345678(r4)", "r3 = load8 [r4+0x12345678]"},
      {"pstw r3,-0x800(0),1", "store4 [0x800] <- r3"},
      {"paddi r3,0,0x100,1", "r3 = 0x1100"},
  });
}

TEST(Ppc64leTest, ControlFlow) {
  ExpectInUserCode({
      {"bl .-0x100", "call 0xf00"},
      {"bdnz .+8", "branch 0x1008"},
      {"bcl 20,31,.+4", ""},
      {"mtctr r12", "t3 = r12"},
      {"bctrl", "call t3"},
      {"bctr", "jump t3"},
      {"blr", "return"},
      {"beqlr", "maybe return"},
      {"trap", "trap"},
      {"ld r9,-0x7010(r13)", "r9 = load8 [thread-0x7010]"},
      {"add r9,r9,r13", "r9 = r9+thread"},
  });
}

TEST(Ppc64leTest, Kernel) {
  ExpectInKernel({
      {"ld r9,8(r13)", "r9 = load8 [r13+0x8]"},
      {"trap", ""},
  });
}

TEST(Ppc64leTest, PrintsAsObjdumpDoes) {
  const std::vector<PrintingCase> cases = {
      {"ld r3,8(r4)", "8(r4)"},
      {"stwx r3,r4,r5", "r4,r5"},
      {"addi r3,r4,1", ""},
  };
  ExpectPrinting(Cpu::kPpc64le, cases);
}

TEST(Ppc64leTest, KnowsSharedProloguesAndEpilogues) {
  EXPECT_EQ(kAbi.intrinsic("_savegpr0_28").value().clobbered, 0);
  EXPECT_EQ(kAbi.intrinsic("_restgpr1_30").value().clobbered, SetOf(30, 31));
  EXPECT_EQ(kAbi.intrinsic("_restgpr0_14").value().kind, Intrinsic::Kind::kReturn);
  EXPECT_FALSE(kAbi.intrinsic("level_20"));
  EXPECT_FALSE(kAbi.intrinsic(""));
}

}  // namespace
}  // namespace typesight::ppc64le
