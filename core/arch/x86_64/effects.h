// What instructions read and write. Capstone's own flags are wrong too often to use: they have
// vector stores as reads, `test` as a write and `syscall` as writing nothing.
#pragma once

#include <capstone/capstone.h>

#include <string_view>

#include "core/arch/operation.h"

namespace typesight::x86_64 {

// What happens to the first operand, in Intel's order. The others are only read.
enum class FirstOperand : uint8_t {
  kWritten,
  kRead,
  kUpdated,
  kUntouched,  // No-ops, prefetches and cache maintenance.
};

struct Effects {
  FirstOperand first = FirstOperand::kWritten;
  RegisterSet also_writes = 0;  // Registers that are not operands.
};

bool IsVectorRegister(x86_reg name);

Effects EffectsOf(const cs_insn& instruction);

// What the instruction called `name` takes its memory operand for.
DataClass DataClassOf(const cs_insn& instruction, std::string_view name);

// The size of a memory operand, or 0 where that depends on the CPU or is not known.
uint16_t WidthOf(const cs_insn& instruction, const cs_x86_op& memory);

}  // namespace typesight::x86_64
