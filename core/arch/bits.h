// The fields of instructions, and sets of registers.
#pragma once

#include <cstdint>

#include "core/base/bits.h"
#include "core/base/cpu.h"

namespace typesight {

// One instruction of a CPU whose instructions are 32 bits. Bit 0 is the least significant.
struct InstructionWord {
  uint32_t value;

  constexpr unsigned Bits(unsigned high, unsigned low) const {
    return (value >> low) & LowBits(high - low + 1);
  }
  constexpr int64_t Signed(unsigned high, unsigned low) const {
    return SignExtend(value >> low, high - low + 1);
  }
  constexpr bool Bit(unsigned position) const { return Bits(position, position) != 0; }
  constexpr bool Matches(uint32_t mask, uint32_t pattern) const {
    return (value & mask) == pattern;
  }
};

template <typename... Registers>
constexpr RegisterSet SetOf(Registers... registers) {
  return ((RegisterSet{1} << registers) | ...);
}

// The registers from `first` to `last`, both included.
constexpr RegisterSet RegisterRange(Register first, Register last) {
  return static_cast<RegisterSet>(LowBits(last + 1) & ~LowBits(first));
}

}  // namespace typesight
