#include "core/arch/x86_64/effects.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <span>

#include "core/arch/x86_64/x86_64.h"

namespace typesight::x86_64 {
namespace {

using Instructions = std::initializer_list<x86_insn>;
using EffectsTable = std::array<Effects, X86_INS_ENDING>;

constexpr void ListFirstOperands(EffectsTable& table) {
  const auto mark = [&table](FirstOperand first, Instructions instructions) {
    for (const x86_insn id : instructions) table[id].first = first;
  };
  mark(FirstOperand::kUpdated,
       {X86_INS_ADC,     X86_INS_ADD,     X86_INS_AND,       X86_INS_BTC,        X86_INS_BTR,
        X86_INS_BTS,     X86_INS_CMPXCHG, X86_INS_CMPXCHG8B, X86_INS_CMPXCHG16B, X86_INS_DEC,
        X86_INS_INC,     X86_INS_NEG,     X86_INS_NOT,       X86_INS_OR,         X86_INS_RCL,
        X86_INS_RCR,     X86_INS_ROL,     X86_INS_ROR,       X86_INS_SAL,        X86_INS_SAR,
        X86_INS_SBB,     X86_INS_SHL,     X86_INS_SHLD,      X86_INS_SHR,        X86_INS_SHRD,
        X86_INS_SUB,     X86_INS_XADD,    X86_INS_XCHG,      X86_INS_XOR,        X86_INS_RSTORSSP,
        X86_INS_CLRSSBSY});
  mark(FirstOperand::kRead,
       {X86_INS_BT,       X86_INS_CMP,       X86_INS_TEST,      X86_INS_MUL,     X86_INS_DIV,
        X86_INS_IDIV,     X86_INS_OUT,       X86_INS_LCALL,     X86_INS_LJMP,    X86_INS_PTWRITE,
        X86_INS_UMONITOR, X86_INS_UMWAIT,    X86_INS_TPAUSE,    X86_INS_INCSSPD, X86_INS_INCSSPQ,
        X86_INS_WRFSBASE, X86_INS_WRGSBASE,  X86_INS_LGDT,      X86_INS_LIDT,    X86_INS_LLDT,
        X86_INS_LMSW,     X86_INS_LTR,       X86_INS_VERR,      X86_INS_VERW,    X86_INS_INVEPT,
        X86_INS_INVPCID,  X86_INS_INVVPID,   X86_INS_VMCLEAR,   X86_INS_VMPTRLD, X86_INS_VMWRITE,
        X86_INS_VMXON,    X86_INS_VMLOAD,    X86_INS_VMSAVE,    X86_INS_VMRUN,   X86_INS_LDMXCSR,
        X86_INS_VLDMXCSR, X86_INS_FXRSTOR,   X86_INS_FXRSTOR64, X86_INS_XRSTOR,  X86_INS_XRSTOR64,
        X86_INS_XRSTORS,  X86_INS_XRSTORS64, X86_INS_MOVDIR64B});
  mark(FirstOperand::kRead,
       {X86_INS_FLD,  X86_INS_FILD,  X86_INS_FBLD,  X86_INS_FLDCW, X86_INS_FLDENV, X86_INS_FRSTOR,
        X86_INS_FADD, X86_INS_FIADD, X86_INS_FSUB,  X86_INS_FISUB, X86_INS_FSUBR,  X86_INS_FISUBR,
        X86_INS_FMUL, X86_INS_FIMUL, X86_INS_FDIV,  X86_INS_FIDIV, X86_INS_FDIVR,  X86_INS_FIDIVR,
        X86_INS_FCOM, X86_INS_FCOMP, X86_INS_FICOM, X86_INS_FICOMP});
  mark(FirstOperand::kUntouched,
       {X86_INS_NOP, X86_INS_PREFETCH, X86_INS_PREFETCHNTA, X86_INS_PREFETCHT0, X86_INS_PREFETCHT1,
        X86_INS_PREFETCHT2, X86_INS_PREFETCHW, X86_INS_PREFETCHWT1, X86_INS_CLDEMOTE,
        X86_INS_CLFLUSH, X86_INS_CLFLUSHOPT, X86_INS_CLWB, X86_INS_INVLPG, X86_INS_INVLPGA,
        X86_INS_BNDCL, X86_INS_BNDCN, X86_INS_BNDCU, X86_INS_BNDMK});
}

constexpr void ListImplicitWrites(EffectsTable& table) {
  const auto writes = [&table](RegisterSet registers, Instructions instructions) {
    for (const x86_insn id : instructions) table[id].also_writes = registers;
  };
  writes(SetOf(kRax),
         {X86_INS_CBW, X86_INS_CWDE, X86_INS_CDQE, X86_INS_LAHF, X86_INS_XLATB, X86_INS_CMPXCHG,
          X86_INS_XBEGIN, X86_INS_XABORT, X86_INS_INT, X86_INS_VMCALL, X86_INS_VMMCALL});
  writes(SetOf(kRdx), {X86_INS_CWD, X86_INS_CDQ, X86_INS_CQO});
  writes(SetOf(kRcx), {X86_INS_LOOP, X86_INS_LOOPE, X86_INS_LOOPNE, X86_INS_PCMPESTRI,
                       X86_INS_PCMPISTRI, X86_INS_VPCMPESTRI, X86_INS_VPCMPISTRI});
  writes(SetOf(kRax, kRdx),
         {X86_INS_MUL, X86_INS_DIV, X86_INS_IDIV, X86_INS_CMPXCHG8B, X86_INS_CMPXCHG16B,
          X86_INS_RDTSC, X86_INS_RDMSR, X86_INS_RDPMC, X86_INS_RDPKRU, X86_INS_XGETBV});
  writes(SetOf(kRax, kRdx, kRcx), {X86_INS_RDTSCP});
  writes(SetOf(kRax, kRdx, kRcx, kRbx), {X86_INS_CPUID, X86_INS_PCONFIG, X86_INS_GETSEC,
                                         X86_INS_ENCLS, X86_INS_ENCLU, X86_INS_ENCLV});
  writes(SetOf(kRax, kRcx, kR11), {X86_INS_SYSCALL});
  writes(SetOf(kRsp, kRbp), {X86_INS_ENTER});
  writes(SetOf(kRax, kRdx, kRcx, kRbx, kRsi, kRdi),
         {X86_INS_MONTMUL, X86_INS_XSTORE, X86_INS_XSHA1, X86_INS_XSHA256, X86_INS_XCRYPTCBC,
          X86_INS_XCRYPTCFB, X86_INS_XCRYPTCTR, X86_INS_XCRYPTECB, X86_INS_XCRYPTOFB});
  writes(kAllRegisters,
         {X86_INS_SYSENTER, X86_INS_VMRUN, X86_INS_VMLAUNCH, X86_INS_VMRESUME, X86_INS_LCALL});
}

constexpr EffectsTable kEffects = [] {
  EffectsTable table;
  table.fill({});
  ListFirstOperands(table);
  ListImplicitWrites(table);
  return table;
}();

bool StartsWithAny(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [name](auto prefix) { return name.starts_with(prefix); });
}

bool UsesVectorRegister(const cs_x86& details) {
  return std::ranges::any_of(std::span(details.operands, details.op_count),
                             [](const auto& operand) {
                               return operand.type == X86_OP_REG && IsVectorRegister(operand.reg);
                             });
}

DataClass VectorDataClass(std::string_view name) {
  if (name.starts_with('v')) name.remove_prefix(1);
  if (StartsWithAny(name, {"cvtsi", "cvtusi"})) return DataClass::kAny;
  if (StartsWithAny(name, {"movss", "movsd", "cvts", "cvtt", "cvtps", "cvtpd"})) {
    return DataClass::kFloat;
  }
  // Compilers move and shuffle anything at all with the instructions that are named for floats.
  if (StartsWithAny(name, {"p", "mov", "cvt", "and", "or", "xor", "shuf", "unpck", "blend",
                           "insert", "extract", "broadcast", "maskmov"})) {
    return DataClass::kVector;
  }
  const bool computes =
      name.ends_with("ss") || name.ends_with("sd") || name.ends_with("ps") || name.ends_with("pd");
  return computes ? DataClass::kFloat : DataClass::kVector;
}

}  // namespace

