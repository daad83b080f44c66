#include <memory>
#include <vector>

#include "core/arch/abi.h"
#include "core/arch/lifter.h"
#include "tests/fuzz/targets.h"

namespace typesight {
namespace {

// The analysis indexes arrays by register, and relies on all of this without checking.
void CheckOperations(std::span<const Operation> operations) {
  const auto is_writable = [&](Register number) {
    return number == kNoRegister || number < kMaxGeneralRegisters ||
           (number >= kFirstScratch && number < kThreadPointer);
  };
  const auto is_readable = [&](Register number) {
    return is_writable(number) || (number >= kThreadPointer && number <= kCurrentTask);
  };
  for (const Operation& operation : operations) {
    Require(is_writable(operation.target) && is_readable(operation.source));
    Require(is_readable(operation.sum.base) && is_readable(operation.sum.index));
    Require(operation.shift < 64);
    Require(operation.accesses_memory() || (operation.width >= 1 && operation.width <= 8));
    Require(!operation.transfers_control() || &operation == &operations.back());
  }
}

// The input is a byte that tells the kernel's code from a program's, an address, and the code.
template <Cpu cpu>
void FuzzLifter(Bytes input) {
  ByteReader reader(input);
  const std::unique_ptr<Lifter> lifter = Lifter::For(cpu, reader.Fixed<uint8_t>() % 2 != 0);
  const Abi& abi = *AbiOf(cpu);
  auto address = reader.Fixed<Address>();
  std::vector<Operation> operations;
  Bytes previous;
  while (!reader.done()) {
    const Bytes code = reader.rest();
    operations.clear();
    const size_t length = lifter->Lift(code, address, operations);
    Require(length >= 1 && length <= code.size());
    CheckOperations(operations);

    const Disassembly disassembly = lifter->Disassemble(code, address);
    Require(!disassembly.text.empty());
    Require(disassembly.text.find(disassembly.memory_operand) != std::string::npos);

    const Bytes instruction = reader.Take(length);
    if (abi.are_fused != nullptr && !previous.empty()) abi.are_fused(previous, instruction);
    previous = instruction;
    address += length;
  }
}

// Random bytes are instructions often enough.
Seeds NoCode() { return {std::string(32, '\0')}; }

}  // namespace

const FuzzTarget kX86Target = {"x86_64", FuzzLifter<Cpu::kX86_64>, NoCode};
const FuzzTarget kArm64Target = {"arm64", FuzzLifter<Cpu::kArm64>, NoCode};
const FuzzTarget kPpc64leTarget = {"ppc64le", FuzzLifter<Cpu::kPpc64le>, NoCode};

}  // namespace typesight
