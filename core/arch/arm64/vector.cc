// NEON and SVE: their accesses, and the few other instructions that write a general register.
#include <array>
#include <optional>

#include "core/arch/arm64/instruction.h"

namespace typesight::arm64 {
namespace {

// The bytes that ld1 to ld4 and st1 to st4 move: whole registers, or one element of each.
uint16_t NeonWidth(Instruction word) {
  if (!word.Bit(24)) {
    constexpr std::array<uint8_t, 16> kRegisters = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    return kRegisters[word.Bits(15, 12)] * (word.Bit(30) ? 16 : 8);
  }
  const unsigned registers = 2 * word.Bits(13, 13) + word.Bits(21, 21) + 1;
  const unsigned scale = word.Bits(15, 14);
  if (scale == 3) return registers << word.Bits(11, 10);  // To all lanes.
  return registers << (scale == 2 && word.Bit(10) ? 3 : scale);
}

Register Unknown(Emitter& emit) {
  emit.Clobber(kFirstScratch);
  return kFirstScratch;
}

// The length of a vector is the CPU's choice, so a multiple of it is an unknown index.
Sum PlusVectors(Instruction word, unsigned count, Emitter& emit) {
  return {.base = word.rn_or_sp(), .index = count == 0 ? kNoRegister : Unknown(emit)};
}

Sum PlusRegister(Instruction word, unsigned shift) {
  return {word.rn_or_sp(), word.rm(), word.rm() == kNoRegister ? 1 : 1 << shift};
}

// The log of an element's size in memory, from the halves of the field dtype.
unsigned ElementShift(unsigned high, unsigned low) { return low >= high ? high : 3 - high; }

// ldr and str of a whole vector or predicate.
std::optional<Sum> WholeRegisterAddress(Instruction word, Emitter& emit) {
  if (word.Bit(29) != word.Bit(30) || !word.Matches(0x01c0a000, 0x01800000)) return std::nullopt;
  return PlusVectors(word, word.Bits(21, 16) | word.Bits(12, 10), emit);
}

Sum ContiguousLoadAddress(Instruction word, Emitter& emit) {
  switch (word.Bits(15, 13)) {
    case 1:
      return {.base = word.rn_or_sp(), .constant = word.Signed(19, 16) * (word.Bit(21) ? 32 : 16)};
    case 2:
    case 3:
      return PlusRegister(word, ElementShift(word.Bits(24, 23), word.Bits(22, 21)));
    case 5:
    case 7:
      return PlusVectors(word, word.Bits(19, 16), emit);
    default:
      return PlusRegister(word, word.Bits(24, 23));
  }
}

Sum StoreAddress(Instruction word, Emitter& emit) {
  const unsigned form = word.Bits(15, 13);
  if (form == 2 || form == 3) return PlusRegister(word, word.Bits(24, 23));
  if (form == 7) return PlusVectors(word, word.Bits(19, 16), emit);
  if (form == 1 || (form == 5 && word.Bit(22))) return {.base = Unknown(emit)};
  return {word.rn_or_sp(), Unknown(emit)};
}

// Gathers, and the prefetches and broadcasts among them. Empty for a prefetch.
std::optional<Sum> GatherAddress(Instruction word, Emitter& emit) {
  const bool is_32_bit = !word.Bit(30);
  if (is_32_bit && word.Bit(22) && word.Bit(15)) {  // ld1r
    const unsigned shift = ElementShift(word.Bits(24, 23), word.Bits(14, 13));
    return Sum{.base = word.rn_or_sp(), .constant = word.Bits(21, 16) << shift};
  }
  if (word.Bit(15) && !word.Bit(22)) {  // A vector of addresses.
    const bool prefetches = !word.Bit(21) && word.Bit(14) && (is_32_bit || word.Bit(13));
    return prefetches ? std::nullopt : std::optional(Sum{.base = Unknown(emit)});
  }
  const unsigned size = word.Bits(24, 23);
  if ((size == 0 && word.Bit(21)) || (size == 3 && is_32_bit)) return std::nullopt;
  return Sum{word.rn_or_sp(), Unknown(emit)};
}

void SveLoadOrStore(Instruction word, Emitter& emit) {
  const bool stores = word.Bits(30, 29) == 3;
  std::optional<Sum> address = WholeRegisterAddress(word, emit);
  if (!address && !word.Bit(29)) address = GatherAddress(word, emit);
  if (!address && word.Bit(29)) {
    address = stores ? StoreAddress(word, emit) : ContiguousLoadAddress(word, emit);
  }
  if (!address) return;
  emit.Access(stores ? Opcode::kStore : Opcode::kLoad, kNoRegister, *address, /*width=*/0,
              DataClass::kVector);
}

}  // namespace

void LiftNeonLoadOrStore(Instruction word, Emitter& emit) {
  const Register base = word.rn_or_sp();
  const uint16_t width = NeonWidth(word);
  emit.Access(word.Bit(22) ? Opcode::kLoad : Opcode::kStore, kNoRegister, {.base = base}, width,
              DataClass::kVector);
  if (!word.Bit(23)) return;
  emit.Assign(base,
              {.base = base, .index = word.rm(), .constant = word.rm() == kNoRegister ? width : 0});
}

void LiftNeonArithmetic(Instruction word, Emitter& emit) {
  const bool converts =
      word.Matches(0x7f20fc00, 0x1e200000) || word.Matches(0x7f200000, 0x1e000000);
  const unsigned conversion = word.Bits(18, 16);
  const bool to_float = conversion == 2 || conversion == 3 || conversion == 7;
  const bool moves_lane = word.Matches(0xbfe0ec00, 0x0e002c00);  // smov and umov
  if ((converts && !to_float) || moves_lane) emit.Clobber(word.rd());
}

void LiftSve(Instruction word, Emitter& emit) {
  if (word.Bit(31)) return SveLoadOrStore(word, emit);
  if (word.Matches(0xffa0f000, 0x04205000)) return emit.Clobber(word.rd_or_sp());  // addvl
  if (word.Matches(0xffa0f000, 0x04a05000) ||                                      // rdvl
      word.Matches(0xff20e000, 0x0420e000) ||  // cnt, inc and dec by elements
      word.Matches(0xff38c000, 0x25208000) ||  // cntp
      word.Matches(0xff38f800, 0x25288800) ||  // incp and decp
      word.Matches(0xff2ee000, 0x0520a000)) {  // lasta and clasta
    emit.Clobber(word.rd());
  }
}

}  // namespace typesight::arm64
