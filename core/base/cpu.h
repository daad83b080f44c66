#pragma once

#include <cstdint>

namespace typesight {

// The CPUs whose code is analysed: all 64-bit and little-endian.
enum class Cpu : uint8_t { kUnsupported, kX86_64, kArm64, kPpc64le };

// In bytes, on any of them.
inline constexpr unsigned kLongestInstruction = 15;

// General registers go by their DWARF numbers, which are below 32 on every CPU.
using Register = uint8_t;
inline constexpr Register kMaxGeneralRegisters = 32;
inline constexpr Register kNoRegister = 0xff;

// Bit n stands for general register n.
using RegisterSet = uint32_t;

}  // namespace typesight
