// The groups and field names are those of the Arm Architecture Reference Manual, chapter C4.
#pragma once

#include "core/arch/arm64/arm64.h"
#include "core/arch/emitter.h"

namespace typesight::arm64 {

struct Instruction : InstructionWord {
  Address address;

  // Register 31 is the zero register or the stack pointer, depending on the field.
  Register OrSp(unsigned low) const { return Bits(low + 4, low); }
  Register OrZero(unsigned low) const { return OrSp(low) == kSp ? kNoRegister : OrSp(low); }

  Register rd() const { return OrZero(0); }  // Also called Rt.
  Register rn() const { return OrZero(5); }
  Register ra() const { return OrZero(10); }  // Also called Rt2.
  Register rm() const { return OrZero(16); }  // Also called Rs.
  Register rd_or_sp() const { return OrSp(0); }
  Register rn_or_sp() const { return OrSp(5); }

  uint16_t width() const { return Bit(31) ? 8 : 4; }

  // Rm after the extension that bits 13 to 15 name, such as sxtw.
  Register ExtendedRm(Emitter& emit) const {
    const uint16_t size = 1 << Bits(14, 13);
    if (size == 8 || rm() == kNoRegister) return rm();
    emit.Extend(kFirstScratch, rm(), size, Bit(15));
    return kFirstScratch;
  }
};

void LiftImmediateArithmetic(Instruction word, Emitter& emit);
void LiftRegisterArithmetic(Instruction word, Emitter& emit);
void LiftLoadOrStore(Instruction word, Emitter& emit);
void LiftNeonLoadOrStore(Instruction word, Emitter& emit);
void LiftNeonArithmetic(Instruction word, Emitter& emit);
void LiftSve(Instruction word, Emitter& emit);

}  // namespace typesight::arm64
