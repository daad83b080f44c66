// The CPU-neutral operations that instructions are lifted to. They describe only what bears on
// addresses: general registers, memory operands and control flow.
#pragma once

#include <cstdint>

#include "core/base/cpu.h"

namespace typesight {

// Registers for a lifter's own use. They keep their values to the end of the basic block.
inline constexpr Register kFirstScratch = kMaxGeneralRegisters;
inline constexpr Register kScratchCount = 4;

// Read-only registers that stand for what segment and system registers hold.
inline constexpr Register kThreadPointer = kFirstScratch + kScratchCount;
inline constexpr Register kPerCpuOffset = kThreadPointer + 1;  // In the kernel.
inline constexpr Register kCurrentTask = kPerCpuOffset + 1;    // In the kernel.

// base + index * scale + constant. Either register may be absent. An address that is relative to
// the program counter is already a constant.
struct Sum {
  Register base = kNoRegister;
  Register index = kNoRegister;
  int32_t scale = 1;
  int64_t constant = 0;
};

enum class Opcode : uint8_t {
  // Values. With a `width` below 8, the operation is on that many low bytes and the result is
  // widened again: it is a number or a constant, never a pointer that was passed on.
  kAssign,    // target = sum: moves, constants, additions, left shifts, constant factors.
  kMultiply,  // target = sum.base * sum.index
  kAnd,       // target = (sum.base >> shift) & bits. Without a target, it tests those bits.
  kOr,        // target = sum.base | bits. For both, the mask is in sum.index if that is present.
  kInsert,    // target = sum.base with `bits` replaced by something else.
  kSelect,    // target = either sum.base, or sum.index + sum.constant. An absent register is 0.
  kClobber,   // target = a value of which nothing is known.
  kCompare,   // Compares `source` with sum, which is one register or one constant.

  // Accesses to `width` bytes at the address sum. A width of 0 is not known.
  kLoad,    // target, if any, = memory
  kStore,   // memory = `source`, or else the constant `bits` if `stores_constant`.
  kUpdate,  // Reads and writes the memory. target, if any, = its old value. An exchange has the
            // new one in `source`.

  // Control flow, as an instruction's last operation. sum is the destination: one constant or one
  // register. The effect of a call on registers, the stack pointer included, is the ABI's.
  kCall,
  kJump,
  kBranch,  // Jumps or falls through. Without a destination it is a conditional return.
  kReturn,
  kTrap,  // Execution does not go on to the next instruction.
};

// What an access says of the kind of data that it moves.
enum class DataClass : uint8_t {
  kAny,      // General registers and immediates.
  kSigned,   // A load, or a narrow kAssign, that extends the sign.
  kFloat,    // A scalar or packed floating-point instruction.
  kVector,   // Bytes that pass through vector registers, whatever they are.
  kRepeated  // One step of a string instruction with a repeat count.
};

struct Operation {
  Opcode code = Opcode::kClobber;
  Register target = kNoRegister;
  Register source = kNoRegister;
  DataClass data = DataClass::kAny;
  uint16_t width = 8;
  uint8_t shift = 0;
  bool stores_constant = false;
  Sum sum;
  // For kLoad and kUpdate: the only bits that the instruction tests or changes, or 0 if not known.
  uint64_t bits = 0;

  bool accesses_memory() const { return code >= Opcode::kLoad && code <= Opcode::kUpdate; }
  bool transfers_control() const { return code >= Opcode::kCall; }
};

}  // namespace typesight
