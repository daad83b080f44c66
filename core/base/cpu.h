#pragma once

#include <cstdint>

namespace typesight {

// The CPUs whose code is analysed: all 64-bit and little-endian.
enum class Cpu : uint8_t { kUnsupported, kX86_64, kArm64, kPpc64le };

// In bytes, on any of them.
inline constexpr unsigned kLongestInstruction = 15;

// General registers are numbered below 32 on every CPU: see RegisterNumber.
using Register = uint8_t;
inline constexpr Register kMaxGeneralRegisters = 32;
inline constexpr Register kNoRegister = 0xff;

// Bit n stands for general register n.
using RegisterSet = uint32_t;

constexpr Register FramePointerOf(Cpu cpu) {
  return cpu == Cpu::kX86_64 ? 6 : cpu == Cpu::kArm64 ? 29 : 31;
}

// Registers go by their DWARF numbers, with one exception. x86-64's %r16 to %r31 came late and are
// 130 to 145 there, so they trade places with 16 to 31.
constexpr uint16_t RegisterNumber(Cpu cpu, uint16_t dwarf_number) {
  constexpr uint16_t kDistance = 130 - 16;
  if (cpu != Cpu::kX86_64) return dwarf_number;
  if (dwarf_number >= 16 && dwarf_number < 32) return dwarf_number + kDistance;
  return dwarf_number >= 130 && dwarf_number < 146 ? dwarf_number - kDistance : dwarf_number;
}

}  // namespace typesight
