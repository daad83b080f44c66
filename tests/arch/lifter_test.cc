// What every lifter promises, whatever the bytes.
#include "core/arch/lifter.h"

#include <gtest/gtest.h>

#include <random>

#include "core/arch/abi.h"
#include "core/arch/bits.h"
#include "tests/arch/listing.h"

namespace typesight {
namespace {

std::vector<uint8_t> RandomBytes(size_t count) {
  std::mt19937 random(7);
  std::vector<uint8_t> bytes(count);
  for (uint8_t& byte : bytes) byte = random();
  return bytes;
}

bool IsWellFormed(std::span<const Operation> operations) {
  const auto exists = [](Register number, Register last) {
    return number == kNoRegister || number < kMaxGeneralRegisters ||
           (number >= kFirstScratch && number <= last);
  };
  return std::ranges::all_of(operations, [&](const Operation& op) {
    return exists(op.target, kFirstScratch + kScratchCount - 1) &&
           exists(op.source, kCurrentTask) && exists(op.sum.base, kCurrentTask) &&
           exists(op.sum.index, kCurrentTask) &&
           (!op.transfers_control() || &op == &operations.back()) &&
           (op.accesses_memory() || (std::has_single_bit(op.width) && op.width <= 8)) &&
           op.shift < 64;
  });
}

class LifterTest : public testing::TestWithParam<Cpu> {
 protected:
  std::unique_ptr<Lifter> lifter_ = Lifter::For(GetParam(), /*is_kernel=*/false);
};

TEST_P(LifterTest, AnyBytesGiveWellFormedOperations) {
  const std::vector<uint8_t> bytes = RandomBytes(100'000);
  for (size_t start = 0; start < bytes.size(); ++start) {
    // Often cut short, and at the very top of the address space.
    const Bytes code = Bytes(bytes).subspan(start, std::min(bytes.size() - start, 1 + start % 20));
    std::vector<Operation> operations;
    const size_t length = lifter_->Lift(code, -start, operations);
    ASSERT_TRUE(length >= 1 && length <= code.size()) << "at " << start;
    ASSERT_TRUE(IsWellFormed(operations)) << Show(GetParam(), operations);
    ASSERT_NE(lifter_->Disassemble(code, -start).text, "") << "at " << start;
  }
}

TEST_P(LifterTest, ResultsDoNotDependOnWhatWasLiftedBefore) {
  // Enough to make a lifter that remembers instructions forget them again.
  const std::vector<uint8_t> bytes = RandomBytes(600'000);
  const std::unique_ptr<Lifter> other = Lifter::For(GetParam(), /*is_kernel=*/false);
  for (size_t start = 0; start < bytes.size(); ++start) {
    std::vector<Operation> seasoned;
    lifter_->Lift(Bytes(bytes).subspan(start), start, seasoned);
    if (start % 64 != 0) continue;
    std::vector<Operation> fresh(3);
    other->Lift(Bytes(bytes).subspan(start), start, fresh);
    ASSERT_EQ(Show(GetParam(), std::span(fresh).subspan(3)), Show(GetParam(), seasoned));
  }
}

TEST_P(LifterTest, UndecodableBytesClobberEveryRegister) {
  const std::vector<uint8_t> bytes = {0x06, 0x00, 0x40, 0x02};
  std::vector<Operation> operations;
  lifter_->Lift(bytes, 0, operations);
  EXPECT_EQ(WrittenRegisters(operations), LowBits(kMaxGeneralRegisters));
}

INSTANTIATE_TEST_SUITE_P(EveryCpu, LifterTest,
                         testing::Values(Cpu::kX86_64, Cpu::kArm64, Cpu::kPpc64le));

TEST(UnsupportedCpuTest, HasNoLifterAndNoAbi) {
  EXPECT_EQ(Lifter::For(Cpu::kUnsupported, /*is_kernel=*/false), nullptr);
  EXPECT_EQ(AbiOf(Cpu::kUnsupported), nullptr);
}

}  // namespace
}  // namespace typesight
