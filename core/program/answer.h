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
  kUnsupportedLanguage,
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
  kInferred,  // It follows from what the function does with the value later, or on another path.
  kGuessed,   // Nothing in the function shows it, but other functions set a precedent.
};

enum class AccessMode : uint8_t { kNone, kLoad, kStore, kBoth };

}  // namespace typesight
