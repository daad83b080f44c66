// Arithmetic on the fields of instructions and on the masks that they hold.
#pragma once

#include <cstdint>

#include "core/base/cpu.h"

namespace typesight {

constexpr uint64_t LowBits(unsigned count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

constexpr uint64_t LowBytes(unsigned count) { return LowBits(8 * count); }

// Reads the low `count` bits, from 1 to 64, as a two's complement number.
constexpr int64_t SignExtend(uint64_t number, unsigned count) {
  return static_cast<int64_t>(number << (64 - count)) >> (64 - count);
}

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

// Addresses and constants wrap around, as they do in the CPU.
constexpr int64_t WrappingAdd(uint64_t a, uint64_t b) { return static_cast<int64_t>(a + b); }

constexpr uint64_t AlignUp(uint64_t number, uint64_t alignment) {
  return alignment <= 1 ? number : (number + alignment - 1) / alignment * alignment;
}

template <typename... Registers>
constexpr RegisterSet SetOf(Registers... registers) {
  return ((RegisterSet{1} << registers) | ...);
}

// The registers from `first` to `last`, both included.
constexpr RegisterSet RegisterRange(Register first, Register last) {
  return static_cast<RegisterSet>(LowBits(last + 1) & ~LowBits(first));
}

}  // namespace typesight
