#include "core/arch/x86_64/translate.h"

#include <algorithm>
#include <span>

#include "core/arch/x86_64/effects.h"
#include "core/arch/x86_64/x86_64.h"

namespace typesight::x86_64 {
namespace {

class Translator {
 public:
  Translator(const cs_insn& instruction, std::string_view name, bool is_kernel,
             Register destination, Emitter& emit)
      : instruction_(instruction),
        name_(name),
        is_kernel_(is_kernel),
        emit_(emit),
        operands_(instruction, DataClassOf(instruction, name), is_kernel, emit),
        has_destination_(destination != kNoRegister),
        target_(has_destination_          ? destination
                : operands_.IsHighByte(0) ? kNoRegister
                                          : operands_.Target(0)),
        width_(operands_[0].size) {}

  std::optional<DisplacementUse> Run() {
    const bool modelled = ControlFlow() || Stack() || StringStep() || BitMask() || Exchange() ||
                          Comparison() || StoreValue() || Copy() || Arithmetic();
    if (!modelled) ApplyEffects();
    return operands_.displacement_use();
  }

 private:
  // Each of these emits its kind of instruction and returns true, or emits nothing.
  bool ControlFlow();
  bool Stack();
  bool StringStep();
  bool BitMask();
  bool Exchange();
  bool Comparison();
  bool StoreValue();
  bool Copy();
  bool Arithmetic();

  void ApplyEffects();
  void Move();
  void Add(int sign);
  void MultiplySigned();
  void MaskRegister(uint64_t bits);

  template <typename... Ids>
  bool Is(Ids... ids) const {
    return ((instruction_.id == ids) || ...);
  }

  bool InGroup(uint8_t group) const {
    const cs_detail& details = *instruction_.detail;
    return std::ranges::count(std::span(details.groups, details.groups_count), group) != 0;
  }

