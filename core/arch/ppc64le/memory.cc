// Loads and stores.
#include <array>
#include <initializer_list>

#include "core/arch/ppc64le/instruction.h"

namespace typesight::ppc64le {
namespace {

// Where the bytes come from or go to.
enum class Holder : uint8_t {
  kNone,  // This is no load or store.
  kGeneral,
  kSigned,    // A general register, extending the sign.
  kReversed,  // A general register, with the bytes swapped.
  kPair,      // An even and an odd general register.
  kFloat,
  kVector,
};

// What an instruction moves, whatever its addressing mode.
struct Transfer {
  Holder holder = Holder::kNone;
  Opcode code = Opcode::kLoad;
  uint8_t width = 0;
  bool updates = false;  // RA is left holding the address.
};

constexpr Transfer Load(uint8_t width, Holder holder = Holder::kGeneral) {
  return {holder, Opcode::kLoad, width};
}
constexpr Transfer Store(uint8_t width, Holder holder = Holder::kGeneral) {
  return {holder, Opcode::kStore, width};
}

constexpr Transfer Updating(Transfer transfer, bool updates = true) {
  transfer.updates = updates;
  return transfer;
}

// The primary opcodes from 32 to 55, of which the odd ones update: lwz, lbz, stw, stb, lhz, lha,
// sth, lmw (which is not for little-endian code), lfs, lfd, stfs and stfd.
constexpr Transfer ClassicTransfer(unsigned primary) {
  constexpr std::array kTransfers = {Load(4),
                                     Load(1),
                                     Store(4),
                                     Store(1),
                                     Load(2),
                                     Load(2, Holder::kSigned),
                                     Store(2),
                                     Transfer(),
                                     Load(4, Holder::kFloat),
                                     Load(8, Holder::kFloat),
                                     Store(4, Holder::kFloat),
                                     Store(8, Holder::kFloat)};
  if (primary < 32 || primary > 55) return {};
  return Updating(kTransfers[(primary - 32) / 2], primary % 2 != 0);
}

// By the extended opcode under primary opcode 31.
constexpr auto kIndexedTransfers = [] {
  using enum Holder;
  std::array<Transfer, 1024> table;
  table.fill({});
  const auto add = [&table](Transfer transfer, std::initializer_list<int> opcodes) {
    for (const int opcode : opcodes) table[opcode] = transfer;
  };
  for (unsigned i = 0; i < 24; ++i) table[23 + 32 * i] = ClassicTransfer(32 + i);
  add(Load(1), {52, 853});                 // lbarx, lbzcix
  add(Load(2), {116, 821});                // lharx, lhzcix
  add(Load(4), {20, 789});                 // lwarx, lwzcix
  add(Load(8), {21, 84, 885});             // ldx, ldarx, ldcix
  add(Load(16, kPair), {276});             // lqarx
  add(Load(4, kSigned), {341});            // lwax
  add(Updating(Load(4, kSigned)), {373});  // lwaux
  add(Updating(Load(8)), {53});            // ldux
  add(Store(1), {694, 981});               // stbcx., stbcix
  add(Store(2), {726, 949});               // sthcx., sthcix
  add(Store(4), {150, 917});               // stwcx., stwcix
  add(Store(8), {149, 214, 1013});         // stdx, stdcx., stdcix
  add(Store(16, kPair), {182});            // stqcx.
  add(Updating(Store(8)), {181});          // stdux

  add(Load(2, kReversed), {790});   // lhbrx
  add(Load(4, kReversed), {534});   // lwbrx
  add(Load(8, kReversed), {532});   // ldbrx
  add(Store(2, kReversed), {918});  // sthbrx
  add(Store(4, kReversed), {662});  // stwbrx
  add(Store(8, kReversed), {660});  // stdbrx

  add(Load(4, kFloat), {524});    // lxsspx
  add(Load(16, kFloat), {791});   // lfdpx
  add(Store(4, kFloat), {652});   // stxsspx
  add(Store(16, kFloat), {919});  // stfdpx

  add(Load(1, kVector), {7, 13, 781});             // lvebx, lxvrbx, lxsibzx
  add(Load(2, kVector), {39, 45, 813});            // lvehx, lxvrhx, lxsihzx
  add(Load(4, kVector), {71, 77, 12, 76});         // lvewx, lxvrwx, lxsiwzx, lxsiwax
  add(Load(4, kVector), {364, 855, 887});          // lxvwsx, lfiwax, lfiwzx
  add(Load(8, kVector), {109, 332, 588});          // lxvrdx, lxvdsx, lxsdx
  add(Load(16, kVector), {103, 359, 268});         // lvx, lvxl, lxvx
  add(Load(16, kVector), {780, 812, 844, 876});    // lxvw4x, lxvh8x, lxvd2x, lxvb16x
  add(Load(32, kVector), {333});                   // lxvpx
  add(Load(0, kVector), {269, 301});               // lxvl, lxvll
  add(Store(1, kVector), {135, 141, 909});         // stvebx, stxvrbx, stxsibx
  add(Store(2, kVector), {167, 173, 941});         // stvehx, stxvrhx, stxsihx
  add(Store(4, kVector), {199, 205, 140, 983});    // stvewx, stxvrwx, stxsiwx, stfiwx
  add(Store(8, kVector), {237, 716});              // stxvrdx, stxsdx
  add(Store(16, kVector), {231, 487, 396});        // stvx, stvxl, stxvx
  add(Store(16, kVector), {908, 940, 972, 1004});  // stxvw4x, stxvh8x, stxvd2x, stxvb16x
  add(Store(32, kVector), {461});                  // stxvpx
  add(Store(0, kVector), {397, 429});              // stxvl, stxvll
  return table;
}();

DataClass DataClassOf(Holder holder) {
  if (holder == Holder::kSigned) return DataClass::kSigned;
  if (holder == Holder::kFloat) return DataClass::kFloat;
  return holder == Holder::kVector ? DataClass::kVector : DataClass::kAny;
}

bool Move(Instruction word, Transfer transfer, Sum address, Emitter& emit) {
  if (transfer.holder == Holder::kNone) return false;
  const bool loads = transfer.code == Opcode::kLoad;
  const bool keeps_value =
      transfer.holder == Holder::kGeneral || transfer.holder == Holder::kSigned;
  const Register value = loads ? word.rt() : word.rs();
  // The address is worked out first, because a load may overwrite its index.
  const bool overwrites_index = transfer.updates && loads && value == address.index;
  if (overwrites_index) emit.Assign(kFirstScratch, address);
  emit.Access(transfer.code, keeps_value ? value : kNoRegister, address, transfer.width,
              DataClassOf(transfer.holder));
  if (loads && transfer.holder == Holder::kReversed) emit.Clobber(value);
  if (loads && transfer.holder == Holder::kPair) emit.ClobberAll(RegisterSet{3} << value);
  if (transfer.updates) {
    emit.Assign(word.ra_target(), overwrites_index ? Sum{.base = kFirstScratch} : address);
  }
  return true;
}

bool Indexed(Instruction word, Emitter& emit) {
  const Transfer transfer = kIndexedTransfers[word.extended()];
  Sum address = {.base = word.ra_or_zero()};
  // Where the width varies, RB holds it.
  if (transfer.width != 0) (address.base == kNoRegister ? address.base : address.index) = word.rb();
  return Move(word, transfer, address, emit);
}

// In the DS and DQ forms the low 2 or 4 bits of the displacement are part of the opcode.
bool Displaced(Instruction word, Emitter& emit) {
  using enum Holder;
  const auto move = [&](Transfer transfer, unsigned opcode_bits) {
    const int64_t displacement = word.immediate() >> opcode_bits << opcode_bits;
    return Move(word, transfer, {.base = word.ra_or_zero(), .constant = displacement}, emit);
  };
  const auto one_of = [&](std::array<Transfer, 4> transfers) {
    return move(transfers[word.Bits(1, 0)], 2);
  };
  switch (word.primary()) {
    case 6:  // lxvp, stxvp
      return move(word.Bit(0) ? Store(32, kVector) : Load(32, kVector), 4);
    case 56:  // lq
      return move(Load(16, kPair), 4);
    case 57:  // lfdp, lxsd, lxssp
      return one_of({Load(16, kFloat), {}, Load(8, kVector), Load(4, kFloat)});
    case 58:  // ld, ldu, lwa
      return one_of({Load(8), Updating(Load(8)), Load(4, kSigned), {}});
    case 61:  // lxv, stxv; stfdp, stxsd, stxssp
      if (word.Bits(1, 0) == 1) {
        return move(word.Bit(2) ? Store(16, kVector) : Load(16, kVector), 4);
      }
      return one_of({Store(16, kFloat), {}, Store(8, kVector), Store(4, kFloat)});
    case 62:  // std, stdu, stq
      return one_of({Store(8), Updating(Store(8)), Store(16, kPair), {}});
    default:
      return move(ClassicTransfer(word.primary()), 0);
  }
}

// The instructions that exist only with a prefix.
Transfer EightByteTransfer(unsigned primary) {
  using enum Holder;
  // clang-format off
  switch (primary) {
    case 41: return Load(4, kSigned);             // plwa
    case 42: return Load(8, kVector);             // plxsd
    case 43: return Load(4, kFloat);              // plxssp
    case 46: return Store(8, kVector);            // pstxsd
    case 47: return Store(4, kFloat);             // pstxssp
    case 50: case 51: return Load(16, kVector);   // plxv
    case 54: case 55: return Store(16, kVector);  // pstxv
    case 56: return Load(16, kPair);              // plq
    case 57: return Load(8);                      // pld
    case 58: return Load(32, kVector);            // plxvp
    case 60: return Store(16, kPair);             // pstq
    case 61: return Store(8);                     // pstd
    case 62: return Store(32, kVector);           // pstxvp
    default: return {};
  }
  // clang-format on
}

}  // namespace

bool LiftLoadOrStore(Instruction word, Emitter& emit) {
  return word.primary() == 31 ? Indexed(word, emit) : Displaced(word, emit);
}

bool LiftPrefixed(InstructionWord prefix, Instruction word, Emitter& emit) {
  if (prefix.Bit(24)) return true;  // Only vector registers take part.
  const int64_t displacement = prefix.Signed(17, 0) * 0x10000 + word.Bits(15, 0);
  const Sum address = prefix.Bit(20) ? Sum{.constant = WrappingAdd(word.address, displacement)}
                                     : Sum{.base = word.ra_or_zero(), .constant = displacement};
  if (!prefix.Bit(25)) return Move(word, EightByteTransfer(word.primary()), address, emit);
  if (word.primary() != 14) return Move(word, ClassicTransfer(word.primary()), address, emit);
  if (!prefix.Bit(20) && address.base == kNoRegister) {
    emit.Constant(word.rt(), displacement);  // pli
  } else {
    emit.Assign(word.rt(), address);  // paddi
  }
  return true;
}

}  // namespace typesight::ppc64le
