// What the tests of the lifters share: operations as text, and objdump as a source of instructions.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/arch/lifter.h"

namespace typesight {

// Such as "rax = load8 [rdi+rsi*8+0x10]; rdi = rdi+0x8". Scratch registers are t0 to t3.
std::string Show(Cpu cpu, std::span<const Operation> operations);

struct Listed {
  Address address = 0;
  std::vector<uint8_t> bytes;
  std::string mnemonic;
  std::string operands;
};

// Every instruction that objdump finds in a file's code.
std::vector<Listed> ListInstructions(Cpu cpu, const std::string& path);

// Assembles `lines`, one instruction each, the first at address 0.
std::vector<Listed> Assemble(Cpu cpu, const std::vector<std::string>& lines);

std::vector<Operation> Lifted(Lifter& lifter, const Listed& instruction);

// Every case is taken to lie here.
inline constexpr Address kCaseAddress = 0x1000;

struct LiftingCase {
  const char* assembly;
  const char* operations;  // As Show puts them.
};

struct PrintingCase {
  const char* assembly;  // Is expected back.
  const char* memory_operand;
};

void ExpectLifting(Cpu cpu, bool is_kernel, const std::vector<LiftingCase>& cases);
void ExpectPrinting(Cpu cpu, const std::vector<PrintingCase>& cases);

RegisterSet WrittenRegisters(std::span<const Operation> operations);

}  // namespace typesight
