// The values that SSA construction gives to addresses.
#include <fmt/format.h>

#include "tests/flow/analysed.h"

namespace typesight {
namespace {

constexpr Register kRsi = 4;
constexpr Register kRdi = 5;

class SsaTest : public AnalysedTest {
 protected:
  // `code` has semicolons between its instructions.
  void Assemble(std::string_view code) {
    Analyse(fmt::format(R"(asm(".globl f; .type f, @function; f: {}; ret; .size f, .-f");)", code));
  }

  Value LastAddress() const {
    return stages_->values.operands[stages_->uses.accesses().back()].address;
  }
  const Node& LastBase() const { return stages_->values[LastAddress().node]; }
  static Value Entry(Register number, int64_t offset) {
    return {Values::EntryValueOf(number), offset};
  }
};

TEST_F(SsaTest, CopiesAndConstantOffsetsMakeNoNewValue) {
  Assemble("mov %rdi, %rax; add $16, %rax; lea -4(%rax), %rcx; mov 8(%rcx), %edx");
  EXPECT_EQ(LastAddress(), Entry(kRdi, 20));
}

TEST_F(SsaTest, AValueSurvivesASpillAcrossACall) {
  Assemble("sub $24, %rsp; mov %rsi, 8(%rsp); call *%rdx; mov 8(%rsp), %rax; mov (%rax), %eax");
  EXPECT_EQ(LastAddress(), Entry(kRsi, 0));
}

TEST_F(SsaTest, ACallMayChangeASlotWhoseAddressEscaped) {
  Assemble(
      "sub $24, %rsp; mov %rsi, 8(%rsp); lea 8(%rsp), %rdi; call *%rdx; mov 8(%rsp), %rax; mov "
      "(%rax), %eax");
  EXPECT_EQ(LastBase().kind, NodeKind::kLoad);
}

TEST_F(SsaTest, ACallClobbersOnlyWhatTheAbiLetsIt) {
  Assemble("mov %rdi, %rbx; call *%rdx; mov (%rbx), %eax");
  EXPECT_EQ(LastAddress(), Entry(kRdi, 0));
  Assemble("call *%rdx; mov (%rdi), %eax");
  EXPECT_EQ(LastAddress().node, NodeId::kDead);
}

TEST_F(SsaTest, OnlyPathsThatDifferNeedAPhi) {
  Assemble("mov %rdi, %rax; test %edx, %edx; je 1f; lea 0(%rdi), %rax; 1: mov (%rax), %eax");
  EXPECT_EQ(LastAddress(), Entry(kRdi, 0));
  Assemble("mov %rdi, %rax; test %edx, %edx; je 1f; mov %rsi, %rax; 1: mov (%rax), %eax");
  std::vector<Value> inputs;
  for (const MergeInput& input : stages_->values.InputsOf(LastBase()))
    inputs.push_back(input.value);
  EXPECT_EQ(inputs, (std::vector{Entry(kRdi, 0), Entry(kRsi, 0)}));
}

TEST_F(SsaTest, ALoopHasAPhiOnlyForWhatItChanges) {
  Assemble("1: mov (%rsi), %eax; mov 4(%rdi), %ecx; add $24, %rdi; cmp %rdi, %rdx; jne 1b");
  EXPECT_EQ(stages_->values.operands[AccessNumber(0)].address, Entry(kRsi, 0));
  const std::span<const MergeInput> inputs = stages_->values.InputsOf(LastBase());
  ASSERT_EQ(inputs.size(), 2);
  EXPECT_EQ(inputs[0].value, Entry(kRdi, 0));
  EXPECT_EQ(inputs[1].value, (Value{LastAddress().node, 24}));
  EXPECT_TRUE(inputs[1].closes_loop);
}

TEST_F(SsaTest, TermsOfOneIndexAddUpToItsStride) {
  Assemble("lea (%rsi,%rsi,2), %rax; mov 16(%rdi,%rax,8), %eax");
  EXPECT_EQ(LastAddress().offset, 16);
  EXPECT_EQ(std::tuple(LastBase().a, LastBase().a_factor, LastBase().b, LastBase().b_factor),
            std::tuple(Entry(kRdi, 0), 1, Entry(kRsi, 0), 24));
}

}  // namespace
}  // namespace typesight
