// Everything that neither touches memory nor branches.
#include <algorithm>
#include <array>
#include <initializer_list>

#include "core/arch/ppc64le/instruction.h"

namespace typesight::ppc64le {
namespace {

enum class Writes : uint8_t { kUnknown, kNothing, kRt, kRa };

// Set in the extended opcode of an addition, multiplication or division that records overflow.
constexpr int kOverflowBit = 512;

// For instructions whose results are not modelled, by the extended opcode under primary opcode 31.
constexpr auto kWrites = [] {
  std::array<Writes, 1024> table{};
  const auto add = [&table](Writes writes, std::initializer_list<int> opcodes) {
    for (const int opcode : opcodes) table[opcode] = writes;
  };
  // Additions, multiplications and divisions.
  for (const int opcode : {8,   9,   10,  11,  40,  73,  74,  75,  104, 136, 138, 200, 202,
                           232, 233, 234, 235, 266, 393, 395, 425, 427, 457, 459, 489, 491}) {
    add(Writes::kRt, {opcode, opcode + kOverflowBit});
  }
  add(Writes::kRt, {170, 265, 267, 777, 779});                      // addex, remainders
  add(Writes::kRt, {19, 83, 302, 339, 371, 755});                   // from special registers
  add(Writes::kRt, {128, 384, 416, 448, 480});                      // setb, setbc
  add(Writes::kRa, {28, 60, 124, 284, 316, 412, 444, 476});         // logic
  add(Writes::kRa, {24, 27, 536, 539, 792, 794});                   // shifts by a register
  add(Writes::kRa, {26, 58, 59, 122, 378, 506, 538, 570, 571});     // counts of bits
  add(Writes::kRa, {154, 155, 156, 186, 187, 188, 219, 220, 252});  // parity, permutations
  add(Writes::kRa, {282, 314, 508});                                // decimals, cmpb
  add(Writes::kRa, {51, 115, 307});                                 // from vector registers
  add(Writes::kNothing, {6, 38, 177, 179, 211, 243, 403, 435});     // to vector registers
  add(Writes::kNothing, {144, 146, 178, 192, 224, 467, 576});       // to special registers
  add(Writes::kNothing, {22, 54, 86, 246, 278, 982, 1014});         // caches
  add(Writes::kNothing, {274, 306, 402, 434, 498, 566});            // address translation
  add(Writes::kNothing, {4, 30, 68, 598, 854, 722, 754});  // traps, barriers, hashst, hashchk
  add(Writes::kNothing, {654, 686, 718, 750, 782, 814, 846, 878, 910});  // transactions
  return table;
}();

// Ones from `first` to `last`, which count from the top of `size` bits and may wrap around.
uint64_t MaskOf(unsigned first, unsigned last, unsigned size) {
  const uint64_t from_first = LowBits(size - first);
  const uint64_t to_last = LowBits(size) & ~LowBits(size - 1 - last);
  return first <= last ? from_first & to_last : from_first | to_last;
}

// RA = (RS rotated left) & mask. It is a shift if the mask keeps bits from only one side.
void RotateAndMask(Instruction word, unsigned count, uint64_t mask, uint16_t width, Emitter& emit) {
  const uint64_t wrapped = LowBits(count);
  if ((mask & wrapped) == 0) {
    emit.MaskAndShiftLeft(word.ra_target(), word.rs(), mask >> count, count, width);
  } else if ((mask & ~wrapped) == 0) {
    emit.And(word.ra_target(), word.rs(), mask, width, 8 * width - count);
  } else {
    emit.Clobber(word.ra_target());
  }
}

unsigned DoublewordShift(Instruction word) { return word.Bits(1, 1) << 5 | word.Bits(15, 11); }

void RotateDoubleword(Instruction word, Emitter& emit) {
  const unsigned count = DoublewordShift(word);
  const unsigned edge = word.Bits(5, 5) << 5 | word.Bits(10, 6);
  switch (word.Bits(4, 2)) {
    case 0:
      return RotateAndMask(word, count, MaskOf(edge, 63, 64), 8, emit);  // rldicl
    case 1:
      return RotateAndMask(word, count, MaskOf(0, edge, 64), 8, emit);  // rldicr
    case 2:
      return RotateAndMask(word, count, MaskOf(edge, 63 - count, 64), 8, emit);  // rldic
    case 3:
      return emit.Insert(word.ra_target(), word.ra(), MaskOf(edge, 63 - count, 64));  // rldimi
    default:
      return emit.Clobber(word.ra_target());
  }
}

void RotateWord(Instruction word, Emitter& emit) {
  const uint64_t mask = MaskOf(word.Bits(10, 6), word.Bits(5, 1), 32);
  if (word.primary() == 20) return emit.Insert(word.ra_target(), word.ra(), mask, 4);  // rlwimi
  RotateAndMask(word, word.Bits(15, 11), mask, 4, emit);
}

// ori, xori and andi., each followed by its form for the upper 16 bits of a word.
void LogicWithConstant(Instruction word, Emitter& emit) {
  const uint64_t bits = uint64_t{word.Bits(15, 0)} << (word.Bit(26) ? 16 : 0);
  if (word.primary() >= 28) return emit.And(word.ra_target(), word.rs(), bits);
  if (bits == 0 && word.ra_target() == word.rt()) return;  // No-ops.
  if (word.primary() >= 26) return emit.Insert(word.ra_target(), word.rs(), bits);
  emit.Or(word.ra_target(), word.rs(), bits);
}

void AddConstant(Instruction word, int64_t constant, Emitter& emit) {
  if (word.ra_or_zero() == kNoRegister) return emit.Constant(word.rt(), constant);  // li, lis
  emit.Assign(word.rt(), {.base = word.ra(), .constant = constant});
}

void Compare(Instruction word, Sum right, Emitter& emit) {
  emit.Compare(word.ra(), right, word.Bit(21) ? 8 : 4);
}

// or and nor of a register with itself: mr and not.
void CopyRegister(Instruction word, Emitter& emit) {
  if (word.extended() == 124) {
    emit.Assign(word.ra_target(), {.index = word.rs(), .scale = -1, .constant = -1});
  } else if (word.ra_target() != word.rt()) {  // Otherwise a hint of priority.
    emit.Assign(word.ra_target(), {.base = word.rs()});
  }
}

bool ApplyWrites(Instruction word, Emitter& emit) {
  const Writes writes = kWrites[word.extended()];
  if (writes == Writes::kRt) emit.Clobber(word.rt());
  if (writes == Writes::kRa) emit.Clobber(word.ra_target());
  return writes != Writes::kUnknown;
}

bool OnRegisters(Instruction word, Emitter& emit) {
  constexpr unsigned kCountRegisterField = 9 << 5;
  const unsigned opcode = word.extended();
  if (word.Bits(5, 1) == 15) {  // isel
    emit.Select(word.rt(), {word.ra_or_zero(), word.rb()});
  } else if (opcode == 467 && word.Bits(20, 11) == kCountRegisterField) {  // mtctr
    emit.Assign(kCountRegister, {.base = word.rs()});
  } else if ((opcode == 444 || opcode == 124) && word.rs() == word.rb()) {
    CopyRegister(word, emit);
  } else {
    const Register ra = word.ra_target();
    // clang-format off
    switch (opcode) {
      case 0: case 32: Compare(word, {.base = word.rb()}, emit); break;              // cmp, cmpl
      case 266: case 10: emit.Assign(word.rt(), {word.ra(), word.rb()}); break;      // add, addc
      case 40: case 8: emit.Assign(word.rt(), {word.rb(), word.ra(), -1}); break;    // subf, subfc
      case 104: emit.Assign(word.rt(), {.index = word.ra(), .scale = -1}); break;    // neg
      case 233: emit.Multiply(word.rt(), word.ra(), word.rb()); break;               // mulld
      case 235: emit.Multiply(word.rt(), word.ra(), word.rb(), 4); break;            // mullw
      case 28: emit.MaskByRegister(Opcode::kAnd, ra, word.rs(), word.rb()); break;   // and
      case 444: emit.MaskByRegister(Opcode::kOr, ra, word.rs(), word.rb()); break;   // or
      case 954: emit.Extend(ra, word.rs(), 1, /*is_signed=*/true); break;            // extsb
      case 922: emit.Extend(ra, word.rs(), 2, /*is_signed=*/true); break;            // extsh
      case 986: emit.Extend(ra, word.rs(), 4, /*is_signed=*/true); break;            // extsw
      case 824: emit.ShiftRight(ra, word.rs(), word.Bits(15, 11), 4); break;         // srawi
      case 826: case 827: emit.ShiftRight(ra, word.rs(), DoublewordShift(word)); break;  // sradi
      case 890: case 891:                                                            // extswsli
        emit.MaskAndShiftLeft(ra, word.rs(), LowBytes(4), DoublewordShift(word), 8, true);
        break;
      default: return ApplyWrites(word, emit);
    }
    // clang-format on
  }
  return true;
}

// Primary opcode 4 is for vectors, but some of its results go to general registers.
void AmongVectors(Instruction word, Emitter& emit) {
  if (word.Bits(5, 0) == 51) {  // maddld
    emit.Multiply(kFirstScratch, word.ra(), word.rb());
    return emit.Assign(word.rt(), {word.Source(word.Bits(10, 6)), kFirstScratch});
  }
  constexpr std::array<unsigned, 7> kExtractions = {1228, 1549, 1613, 1677, 1805, 1869, 1933};
  const unsigned opcode = word.Bits(10, 0);
  const unsigned variant = word.Bits(20, 16);
  if (word.Bits(5, 1) == 24 ||  // maddhd
      std::ranges::count(kExtractions, opcode) != 0 ||
      (opcode == 1538 && variant < 2) ||         // vclzlsbb
      (opcode == 1602 && (variant & 8) != 0)) {  // vextractbm, vcntmbb
    emit.Clobber(word.rt());
  }
}

}  // namespace

bool LiftArithmetic(Instruction word, Emitter& emit) {
  const int64_t constant = word.immediate();
  // clang-format off
  switch (word.primary()) {
    case 4: AmongVectors(word, emit); break;
    case 7: emit.Assign(word.rt(), {kNoRegister, word.ra(), static_cast<int32_t>(constant)}); break;
    case 8: emit.Assign(word.rt(), {kNoRegister, word.ra(), -1, constant}); break;  // subfic
    case 10: Compare(word, {.constant = word.Bits(15, 0)}, emit); break;
    case 11: Compare(word, {.constant = constant}, emit); break;
    case 12: case 13: emit.Assign(word.rt(), {.base = word.ra(), .constant = constant}); break;
    case 14: AddConstant(word, constant, emit); break;
    case 15: AddConstant(word, constant << 16, emit); break;
    case 20: case 21: RotateWord(word, emit); break;
    case 23: emit.Clobber(word.ra_target()); break;  // rlwnm
    case 24: case 25: case 26: case 27: case 28: case 29: LogicWithConstant(word, emit); break;
    case 30: RotateDoubleword(word, emit); break;
    case 31: return OnRegisters(word, emit);
    case 60:  // VSX, where only xsxexpdp and xsxsigdp write a general register.
      if (word.Bits(10, 2) == 347 && word.Bits(20, 16) < 2) emit.Clobber(word.rt());
      break;
    case 2: case 3: case 59: case 63: break;  // Conditional traps and floating point.
    default: return false;
  }
  // clang-format on
  return true;
}

}  // namespace typesight::ppc64le
