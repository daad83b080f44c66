#include "core/arch/arm64/arm64.h"

#include <gtest/gtest.h>

#include "tests/arch/listing.h"

namespace typesight::arm64 {
namespace {

void ExpectInUserCode(const std::vector<LiftingCase>& cases) {
  ExpectLifting(Cpu::kArm64, /*is_kernel=*/false, cases);
}

void ExpectInKernel(const std::vector<LiftingCase>& cases) {
  ExpectLifting(Cpu::kArm64, /*is_kernel=*/true, cases);
}

TEST(Arm64Test, LinearArithmetic) {
  ExpectInUserCode({
      {"mov x0, x1", "x0 = x1"},
      {"mov w0, w1", "x0 = x1 /4"},
      {"mov x29, sp", "x29 = sp"},
      {"mov x0, xzr", "x0 = 0x0"},
      {"mov w0, #-1", "x0 = 0xffffffff /4"},
      {"movk x0, #0x12, lsl #16", "x0 = x0 & 0xffffffff0000ffff; x0 = x0 | 0x120000"},
      {"adr x0, .-3", "x0 = 0xffd"},
      {".inst 0xf0ffffe0 /* adrp x0, .-0x1000 */", "x0 = 0x0"},
      {".inst 0xb0000020 /* adrp x0, .+0x5000 */", "x0 = 0x6000"},
      {"sub sp, sp, #2, lsl #12", "sp = sp-0x2000"},
      {"add x0, x1, x2, lsl #3", "x0 = x1+x2*8"},
      {"add x0, x1, x2, lsr #3", "t0 = x2>>3 & 0x1fffffffffffffff; x0 = x1+t0"},
      {"sub x0, x1, w2, sxtw #2", "t0 = x2 /4s; x0 = x1+t0*-4"},
      {"add x0, x1, w2, sxtb #2", "t0 = x2 /1s; x0 = x1+t0*4"},
      {"neg x0, x1", "x0 = x1*-1"},
      {"lsl x0, x1, #4", "x0 = x1*16"},
      {"sxtw x0, w1", "x0 = x1 /4s"},
      {"sbfiz x0, x1, #3, #32", "t0 = x1 /4s; x0 = t0*8"},
      {"ubfiz x0, x1, #3, #8", "t0 = x1 & 0xff; x0 = t0*8"},
      {"mul x0, x1, x2", "x0 = x1 * x2"},
      {"msub x0, x1, x2, x3", "t0 = x1 * x2; x0 = x3+t0*-1"},
      {"smaddl x0, w1, w2, x3", "t0 = x1 /4s; t1 = x2 /4s; t0 = t0 * t1; x0 = x3+t0"},
      {"csel x0, x1, xzr, ne", "x0 = x1 or 0x0"},
      {"csinc x0, x1, x2, ne", "x0 = x1 or x2+0x1"},
      {"csetm w0, ne", "x0 = 0 or -0x1 /4"},
      {"cmp w0, #5", "compare x0, 0x5 /4"},
      {"cmp x0, x1", "compare x0, x1"},
      {"subs x2, x0, #5", "compare x0, 0x5; x2 = x0-0x5"},
  });
}

TEST(Arm64Test, Masks) {
  ExpectInUserCode({
      {"and x0, x1, #-16", "x0 = x1 & 0xfffffffffffffff0"},
      {"orr w0, w1, #0x0f0f0f0f", "x0 = x1 | 0xf0f0f0f /4"},
      {"mov x0, #0x5555555555555555", "x0 = 0x5555555555555555"},
      {"tst w0, #6", "x0 & 0x6 /4"},
      {"ubfx w0, w1, #3, #2", "x0 = x1>>3 & 0x3 /4"},
      {"bfi w0, w1, #3, #2", "x0 = x0 but 0x18 /4"},
      {"bfxil x0, x1, #8, #4", "x0 = x0 but 0xf"},
      {"tbz x0, #40, .+8", "x0 & 0x10000000000; branch 0x1008"},
  });
}

TEST(Arm64Test, Accesses) {
  ExpectInUserCode({
      {"ldr x0, [x1, #16]", "x0 = load8 [x1+0x10]"},
      {"ldursh w0, [x1, #-2]", "x0 = load2s [x1-0x2]"},
      {"str wzr, [x1]", "store4 [x1] <- 0x0"},
      {"ldr x0, [x1, #8]!", "x0 = load8 [x1+0x8]; x1 = x1+0x8"},
      {"strb w0, [x1], #1", "store1 [x1] <- x0; x1 = x1+0x1"},
      {"ldr w0, [x1, w2, uxtw #2]", "t0 = x2 /4; x0 = load4 [x1+t0*4]"},
      {"ldr x0, .+0x40", "x0 = load8 [0x1040]"},
      {"stp x29, x30, [sp, #-32]!",
       "store8 [sp-0x20] <- x29; store8 [sp-0x18] <- x30; sp = sp-0x20"},
      {"ldp x0, x1, [x0]", "t0 = load8 [x0]; x1 = load8 [x0+0x8]; x0 = t0"},
      {"ldr d0, [x0, #8]", "load8f [x0+0x8]"},
      {"ldp q0, q1, [x0, #32]", "load16v [x0+0x20]; load16v [x0+0x30]"},
      {"ldraa x0, [x1, #8]", "x0 = load8 [x1+0x8]"},
      {"ld1 {v0.16b, v1.16b}, [x0], #32", "load32v [x0]; x0 = x0+0x20"},
      {"ld1w z0.s, p0/z, [x0, x1, lsl #2]", "load0v [x0+x1*4]"},
      {"st1d z0.d, p0, [x0, #1, mul vl]", "t0 = ?; store0v [x0+t0]"},
      {"cpyfp [x0]!, [x1]!, x2!", "load1r [x1]; store1r [x0]; x0 = ?; x2 = ?; x1 = ?"},
      {"prfm pldl1keep, [x0]", ""},
  });
}

TEST(Arm64Test, Atomics) {
  ExpectInUserCode({
      {"ldaxr w0, [x1]", "x0 = load4 [x1]"},
      {"stlxr w2, x0, [x1]", "store8 [x1] <- x0; x2 = ?"},
      {"ldaddal w0, w2, [x1]", "x2 = update4 [x1]"},
      {"swp x0, x2, [x1]", "x2 = update8 [x1] <- x0"},
      {"casal x0, x2, [x1]", "x0 = update8 [x1] <- x2"},
  });
}

TEST(Arm64Test, ControlFlow) {
  ExpectInUserCode({
      {"bl .-0x100", "call 0xf00"},
      {"cbz x0, .+8", "branch 0x1008"},
      {"br x16", "jump x16"},
      {"blraa x1, x2", "call x1"},
      {"retaa", "return"},
      {"brk #1000", "trap"},
      {"bti c", ""},
      {"paciasp", ""},
      {"autda x0, x1", ""},
      {"mrs x0, tpidr_el0", "x0 = thread"},
      {"mrs x0, sp_el0", "x0 = ?"},
  });
}

TEST(Arm64Test, Kernel) {
  ExpectInKernel({
      {"mrs x0, sp_el0", "x0 = current"},
      {"mrs x0, tpidr_el1", "x0 = percpu"},
      {"mrs x0, tpidr_el2", "x0 = percpu"},
      {"mrs x0, tpidr_el0", "x0 = ?"},
      {"brk #0x800", ""},
  });
}

TEST(Arm64Test, PrintsAsObjdumpDoes) {
  const std::vector<PrintingCase> cases = {
      {"ldr x0, [x1, #0x10]", "[x1, #0x10]"},
      {"stp x29, x30, [sp, #-0x20]!", "[sp, #-0x20]!"},
      {"ld1 {v0.s}[1], [x0]", "[x0]"},
      {"ret", ""},
  };
  ExpectPrinting(Cpu::kArm64, cases);
}

TEST(Arm64Test, KnowsOutlineAtomics) {
  const Intrinsic add = kAbi.intrinsic("__aarch64_ldadd4_acq_rel").value();
  EXPECT_EQ(add.kind, Intrinsic::Kind::kAtomic);
  EXPECT_EQ(add.operand, 1);
  EXPECT_EQ(add.width, 4);
  EXPECT_EQ(kAbi.intrinsic("__aarch64_cas8_relax").value().operand, 2);
  EXPECT_EQ(kAbi.intrinsic("__aarch64_cas16_acq").value().operand, 4);
  EXPECT_FALSE(kAbi.intrinsic("__aarch64_sync_cache_range"));
}

TEST(Arm64Test, ThreadLocalBlockFollowsTheControlBlock) {
  EXPECT_EQ(kAbi.tls_block_offset(20, 4), 16);
  EXPECT_EQ(kAbi.tls_block_offset(20, 64), 64);
}

}  // namespace
}  // namespace typesight::arm64
