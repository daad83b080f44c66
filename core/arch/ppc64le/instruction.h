// The forms and field names are those of the Power ISA, version 3.1. It numbers bits from the most
// significant; here bit 0 is the least.
#pragma once

#include "core/arch/emitter.h"
#include "core/arch/ppc64le/ppc64le.h"

namespace typesight::ppc64le {

struct Instruction : InstructionWord {
  Address address;
  Register r13;  // What reading r13 yields.

  unsigned primary() const { return Bits(31, 26); }
  unsigned extended() const { return Bits(10, 1); }
  int64_t immediate() const { return Signed(15, 0); }

  // As destinations.
  Register rt() const { return Bits(25, 21); }
  Register ra_target() const { return Bits(20, 16); }

  // As sources. In an address or an addition of a constant, r0 stands for 0.
  Register rs() const { return Source(rt()); }
  Register ra() const { return Source(ra_target()); }
  Register ra_or_zero() const { return ra() == 0 ? kNoRegister : ra(); }
  Register rb() const { return Source(Bits(15, 11)); }

  Register Source(Register number) const { return number == 13 ? r13 : number; }
};

// Holds what mtctr wrote, for the bctr or bctrl that follows.
inline constexpr Register kCountRegister = kFirstScratch + kScratchCount - 1;

// Each emits the instruction and returns true if it is of its kind.
bool LiftArithmetic(Instruction word, Emitter& emit);
bool LiftLoadOrStore(Instruction word, Emitter& emit);
bool LiftPrefixed(InstructionWord prefix, Instruction word, Emitter& emit);

}  // namespace typesight::ppc64le
