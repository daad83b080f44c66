// Data processing in general registers.
#include "core/arch/arm64/instruction.h"

namespace typesight::arm64 {
namespace {

void AddImmediate(Instruction word, Emitter& emit) {
  const bool subtracts = word.Bit(30);
  const bool sets_flags = word.Bit(29);
  const int64_t amount = int64_t{word.Bits(21, 10)} << (word.Bit(22) ? 12 : 0);
  if (sets_flags && subtracts) emit.Compare(word.rn_or_sp(), {.constant = amount}, word.width());
  emit.Assign(sets_flags ? word.rd() : word.rd_or_sp(),
              {.base = word.rn_or_sp(), .constant = subtracts ? -amount : amount}, word.width());
}

// A run of ones, rotated within an element of 2 to 64 bits that is repeated to fill the register.
uint64_t BitmaskImmediate(Instruction word) {
  const unsigned size = std::bit_floor(word.Bits(22, 22) << 6 | (~word.Bits(15, 10) & 0x3f) | 1);
  uint64_t mask = LowBits(word.Bits(15, 10) % size + 1);
  for (unsigned filled = size; filled < 64; filled *= 2) mask |= mask << filled;
  return std::rotr(mask, static_cast<int>(word.Bits(21, 16)));
}

void LogicalImmediate(Instruction word, Emitter& emit) {
  const uint64_t bits = BitmaskImmediate(word);
  switch (word.Bits(30, 29)) {
    case 0:
      return emit.And(word.rd_or_sp(), word.rn(), bits, word.width());
    case 1:
      return emit.Or(word.rd_or_sp(), word.rn(), bits, word.width());
    case 2:
      return emit.Insert(word.rd_or_sp(), word.rn(), bits, word.width());  // eor
    default:
      return emit.And(word.rd(), word.rn(), bits, word.width());  // ands, tst
  }
}

void MoveWide(Instruction word, Emitter& emit) {
  const unsigned shift = 16 * word.Bits(22, 21);
  const uint64_t value = uint64_t{word.Bits(20, 5)} << shift;
  if (!word.Bit(30)) return emit.Constant(word.rd(), ~value & LowBytes(word.width()));  // movn
  if (!word.Bit(29)) return emit.Constant(word.rd(), value);                            // movz
  emit.And(word.rd(), word.rd(), ~(uint64_t{0xffff} << shift), word.width());
  emit.Or(word.rd(), word.rd(), value, word.width());
}

// sbfm, bfm and ubfm: every shift by a constant, extension, and move of a field.
void MoveBitField(Instruction word, Emitter& emit) {
  const unsigned size = 8 * word.width();
  const unsigned rotation = word.Bits(21, 16) % size;
  const unsigned top = word.Bits(15, 10) % size;
  const bool extracts = top >= rotation;
  const uint64_t field = LowBits(extracts ? top - rotation + 1 : top + 1);
  const unsigned left = extracts ? 0 : size - rotation;
  if (word.Bit(29)) return emit.Insert(word.rd(), word.rd(), field << left, word.width());
  if (extracts && rotation != 0) {
    return emit.And(word.rd(), word.rn(), field, word.width(), rotation);
  }
  emit.MaskAndShiftLeft(word.rd(), word.rn(), field, left, word.width(), !word.Bit(30));
}

// Rm after the shift that bits 22 and 23 name, as the index of a sum.
Sum ShiftedRm(Instruction word, Emitter& emit) {
  const unsigned kind = word.Bits(23, 22);
  const unsigned count = word.Bits(15, 10);
  if (kind == 0 && count <= Emitter::kMaxScaleShift) {
    return {.index = word.rm(), .scale = 1 << count};
  }
  if (kind == 1 || kind == 2) {
    emit.ShiftRight(kFirstScratch, word.rm(), count, word.width());
  } else {
    emit.Clobber(kFirstScratch);
  }
  return {.index = kFirstScratch};
}

void LogicalRegister(Instruction word, Emitter& emit) {
  const bool moves = word.Bits(30, 29) == 1 && word.rn() == kNoRegister;  // mov and mvn
  const bool is_plain =
      word.Bits(30, 29) != 2 && !word.Bit(21) && word.Bits(15, 10) == 0;  // and, orr, ands
  if (!moves && is_plain) {
    return emit.MaskByRegister(word.Bits(30, 29) == 1 ? Opcode::kOr : Opcode::kAnd, word.rd(),
                               word.rn(), word.rm(), word.width());
  }
  if (!moves && word.Bits(30, 29) == 1 && !word.Bit(21)) {  // orr, as it merges a bit-field
    emit.Clobber(kFirstScratch);
    return emit.MaskByRegister(Opcode::kOr, word.rd(), word.rn(), kFirstScratch, word.width());
  }
  if (!moves) return emit.Clobber(word.rd());
  Sum value = ShiftedRm(word, emit);
  if (word.Bit(21)) value = {.index = value.index, .scale = -value.scale, .constant = -1};
  emit.Assign(word.rd(), value, word.width());
}

void AddRegister(Instruction word, Emitter& emit) {
  const bool subtracts = word.Bit(30);
  const bool sets_flags = word.Bit(29);
  const bool extends = word.Bit(21);
  Sum sum = extends ? Sum{.index = word.ExtendedRm(emit), .scale = 1 << word.Bits(12, 10)}
                    : ShiftedRm(word, emit);
  sum.base = extends ? word.rn_or_sp() : word.rn();
  if (sets_flags && subtracts && sum.scale == 1) {
    emit.Compare(sum.base, {.base = sum.index}, word.width());
  }
  if (subtracts) sum.scale = -sum.scale;
  emit.Assign(extends && !sets_flags ? word.rd_or_sp() : word.rd(), sum, word.width());
}

void ConditionalSelect(Instruction word, Emitter& emit) {
  Sum choices = {.base = word.rn(), .index = word.rm(), .constant = word.Bits(10, 10)};
  if (word.Bit(30)) {  // csinv gives -Rm - 1, and csneg -Rm.
    choices.constant -= 1;
    if (word.rm() != kNoRegister) {
      choices.index = kFirstScratch;
      emit.Assign(kFirstScratch, {.index = word.rm(), .scale = -1}, word.width());
    }
  }
  emit.Select(word.rd(), choices, word.width());
}

void MultiplyAdd(Instruction word, Emitter& emit) {
  if (word.Bit(22)) return emit.Clobber(word.rd());  // The high half of a product.
  Register left = word.rn();
  Register right = word.rm();
  if (word.Bit(21)) {  // smaddl and umaddl
    emit.Extend(kFirstScratch, std::exchange(left, kFirstScratch), 4, !word.Bit(23));
    emit.Extend(kFirstScratch + 1, std::exchange(right, kFirstScratch + 1), 4, !word.Bit(23));
  }
  const int32_t sign = word.Bit(15) ? -1 : 1;
  if (word.ra() == kNoRegister && sign > 0) {
    return emit.Multiply(word.rd(), left, right, word.width());
  }
  emit.Multiply(kFirstScratch, left, right, word.width());
  emit.Assign(word.rd(), {word.ra(), kFirstScratch, sign}, word.width());
}

void OneOrTwoSources(Instruction word, Emitter& emit) {
  const bool one_source = word.Bit(30);
  // Signing, authenticating or tagging a pointer leaves it pointing at the same thing.
  if (one_source && word.Bits(20, 16) == 1) return;
  if (!one_source && word.Bits(15, 10) == 4) {  // irg
    return emit.Assign(word.rd_or_sp(), {.base = word.rn_or_sp()});
  }
  emit.Clobber(word.rd());
}

}  // namespace

void LiftImmediateArithmetic(Instruction word, Emitter& emit) {
  switch (word.Bits(25, 23)) {
    case 0:
    case 1: {
      const uint64_t distance = word.Signed(23, 5) * 4 + word.Bits(30, 29);
      if (!word.Bit(31)) return emit.RelativeAddress(word.rd(), word.address + distance);  // adr
      return emit.RelativeAddress(word.rd(), (word.address & ~LowBits(12)) + (distance << 12));
    }
    case 2:
      return AddImmediate(word, emit);
    case 3:
      return emit.Clobber(word.Bit(22) ? word.rd() : word.rd_or_sp());  // smin, addg
    case 4:
      return LogicalImmediate(word, emit);
    case 5:
      return MoveWide(word, emit);
    case 6:
      return MoveBitField(word, emit);
    default:
      return emit.Clobber(word.rd());  // extr
  }
}

void LiftRegisterArithmetic(Instruction word, Emitter& emit) {
  if (!word.Bit(28)) return word.Bit(24) ? AddRegister(word, emit) : LogicalRegister(word, emit);
  if (word.Bit(24)) return MultiplyAdd(word, emit);
  switch (word.Bits(23, 21)) {
    case 0:  // adc and sbc; rmif and setf, which only set flags; addpt.
      if (word.Bits(15, 10) == 0) return emit.Clobber(word.rd());
      return emit.Clobber(word.Bit(29) ? kNoRegister : word.rd_or_sp());
    case 2:
      return;  // ccmp
    case 4:
      return ConditionalSelect(word, emit);
    case 6:
      return OneOrTwoSources(word, emit);
    default:
      return emit.ClobberAll(kAllRegisters);
  }
}

}  // namespace typesight::arm64
