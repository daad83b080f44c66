// binutils 2.40 and Zydis 4.0 predate APX, so LLVM assembles these.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "tests/arch/listing.h"
#include "tests/support/workbench.h"

namespace typesight {
namespace {

struct ApxCase {
  const char* assembly;
  const char* operations;
  const char* printed = assembly;
};

// The instructions follow one another, so each one's length is checked by the next.
void ExpectApx(const std::vector<ApxCase>& cases) {
  std::string source;
  for (const ApxCase& each : cases) source += fmt::format("{}\n", each.assembly);
  const Workbench bench;
  bench.Write("a.s", source);
  bench.Run("llvm-mc-19 -triple x86_64 -filetype obj a.s -o a.o; llvm-objcopy-19 -O binary a.o a");
  const std::string file = bench.Read("a");
  Bytes code(reinterpret_cast<const uint8_t*>(file.data()), file.size());
  const std::unique_ptr<Lifter> lifter = Lifter::For(Cpu::kX86_64, /*is_kernel=*/false);
  for (const ApxCase& each : cases) {
    ASSERT_FALSE(code.empty()) << each.assembly;
    std::vector<Operation> operations;
    EXPECT_EQ(lifter->Disassemble(code, kCaseAddress).text, each.printed);
    code = code.subspan(lifter->Lift(code, kCaseAddress, operations));
    EXPECT_EQ(Show(Cpu::kX86_64, operations), each.operations) << each.assembly;
  }
  EXPECT_TRUE(code.empty());
}

TEST(ApxTest, NewRegisters) {
  ExpectApx({
      {"mov 0x10(%r16,%r20,8),%r31", "r31 = load8 [r16+r20*8+0x10]"},
      {"mov %r8d,0x4(%r24,%r9,2)", "store4 [r24+r9*2+0x4] <- r8"},
      {"mov (%r21),%r21", "r21 = load8 [r21]"},
      {"movzbl 0x1(%r28),%r17d", "r17 = load1 [r28+0x1]"},
      {"mov 0x20(%rip),%r16", "r16 = load8 [0x1028]"},
      {"movabs $0x123456789a,%r19", "r19 = 0x123456789a"},
      {"mov $0x5,%r18w", "r18 = 0x5 /2"},
      {"pop %r29", "rsp = rsp+0x8; r29 = ?"},
      {"vmovups 0x40(%r17,%r18,4),%zmm20", "load64v [r17+r18*4+0x40]"},
      {"vcvttsd2si %xmm1,%r22", "r22 = ?"},
      {"movbe %r24d,%r10d", "r10 = ?"},
      {"shlx %r16,0x8(%r17),%r18", "load8 [r17+0x8]; r18 = ?"},
  });
}

TEST(ApxTest, ThirdOperand) {
  ExpectApx({
      {"add %rsi,%rdi,%rax", "rax = rdi+rsi"},
      {"sub 0x10(%rdi),%rsi,%r20", "t1 = load8 [rdi+0x10]; r20 = rsi+t1*-1"},
      {"add %rsi,0x8(%r16),%r8", "t0 = load8 [r16+0x8]; r8 = t0+rsi"},
      {"add $0x1234,%esi,%eax", "rax = rsi+0x1234 /4"},
      {"add $0x1234,%si,%ax", "rax = rsi+0x1234 /2"},
      {"shl $0x3,%rsi,%r9", "r9 = rsi*8"},
      {"and $0xf,%r17d,%ecx", "rcx = r17 & 0xf /4"},
      {"xor %rsi,(%rdi),%rax", "load8 [rdi]; rax = ?"},
      {"imul 0x8(%rdi),%rsi,%rax", "t1 = load8 [rdi+0x8]; rax = rsi * t1"},
      {"cmove %rsi,%rdi,%rax", "rax = rdi or rsi"},
      {"{nf} add $0x8,%rdi", "rdi = rdi+0x8"},
      {"{nf} popcnt (%rdi),%rax", "load8 [rdi]; rax = ?"},
  });
}

TEST(ApxTest, ConditionsAndPairs) {
  ExpectApx({
      {"ccmpgq {dfv=} $9,0x10(%rsi)", "t0 = load8 [rsi+0x10]; compare t0, 0x9",
       "ccmpg $0x9,0x10(%rsi)"},
      {"ctestneb {dfv=zf} $4,0x3(%r16)", "load1 [r16+0x3] bits 0x4", "ctestne $0x4,0x3(%r16)"},
      {"cfcmove 0x8(%rdi),%rax", "rax = load8 [rdi+0x8]"},
      {"cfcmove %eax,0x8(%rdi)", "store4 [rdi+0x8] <- rax"},
      {"setzune %al", "rax = ?", "setne %al"},
      {"push2 %r14,%r15", "rsp = rsp-0x8; rsp = rsp-0x8"},
      {"pop2 %r14,%r16", "rsp = rsp+0x8; r14 = ?; rsp = rsp+0x8; r16 = ?"},
  });
}

}  // namespace
}  // namespace typesight
