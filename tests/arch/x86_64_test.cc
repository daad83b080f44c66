#include "core/arch/x86_64/x86_64.h"

#include <gtest/gtest.h>

#include "tests/arch/listing.h"

namespace typesight::x86_64 {
namespace {

void ExpectInUserCode(const std::vector<LiftingCase>& cases) {
  ExpectLifting(Cpu::kX86_64, /*is_kernel=*/false, cases);
}

void ExpectInKernel(const std::vector<LiftingCase>& cases) {
  ExpectLifting(Cpu::kX86_64, /*is_kernel=*/true, cases);
}

TEST(X86Test, LinearArithmetic) {
  ExpectInUserCode({
      {"mov %rdi,%rax", "rax = rdi"},
      {"mov %edi,%eax", "rax = rdi /4"},
      {"mov $-1,%eax", "rax = 0xffffffff /4"},
      {"mov $-1,%rax", "rax = -0x1"},
      {"movslq %edi,%rax", "rax = rdi /4s"},
      {"movzbl %dil,%eax", "rax = rdi /1"},
      {"cltq", "rax = rax /4s"},
      {"xor %eax,%eax", "rax = 0x0"},
      {"lea -8(%rdi,%rsi,4),%rax", "rax = rdi+rsi*4-0x8"},
      {"lea 1(%rdi),%eax", "rax = rdi+0x1 /4"},
      {"lea 0x20(%rip),%rax", "rax = 0x1027"},
      {"add $-128,%rsp", "rsp = rsp-0x80"},
      {"sub $1,%eax", "rax = rax-0x1 /4"},
      {"sub %rsi,%rdi", "rdi = rdi+rsi*-1"},
      {"neg %rax", "rax = rax*-1"},
      {"dec %rcx", "rcx = rcx-0x1"},
      {"shl $4,%rsi", "rsi = rsi*16"},
      {"shl %rsi", "rsi = rsi*2"},
      {"shl %cl,%rsi", "rsi = ?"},
      {"imul $-24,%rsi,%rax", "rax = rsi*-24"},
      {"imul %rsi,%rax", "rax = rax * rsi"},
      {"xchg %rdi,%rsi", "t0 = rsi; rsi = rdi; rdi = t0"},
      {"cmove %rsi,%rdi", "rdi = rdi or rsi"},
      {"cmp $5,%edi", "compare rdi, 0x5 /4"},
      {"cmp $200,%al", "compare rax, 0xc8 /1"},
  });
}

TEST(X86Test, PartialWritesLoseTheOldValue) {
  ExpectInUserCode({
      {"mov %sil,%al", "rax = rsi /1"},
      {"mov $1,%ah", "rax = ?"},
      {"sete %al", "rax = ?"},
      {"movzbl %ah,%ecx", "t1 = rax>>8 & 0xff; rcx = t1 /1"},
  });
}

TEST(X86Test, Masks) {
  ExpectInUserCode({
      {"and $-16,%rsp", "rsp = rsp & 0xfffffffffffffff0"},
      {"and $-16,%eax", "rax = rax & 0xfffffff0 /4"},
      {"and $0xdf,%ah", "rax = rax & 0xffffffffffffdfff"},
      {"or $1,%rdi", "rdi = rdi | 0x1"},
      {"xor $4,%eax", "rax = rax but 0x4 /4"},
      {"test $2,%ah", "rax & 0x200"},
      {"shr $3,%eax", "rax = rax>>3 & 0x1fffffff /4"},
      {"testb $4,3(%rdi)", "load1 [rdi+0x3] bits 0x4"},
      {"andb $0xfb,3(%rdi)", "update1 [rdi+0x3] bits 0x4"},
      {"lock btsq $40,(%rdi)", "update8 [rdi] bits 0x10000000000"},
  });
}

TEST(X86Test, Accesses) {
  ExpectInUserCode({
      {"mov -0x200(%rdi,%rsi,8),%rax", "rax = load8 [rdi+rsi*8-0x200]"},
      {"movswl 2(%rdi),%eax", "rax = load2s [rdi+0x2]"},
      {"mov %esi,4(%rdi)", "store4 [rdi+0x4] <- rsi"},
      {"movl $7,0x10(%rip)", "store4 [0x101a] <- 0x7"},
      {"movq $-1,(%rdi)", "store8 [rdi] <- 0xffffffffffffffff"},
      {"add 8(%rdi),%rax", "t1 = load8 [rdi+0x8]; rax = rax+t1"},
      {"add %rax,8(%rdi)", "update8 [rdi+0x8]"},
      {"cmp %rax,8(%rdi)", "t0 = load8 [rdi+0x8]; compare t0, rax"},
      {"cmovne 8(%rdi),%rax", "t1 = load8 [rdi+0x8]; rax = rax or t1"},
      {"xchg %rsi,(%rdi)", "rsi = update8 [rdi] <- rsi"},
      {"lock cmpxchg %rsi,(%rdi)", "rax = update8 [rdi] <- rsi"},
      {"lock xadd %eax,(%rdi)", "rax = update4 [rdi]"},
      {"movups %xmm0,16(%rdi)", "store16v [rdi+0x10]"},
      {"movhps 8(%rdi),%xmm0", "load8v [rdi+0x8]"},
      {"mulsd 8(%rdi),%xmm0", "load8f [rdi+0x8]"},
      {"cvtsi2sdl (%rdi),%xmm0", "load4 [rdi]"},
      {"cvttsd2si (%rdi),%eax", "load8f [rdi]; rax = ?"},
      {"cmpordps (%rdi),%xmm0", "load16f [rdi]"},
      {"fstpt (%rdi)", "store10f [rdi]"},
      {"vmovdqu64 128(%rdi),%zmm0", "load64v [rdi+0x80]"},
      {"mov 4(%edi),%eax", "t2 = rdi+0x4 /4; rax = load4 [t2]"},
      {"nopw 0(%rax,%rax,1)", ""},
      {"prefetcht0 (%rdi)", ""},
  });
}

TEST(X86Test, Strings) {
  ExpectInUserCode({
      {"rep stosq", "store8r [rdi] <- rax; rcx = ?; rdi = ?"},
      {"rep movsl", "load4r [rsi]; store4r [rdi]; rcx = ?; rsi = ?; rdi = ?"},
      {"movsb", "load1 [rsi]; store1 [rdi]; rsi = rsi+0x1; rdi = rdi+0x1"},
  });
}

TEST(X86Test, StackAndControlFlow) {
  ExpectInUserCode({
      {"push %rbx", "rsp = rsp-0x8"},
      {"push 8(%rsp)", "t0 = load8 [rsp+0x8]; rsp = rsp-0x8"},
      {"pop %rbx", "rsp = rsp+0x8; rbx = ?"},
      {"leave", "rsp = rbp+0x8; rbp = ?"},
      {"call .-0x100", "call 0xf00"},
      {"jne .+0x10", "branch 0x1010"},
      {"call *8(%rax)", "t0 = load8 [rax+0x8]; call t0"},
      {"notrack jmp *0x4000(,%rax,8)", "t0 = load8 [rax*8+0x4000]; jump t0"},
      {"repz ret", "return"},
      {"ud2", "trap"},
      {"ud1 2(%eax),%eax", "trap"},
      {"syscall", "rax = ?; rcx = ?; r11 = ?"},
  });
}

TEST(X86Test, ThreadPointer) {
  ExpectInUserCode({
      {"mov %fs:0,%rax", "load8 [thread]; rax = thread"},
      {"mov %fs:0x28,%rax", "rax = load8 [thread+0x28]"},
      {"mov %fs:4(%rdx),%eax", "t2 = thread+rdx; rax = load4 [t2+0x4]"},
      {"mov %gs:8,%rax", "t2 = ?; rax = load8 [t2+0x8]"},
  });
}

TEST(X86Test, Kernel) {
  ExpectInKernel({
      {"mov %gs:0x28,%rax", "rax = load8 [percpu+0x28]"},
      {"incl %gs:0x100(%rip)", "update4 [percpu+0x1107]"},
      {"mov %gs:8(%rdx,%rsi,8),%rax", "t2 = percpu+rdx; rax = load8 [t2+rsi*8+0x8]"},
      {"ud2", ""},
  });
}

TEST(X86Test, PrintsAsObjdumpDoes) {
  const std::vector<PrintingCase> cases = {
      {"mov 0x10(%rdi),%rax", "0x10(%rdi)"},
      {"movl $0x1,0x8(%rdi,%rsi,4)", "0x8(%rdi,%rsi,4)"},
      {"movzbl -0x1(%rdi),%eax", "-0x1(%rdi)"},
      {"lock cmpxchg %rsi,(%rdi)", "(%rdi)"},
      {"sub %fs:0x28,%rax", "%fs:0x28"},
      {"call *0x8(%rax)", "0x8(%rax)"},
      {"imul $0x18,%rsi,%rax", ""},
      {"movabs $0x9e3779b97f4a7c15,%rax", ""},
      {"ret", ""},
  };
  ExpectPrinting(Cpu::kX86_64, cases);
}

TEST(X86Test, KnowsThunks) {
  for (const char* name :
       {"__x86_indirect_thunk_r11", "__x86_indirect_its_thunk_r11", "__llvm_retpoline_r11"}) {
    EXPECT_EQ(kAbi.intrinsic(name).value().kind, Intrinsic::Kind::kIndirect);
    EXPECT_EQ(kAbi.intrinsic(name).value().operand, kR11);
  }
  EXPECT_EQ(kAbi.intrinsic("__x86_indirect_thunk_array").value().operand, kRax);
  EXPECT_EQ(kAbi.intrinsic("__x86_return_thunk").value().kind, Intrinsic::Kind::kReturn);
  EXPECT_EQ(kAbi.intrinsic("__fentry__").value().clobbered, 0);
  EXPECT_FALSE(kAbi.intrinsic("__x86_indirect_thunk_rip"));
  EXPECT_FALSE(kAbi.intrinsic("memcpy"));
}

TEST(X86Test, ThreadLocalBlockEndsAtThePointer) { EXPECT_EQ(kAbi.tls_block_offset(20, 16), -32); }

}  // namespace
}  // namespace typesight::x86_64
