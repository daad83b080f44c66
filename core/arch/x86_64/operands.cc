#include "core/arch/x86_64/operands.h"

#include <array>

#include "core/arch/x86_64/effects.h"
#include "core/arch/x86_64/x86_64.h"

namespace typesight::x86_64 {
namespace {

// The first two scratch registers hold the values of the destination and of a source.
constexpr Register kBaseScratch = kFirstScratch + 2;
constexpr Register kIndexScratch = kFirstScratch + 3;

constexpr auto kWholeRegisters = [] {
  std::array<Register, X86_REG_ENDING> whole{};
  whole.fill(kNoRegister);
  const auto parts = [&whole](Register number, auto... names) { ((whole[names] = number), ...); };
  parts(kRax, X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH);
  parts(kRdx, X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH);
  parts(kRcx, X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH);
  parts(kRbx, X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH);
  parts(kRsi, X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL);
  parts(kRdi, X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL);
  parts(kRbp, X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL);
  parts(kRsp, X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL);
  for (int i = 0; i < 8; ++i) {
    parts(kR8 + i, X86_REG_R8 + i, X86_REG_R8D + i, X86_REG_R8W + i, X86_REG_R8B + i);
  }
  return whole;
}();

bool IsRelative(const x86_op_mem& memory) {
  return memory.base == X86_REG_RIP || memory.base == X86_REG_EIP;
}

}  // namespace

Register WholeRegister(x86_reg name) { return kWholeRegisters[name]; }

Operands::Operands(const cs_insn& instruction, DataClass data, bool is_kernel, Emitter& emit)
    : instruction_(instruction),
      details_(instruction.detail->x86),
      data_(data),
      is_kernel_(is_kernel),
      emit_(emit) {}

bool Operands::IsHighByte(int i) const {
  if ((*this)[i].type != X86_OP_REG) return false;
  const x86_reg name = (*this)[i].reg;
  return name == X86_REG_AH || name == X86_REG_BH || name == X86_REG_CH || name == X86_REG_DH;
}

bool Operands::AreOneRegister() const {
  return Target(0) != kNoRegister && Target(0) == Target(1) && (*this)[0].reg == (*this)[1].reg;
}

Register Operands::Target(int i) const {
  return (*this)[i].type == X86_OP_REG ? WholeRegister((*this)[i].reg) : kNoRegister;
}

Register Operands::Read(int i) {
  const Register scratch = kFirstScratch + (i == 0 ? 0 : 1);
  if (IsMemory(i)) {
    Access(i, {.code = Opcode::kLoad, .target = scratch});
  } else if (IsHighByte(i)) {
    emit_.And(scratch, Target(i), 0xff, /*width=*/8, /*shift=*/8);
  } else if (Target(i) == kNoRegister) {
    emit_.Clobber(scratch);
  } else {
    return Target(i);
  }
  return scratch;
}

Sum Operands::Value(int i) {
  if (!IsImmediate(i)) return {.base = Read(i)};
  // Capstone extends some immediates with their sign and some without.
  const unsigned size = (*this)[0].size;
  return {.constant = SignExtend((*this)[i].imm, size == 0 || size > 8 ? 64 : 8 * size)};
}

void Operands::Access(int i, Operation access) {
  const x86_op_mem& memory = (*this)[i].mem;
  access.width = WidthOf(instruction_, (*this)[i]);
  access.data = data_;
  access.sum = EffectiveAddress(memory);
  if (details_.addr_size == 4) {
    UseAddress(i, {.code = Opcode::kAssign, .target = kBaseScratch, .width = 4});
    access.sum = InSegment(memory.segment, {.base = kBaseScratch});
    return emit_.Append(access);
  }
  access.sum = InSegment(memory.segment, access.sum);
  AppendDisplaced(access, IsRelative(memory));
}

void Operands::UseAddress(int i, Operation operation) {
  operation.sum = EffectiveAddress((*this)[i].mem);
  AppendDisplaced(operation, IsRelative((*this)[i].mem));
}

void Operands::Transfer(Opcode code) {
  if (!IsImmediate(0)) return emit_.Transfer(code, {.base = Read(0)});
  AppendDisplaced({.code = code, .sum = {.constant = (*this)[0].imm}}, /*relative=*/true);
}

Sum Operands::EffectiveAddress(const x86_op_mem& memory) {
  Sum address = {.base = WholeRegister(memory.base),
                 .index = WholeRegister(memory.index),
                 .constant = WrappingAdd(memory.disp, IsRelative(memory) ? instruction_.size : 0)};
  // A gather or a scatter has a vector of indexes.
  if (IsVectorRegister(memory.index)) {
    address.index = kIndexScratch;
    emit_.Clobber(kIndexScratch);
  }
  if (address.index != kNoRegister) address.scale = memory.scale;
  return address;
}

Sum Operands::InSegment(x86_reg segment, Sum address) {
  if (segment != X86_REG_FS && segment != X86_REG_GS) return address;
  if ((segment == X86_REG_GS) != is_kernel_) {
    emit_.Clobber(kBaseScratch);
    return {.base = kBaseScratch, .constant = address.constant};
  }
  const Register start = is_kernel_ ? kPerCpuOffset : kThreadPointer;
  if (address.base != kNoRegister) emit_.Assign(kBaseScratch, {start, address.base});
  address.base = address.base == kNoRegister ? start : kBaseScratch;
  return address;
}

void Operands::AppendDisplaced(const Operation& operation, bool relative) {
  displacement_use_ = {.operation = static_cast<uint8_t>(emit_.size()), .relative = relative};
  emit_.Append(operation);
}

}  // namespace typesight::x86_64