  const cs_insn& instruction_;
  const std::string_view name_;
  const bool is_kernel_;
  Emitter& emit_;
  Operands operands_;
  const bool has_destination_;  // Apart from the first operand.
  const Register target_;       // The destination, if it is the low bytes of a general register.
  const uint16_t width_;        // The destination's.
};

// All that is known of an instruction that is not modelled: what it touches.
void Translator::ApplyEffects() {
  const Effects effects = EffectsOf(instruction_);
  if (effects.first == FirstOperand::kUntouched) return;
  for (int i = 0; i < operands_.count(); ++i) {
    if (!operands_.IsMemory(i)) continue;
    Opcode code = Opcode::kLoad;
    if (i == 0 && effects.first == FirstOperand::kWritten) code = Opcode::kStore;
    if (i == 0 && effects.first == FirstOperand::kUpdated && !has_destination_)
      code = Opcode::kUpdate;
    operands_.Access(i, {.code = code});
  }
  if (effects.first != FirstOperand::kRead)
    emit_.Clobber(has_destination_ ? target_ : operands_.Target(0));
  if (Is(X86_INS_MULX, X86_INS_XCHG, X86_INS_XADD)) emit_.Clobber(operands_.Target(1));
  emit_.ClobberAll(effects.also_writes);
}

bool Translator::ControlFlow() {
  if (Is(X86_INS_CALL, X86_INS_JMP)) {
    operands_.Transfer(Is(X86_INS_CALL) ? Opcode::kCall : Opcode::kJump);
  } else if (InGroup(CS_GRP_BRANCH_RELATIVE)) {
    emit_.ClobberAll(EffectsOf(instruction_).also_writes);
    operands_.Transfer(Opcode::kBranch);
  } else if (Is(X86_INS_RET)) {
    emit_.Transfer(Opcode::kReturn);
  } else if (InGroup(CS_GRP_RET) || InGroup(CS_GRP_IRET) || Is(X86_INS_LJMP)) {
    ApplyEffects();
    emit_.Transfer(Opcode::kTrap);
  } else if (Is(X86_INS_UD0, X86_INS_UD1, X86_INS_UD2, X86_INS_INT3, X86_INS_HLT)) {
    // The kernel's WARN is a ud2 that its handler steps over.
    if (!is_kernel_) emit_.Transfer(Opcode::kTrap);
  } else {
    return false;
  }
  return true;
}

bool Translator::Stack() {
  const int64_t step = instruction_.detail->x86.prefix[2] == X86_PREFIX_OPSIZE ? 2 : 8;
  if (Is(X86_INS_PUSH, X86_INS_PUSHF, X86_INS_PUSHFQ)) {
    if (operands_.IsMemory(0)) operands_.Read(0);
    emit_.Assign(kRsp, {.base = kRsp, .constant = -step});
  } else if (Is(X86_INS_POP, X86_INS_POPF, X86_INS_POPFQ)) {
    emit_.Assign(kRsp, {.base = kRsp, .constant = step});
    ApplyEffects();
  } else if (Is(X86_INS_LEAVE)) {
    emit_.Assign(kRsp, {.base = kRbp, .constant = step});
    emit_.Clobber(kRbp);
  } else {
    return false;
  }
  return true;
}

// movs, cmps, stos, lods, scas, ins and outs. Compilers keep the direction flag clear.
bool Translator::StringStep() {
  const cs_x86& details = instruction_.detail->x86;
  const uint8_t opcode = details.opcode[0] & 0xfe;
  const bool compares = opcode == 0xa6 || opcode == 0xae;
  const bool moves = opcode == 0xa4 || opcode == 0xaa || opcode == 0xac || (opcode & 0xfc) == 0x6c;
  if (!compares && !moves) return false;

  // Capstone drops the prefix where it takes movsd for the SSE instruction.
  const bool repeats = std::ranges::any_of(std::span(instruction_.bytes, instruction_.size),
                                           [](uint8_t byte) { return (byte & 0xfe) == 0xf2; });
  if (repeats) operands_.set_data(DataClass::kRepeated);
  for (const int i : {1, 0}) {
    if (!operands_.IsMemory(i)) continue;
    const bool stores = i == 0 && !compares;
    operands_.Access(i, {.code = stores ? Opcode::kStore : Opcode::kLoad,
                         .source = stores && opcode == 0xaa ? operands_.Target(1) : kNoRegister});
  }
  if (opcode == 0xac) emit_.Clobber(kRax);
  if (repeats) emit_.Clobber(kRcx);
  for (const int i : {1, 0}) {
    if (!operands_.IsMemory(i)) continue;
    const Register pointer = WholeRegister(operands_[i].mem.base);
    if (repeats) {
      emit_.Clobber(pointer);
    } else {
      emit_.Assign(pointer, {.base = pointer, .constant = operands_[i].size}, details.addr_size);
    }
  }
  return true;
}

// Instructions that test or change bits which an immediate names.
bool Translator::BitMask() {
  const bool one_bit = Is(X86_INS_BT, X86_INS_BTS, X86_INS_BTR, X86_INS_BTC);
  if (!one_bit && !Is(X86_INS_TEST, X86_INS_AND, X86_INS_OR, X86_INS_XOR)) return false;
  if (!operands_.IsImmediate(1)) return false;

  uint64_t bits = operands_.Value(1).constant;
  if (one_bit) bits = uint64_t{1} << (bits & (8 * width_ - 1));
  if (Is(X86_INS_AND)) bits = ~bits;
  bits &= LowBytes(width_);
  if (operands_.IsMemory(0) && !has_destination_) {
    const bool tests = Is(X86_INS_TEST, X86_INS_BT);
    operands_.Access(0, {.code = tests ? Opcode::kLoad : Opcode::kUpdate, .bits = bits});
  } else {
    MaskRegister(bits);
  }
  return true;
}

void Translator::MaskRegister(uint64_t bits) {
  const Register whole = operands_.IsMemory(0) ? operands_.Read(0) : operands_.Target(0);
  const Register result = has_destination_ ? target_ : whole;
  const uint16_t width = operands_.IsHighByte(0) ? 8 : width_;
  if (operands_.IsHighByte(0)) bits <<= 8;
  if (Is(X86_INS_TEST, X86_INS_BT)) return emit_.And(kNoRegister, whole, bits, width);
  if (Is(X86_INS_AND, X86_INS_BTR)) return emit_.And(result, whole, ~bits, width);
  if (Is(X86_INS_OR, X86_INS_BTS)) return emit_.Or(result, whole, bits, width);
  emit_.Insert(result, whole, bits, width);
}

bool Translator::Exchange() {
  if (!Is(X86_INS_XCHG, X86_INS_XADD, X86_INS_CMPXCHG)) return false;
  if (operands_.IsHighByte(0) || operands_.IsHighByte(1)) return false;
  const Register other = operands_.Target(1);
  if (operands_.IsMemory(0)) {
    operands_.Access(0, {.code = Opcode::kUpdate,
                         .target = Is(X86_INS_CMPXCHG) ? Register{kRax} : other,
                         .source = Is(X86_INS_XADD) ? kNoRegister : other});
    return true;
  }
  if (!Is(X86_INS_XCHG) || operands_.IsMemory(1)) return false;
  emit_.Assign(kFirstScratch, {.base = target_});
  emit_.Assign(target_, {.base = other}, width_);
  emit_.Assign(other, {.base = kFirstScratch}, width_);
  return true;
}

bool Translator::Comparison() {
  if (!Is(X86_INS_CMP)) return false;
  const Register left = operands_.Read(0);
  Sum right = operands_.Value(1);
  right.constant &= static_cast<int64_t>(LowBytes(width_));
  emit_.Compare(left, right, width_);
  return true;
}

bool Translator::StoreValue() {
  if (!Is(X86_INS_MOV, X86_INS_MOVABS, X86_INS_MOVNTI) || !operands_.IsMemory(0)) return false;
  const Sum value = operands_.Value(1);
  operands_.Access(0, {.code = Opcode::kStore,
                       .source = value.base,
                       .stores_constant = operands_.IsImmediate(1),
                       .bits = value.constant & LowBytes(width_)});
  return true;
}

bool Translator::Copy() {
  if (Is(X86_INS_CDQE, X86_INS_CWDE)) {
    emit_.Extend(kRax, kRax, Is(X86_INS_CDQE) ? 4 : 2, /*is_signed=*/true);
    return true;
  }
  if (target_ == kNoRegister) return false;
  if (Is(X86_INS_MOV, X86_INS_MOVABS, X86_INS_MOVZX, X86_INS_MOVSX, X86_INS_MOVSXD)) {
    Move();
  } else if (Is(X86_INS_LEA) && operands_.IsMemory(1)) {
    const uint16_t width = std::min<uint16_t>(width_, instruction_.detail->x86.addr_size);
    operands_.UseAddress(1, {.code = Opcode::kAssign, .target = target_, .width = width});
  } else if (name_.starts_with("cmov")) {
    emit_.Select(target_, {operands_.Read(0), operands_.Read(1)}, width_);
  } else if (Is(X86_INS_RDFSBASE) && !is_kernel_) {
    emit_.Assign(target_, {.base = kThreadPointer}, width_);
  } else {
    return false;
  }
  return true;
}

void Translator::Move() {
  if (operands_.IsImmediate(1)) {
    const uint64_t value = operands_[1].imm & LowBytes(width_);
    if (width_ >= 4) return emit_.Constant(target_, value);
    return emit_.Assign(target_, {.constant = static_cast<int64_t>(value)}, width_);
  }
  if (!operands_.IsMemory(1)) {
    return emit_.Extend(target_, operands_.Read(1), std::min<uint16_t>(operands_[1].size, width_),
                        Is(X86_INS_MOVSX, X86_INS_MOVSXD));
  }
  // The first word at the thread pointer is the thread pointer.
  const x86_op_mem& memory = operands_[1].mem;
  const bool is_self = !is_kernel_ && operands_[1].size == 8 && memory.segment == X86_REG_FS &&
                       memory.base == X86_REG_INVALID && memory.index == X86_REG_INVALID &&
                       memory.disp == 0;
  operands_.Access(1, {.code = Opcode::kLoad, .target = is_self ? kNoRegister : target_});
  if (is_self) emit_.Assign(target_, {.base = kThreadPointer});
}

bool Translator::Arithmetic() {
  if (target_ == kNoRegister) return false;
  const bool by_constant = operands_.IsImmediate(1);
  const unsigned count = by_constant ? operands_[1].imm & (width_ == 8 ? 63 : 31) : 0;
  if (Is(X86_INS_XOR, X86_INS_SUB) && operands_.AreOneRegister()) {
    emit_.Assign(target_, {}, width_ >= 4 ? 8 : width_);
  } else if (Is(X86_INS_ADD, X86_INS_SUB)) {
    Add(Is(X86_INS_ADD) ? 1 : -1);
  } else if (Is(X86_INS_INC, X86_INS_DEC)) {
    emit_.Assign(target_, {.base = operands_.Read(0), .constant = Is(X86_INS_INC) ? 1 : -1},
                 width_);
  } else if (Is(X86_INS_NEG, X86_INS_NOT)) {
    emit_.Assign(target_,
                 {.index = operands_.Read(0), .scale = -1, .constant = Is(X86_INS_NOT) ? -1 : 0},
                 width_);
  } else if (Is(X86_INS_IMUL) && operands_.count() > 1) {
    MultiplySigned();
  } else if (Is(X86_INS_SHL, X86_INS_SAL) && by_constant) {
    emit_.ShiftLeft(target_, operands_.Read(0), count, width_);
  } else if (Is(X86_INS_SHR, X86_INS_SAR) && by_constant) {
    emit_.ShiftRight(target_, operands_.Read(0), count, width_);
  } else if (Is(X86_INS_AND, X86_INS_OR) && !by_constant) {
    emit_.MaskByRegister(Is(X86_INS_AND) ? Opcode::kAnd : Opcode::kOr, target_, operands_.Read(0),
                         operands_.Read(1), width_);
  } else {
    return false;
  }
  return true;
}

void Translator::Add(int sign) {
  const Sum term = operands_.Value(1);
  emit_.Assign(target_,
               {.base = operands_.Read(0),
                .index = term.base,
                .scale = term.base == kNoRegister ? 1 : sign,
                .constant = sign * term.constant},
               width_);
}

void Translator::MultiplySigned() {
  const Register factor = operands_.Read(1);
  if (operands_.count() == 2) return emit_.Multiply(target_, operands_.Read(0), factor, width_);
  const auto scale = static_cast<int32_t>(operands_.Value(2).constant);
  emit_.Assign(target_, {.index = factor, .scale = scale}, width_);
}

}  // namespace

std::optional<DisplacementUse> Translate(const cs_insn& instruction, std::string_view name,
                                         bool is_kernel, Register destination, Emitter& emit) {
  return Translator(instruction, name, is_kernel, destination, emit).Run();
}

}  // namespace typesight::x86_64
