// The words in which an answer is given. proto/typesight/v1 documents each of them.
#pragma once

#include <cstdint>

namespace typesight {

enum class Outcome : uint8_t {
  kOk,
  kNoSymbol,
  kNoCode,
  kNotInstruction,
  kNoMemoryOperand,
  kNoDebugInfo,
  kNoUnit,
  kNoVariable,
  kNoType,
  kNotPointer,
  kNoSize,
  kBadOffset,
  kAmbiguous,
  kUnsupportedArchitecture,
};

enum class MemoryKind : uint8_t {
  kNone,
  kData,
  kSpill,
  kCanary,
  kGot,
  kLiteral,
  kJumpTable,
  kVtable,
};

// From the strongest to the weakest.
enum class Evidence : uint8_t {
  kNone,
  kVariable,  // DWARF places a variable there, or in the operand's register, at this instruction.
  kTracked,   // The type was followed forward from a variable, a member or a prototype.
  kInferred,  // It follows from what is done with the value later, or elsewhere in the binary.
};

enum class AccessMode : uint8_t { kNone, kLoad, kStore, kBoth };

}  // namespace typesight