bool IsVectorRegister(x86_reg name) {
  return (name >= X86_REG_XMM0 && name <= X86_REG_ZMM31) ||
         (name >= X86_REG_MM0 && name <= X86_REG_MM7);
}

Effects EffectsOf(const cs_insn& instruction) {
  // With one operand, imul is mul's twin.
  const bool widens = instruction.id == X86_INS_IMUL && instruction.detail->x86.op_count == 1;
  Effects effects = kEffects[widens ? unsigned{X86_INS_MUL} : instruction.id];
  // Multiplying or dividing by a byte uses %ah in place of %dl.
  if (instruction.detail->x86.opcode[0] == 0xf6) effects.also_writes &= ~SetOf(kRdx);
  return effects;
}

DataClass DataClassOf(const cs_insn& instruction, std::string_view name) {
  if (name.starts_with("movsx")) return DataClass::kSigned;
  if (UsesVectorRegister(instruction.detail->x86) || StartsWithAny(name, {"cvt", "vcvt"})) {
    return VectorDataClass(name);
  }
  const bool x87_float = name.starts_with('f') &&
                         !StartsWithAny(name, {"fi", "fb", "fn", "fx", "fr", "fldcw", "fldenv"});
  return x87_float ? DataClass::kFloat : DataClass::kAny;
}

uint16_t WidthOf(const cs_insn& instruction, const cs_x86_op& memory) {
  const auto is = [&instruction](Instructions instructions) {
    return std::ranges::count(instructions, instruction.id) != 0;
  };
  if (IsVectorRegister(memory.mem.index)) return 0;  // A gather or a scatter.
  if (is({X86_INS_COMISS, X86_INS_VCOMISS})) return 4;
  if (is({X86_INS_COMISD, X86_INS_VCOMISD, X86_INS_RSTORSSP, X86_INS_CLRSSBSY})) return 8;
  if (is({X86_INS_FNSTSW})) return 2;
  if (is({X86_INS_FXSAVE, X86_INS_FXSAVE64, X86_INS_FXRSTOR, X86_INS_FXRSTOR64})) return 512;
  if (is({X86_INS_FLDENV, X86_INS_FNSTENV, X86_INS_FNSAVE, X86_INS_FRSTOR, X86_INS_XSAVE,
          X86_INS_XSAVE64, X86_INS_XSAVEC, X86_INS_XSAVEC64, X86_INS_XSAVEOPT, X86_INS_XSAVEOPT64,
          X86_INS_XSAVES, X86_INS_XSAVES64, X86_INS_XRSTOR, X86_INS_XRSTOR64, X86_INS_XRSTORS,
          X86_INS_XRSTORS64})) {
    return 0;
  }
  return memory.size;
}

}  // namespace typesight::x86_64
