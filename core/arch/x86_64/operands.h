#pragma once

#include <capstone/capstone.h>

#include <optional>

#include "core/arch/emitter.h"

namespace typesight::x86_64 {

// The general register that `name` is, or is part of; otherwise kNoRegister.
Register WholeRegister(x86_reg name);

// Which operation of an instruction holds its displacement, as part of Sum::constant.
struct DisplacementUse {
  uint8_t operation = 0;
  bool relative = false;  // The constant also counts from the instruction's address.
};

// Emits the reads and writes of one instruction's operands, which are numbered in Intel's order:
// the destination is 0. Addresses are those of an instruction at address 0.
class Operands {
 public:
  Operands(const cs_insn& instruction, DataClass data, bool is_kernel, Emitter& emit);

  int count() const { return details_.op_count; }
  const cs_x86_op& operator[](int i) const { return details_.operands[i]; }
  bool IsMemory(int i) const { return (*this)[i].type == X86_OP_MEM; }
  bool IsImmediate(int i) const { return (*this)[i].type == X86_OP_IMM; }
  bool IsHighByte(int i) const;  // %ah, %bh, %ch or %dh.
  bool AreOneRegister() const;   // Operands 0 and 1.

  // The general register that writing the operand changes, or kNoRegister.
  Register Target(int i) const;

  // A register whose low bytes hold the operand: a scratch one unless it is a general register.
  Register Read(int i);

  // The same as a sum, so that an immediate stays a constant.
  Sum Value(int i);

  // Emits `access`, with the address, width and class of the memory operand.
  void Access(int i, Operation access);

  // Emits `operation` on the operand's address, for lea, or on its destination, for a branch.
  void UseAddress(int i, Operation operation);
  void Transfer(Opcode code);

  void set_data(DataClass data) { data_ = data; }
  std::optional<DisplacementUse> displacement_use() const { return displacement_use_; }

 private:
  Sum EffectiveAddress(const x86_op_mem& memory);
  Sum InSegment(x86_reg segment, Sum address);
  void AppendDisplaced(const Operation& operation, bool relative);

  const cs_insn& instruction_;
  const cs_x86& details_;
  DataClass data_;
  bool is_kernel_;
  Emitter& emit_;
  std::optional<DisplacementUse> displacement_use_;
};

}  // namespace typesight::x86_64
