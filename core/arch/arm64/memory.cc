// Loads, stores and atomics of one register or a pair.
#include <optional>

#include "core/arch/arm64/instruction.h"

namespace typesight::arm64 {
namespace {

// What an instruction moves, whatever its addressing mode.
struct Transfer {
  Opcode code = Opcode::kLoad;
  uint16_t width = 8;
  DataClass data = DataClass::kAny;

  bool is_general() const { return data == DataClass::kAny || data == DataClass::kSigned; }
};

enum class Indexing : uint8_t { kOffset, kBefore, kAfter };

Opcode LoadIf(bool loads) { return loads ? Opcode::kLoad : Opcode::kStore; }

// What goes through an s or a d register is nearly always a float or a double.
Transfer VectorTransfer(bool loads, uint16_t width) {
  return {LoadIf(loads), width, width == 4 || width == 8 ? DataClass::kFloat : DataClass::kVector};
}

// From the fields size and opc. Empty for a prefetch.
std::optional<Transfer> SingleTransfer(Instruction word) {
  const uint16_t width = 1 << word.Bits(31, 30);
  if (word.Bit(26)) return VectorTransfer(word.Bit(22), word.Bit(23) ? 16 : width);
  if (!word.Bit(23)) return Transfer{LoadIf(word.Bit(22)), width};
  if (width == 8) return std::nullopt;
  return Transfer{Opcode::kLoad, width, DataClass::kSigned};
}

void Move(Transfer transfer, Register value, Sum address, Emitter& emit) {
  if (transfer.is_general() && transfer.code == Opcode::kStore && value == kNoRegister) {
    return emit.Append(
        {.code = Opcode::kStore, .width = transfer.width, .stores_constant = true, .sum = address});
  }
  emit.Access(transfer.code, transfer.is_general() ? value : kNoRegister, address, transfer.width,
              transfer.data);
}

void MovePair(Transfer transfer, Register first, Register second, Sum address, Emitter& emit) {
  const bool overwrites_base =
      transfer.is_general() && transfer.code == Opcode::kLoad && first == address.base;
  Move(transfer, overwrites_base ? kFirstScratch : first, address, emit);
  address.constant += transfer.width;
  Move(transfer, second, address, emit);
  if (overwrites_base) emit.Assign(first, {.base = kFirstScratch});
}

Sum IndexedAddress(Instruction word, Indexing indexing, int64_t offset) {
  return {.base = word.rn_or_sp(), .constant = indexing == Indexing::kAfter ? 0 : offset};
}

void WriteBack(Instruction word, Indexing indexing, int64_t offset, Emitter& emit) {
  if (indexing == Indexing::kOffset) return;
  emit.Assign(word.rn_or_sp(), {.base = word.rn_or_sp(), .constant = offset});
}

// Pairs and single registers encode the mode alike, though in different bits.
Indexing IndexingOf(unsigned mode) {
  if (mode == 1) return Indexing::kAfter;
  return mode == 3 ? Indexing::kBefore : Indexing::kOffset;
}

void MoveSingle(Instruction word, Transfer transfer, Indexing indexing, int64_t offset,
                Emitter& emit) {
  Move(transfer, word.rd(), IndexedAddress(word, indexing, offset), emit);
  WriteBack(word, indexing, offset, emit);
}

void Pair(Instruction word, Emitter& emit) {
  const unsigned size = word.Bits(31, 30);
  const bool loads = word.Bit(22);
  const bool stores_tag = !word.Bit(26) && size == 1 && !loads;  // stgp
  Transfer transfer = {LoadIf(loads), static_cast<uint16_t>(word.Bit(31) || stores_tag ? 8 : 4)};
  if (size == 1 && loads) transfer.data = DataClass::kSigned;
  if (word.Bit(26)) transfer = VectorTransfer(loads, 4 << size);

  const Indexing indexing = IndexingOf(word.Bits(24, 23));
  const int64_t offset = word.Signed(21, 15) * (stores_tag ? 16 : transfer.width);
  MovePair(transfer, word.rd(), word.ra(), IndexedAddress(word, indexing, offset), emit);
  WriteBack(word, indexing, offset, emit);
}

void Literal(Instruction word, Emitter& emit) {
  const unsigned size = word.Bits(31, 30);
  if (size == 3) return;  // prfm
  Transfer transfer = {.width = static_cast<uint16_t>(size == 1 ? 8 : 4)};
  if (size == 2) transfer.data = DataClass::kSigned;
  if (word.Bit(26)) transfer = VectorTransfer(/*loads=*/true, 4 << size);
  Move(transfer, word.rd(), {.constant = WrappingAdd(word.address, word.Signed(23, 5) * 4)}, emit);
}

void Update(Instruction word, uint16_t width, Register old_value, Register new_value,
            Emitter& emit) {
  emit.Append({.code = Opcode::kUpdate,
               .target = old_value,
               .source = new_value,
               .width = width,
               .sum = {.base = word.rn_or_sp()}});
}

// Exclusive and ordered accesses, and compare-and-swap.
void Exclusive(Instruction word, Emitter& emit) {
  const Transfer transfer = {LoadIf(word.Bit(22)), static_cast<uint16_t>(1 << word.Bits(31, 30))};
  const Sum address = {.base = word.rn_or_sp()};
  const bool is_exclusive = !word.Bit(23);
  if (!word.Bit(21)) {
    Move(transfer, word.rd(), address, emit);
  } else if (!is_exclusive) {
    return Update(word, transfer.width, word.rm(), word.rd(), emit);
  } else if (word.Bit(31)) {
    MovePair(transfer, word.rd(), word.ra(), address, emit);
  } else {  // casp
    Update(word, word.Bit(30) ? 16 : 8, kNoRegister, kNoRegister, emit);
    return emit.ClobberAll(RegisterSet{3} << word.OrSp(16) & ~SetOf(kSp));
  }
  if (is_exclusive && transfer.code == Opcode::kStore) emit.Clobber(word.rm());  // The status.
}

void Atomic(Instruction word, Emitter& emit) {
  const uint16_t width = 1 << word.Bits(31, 30);
  const unsigned operation = word.Bits(15, 12);
  if (operation < 8) return Update(word, width, word.rd(), kNoRegister, emit);  // ldadd and so on
  if (operation == 8) return Update(word, width, word.rd(), word.rm(), emit);   // swp
  if (operation != 12) return emit.ClobberAll(kAllRegisters);
  Move({.width = width}, word.rd(), {.base = word.rn_or_sp()}, emit);  // ldapr
}

void Single(Instruction word, Emitter& emit) {
  const unsigned mode = word.Bits(11, 10);
  const bool has_register_form = !word.Bit(24) && word.Bit(21);
  if (has_register_form && mode == 0) return Atomic(word, emit);
  if (has_register_form && mode != 2) {  // ldraa
    const int64_t offset = SignExtend(word.Bits(22, 22) << 9 | word.Bits(20, 12), 10) * 8;
    return MoveSingle(word, {}, word.Bit(11) ? Indexing::kBefore : Indexing::kOffset, offset, emit);
  }
  const std::optional<Transfer> transfer = SingleTransfer(word);
  if (!transfer) return;
  if (has_register_form) {
    const int32_t scale = word.Bit(12) ? transfer->width : 1;
    Move(*transfer, word.rd(), {word.rn_or_sp(), word.ExtendedRm(emit), scale}, emit);
  } else if (word.Bit(24)) {
    MoveSingle(word, *transfer, Indexing::kOffset, word.Bits(21, 10) * transfer->width, emit);
  } else {
    MoveSingle(word, *transfer, IndexingOf(mode), word.Signed(20, 12), emit);
  }
}

// cpy and set, which are memcpy and memset in three steps each.
void CopyOrSet(Instruction word, Emitter& emit) {
  const bool copies = word.Bits(23, 22) != 3;
  if (copies) emit.Access(Opcode::kLoad, kNoRegister, {.base = word.rm()}, 1, DataClass::kRepeated);
  emit.Access(Opcode::kStore, kNoRegister, {.base = word.rd()}, 1, DataClass::kRepeated);
  emit.Clobber(word.rd());
  emit.Clobber(word.rn());
  if (copies) emit.Clobber(word.rm());
}

// Tags are not data, so only the registers matter.
void MemoryTag(Instruction word, Emitter& emit) {
  const unsigned mode = word.Bits(11, 10);
  if (mode == 0 && word.Bit(22)) emit.Clobber(word.rd());  // ldg and ldgm
  WriteBack(word, IndexingOf(mode), word.Signed(20, 12) * 16, emit);
}

// What later versions of the architecture put beside the literals.
void Extension(Instruction word, Emitter& emit) {
  if (word.Matches(0xff200000, 0xd9200000)) return MemoryTag(word, emit);
  if (word.Matches(0x00200c00, 0x00000400)) return CopyOrSet(word, emit);
  const std::optional<Transfer> transfer = SingleTransfer(word);
  if (!transfer || !word.Matches(0x04200c00, 0)) return emit.ClobberAll(kAllRegisters);
  MoveSingle(word, *transfer, Indexing::kOffset, word.Signed(20, 12), emit);  // ldapur and stlur
}

}  // namespace

void LiftLoadOrStore(Instruction word, Emitter& emit) {
  switch (word.Bits(29, 28)) {
    case 0:
      if (word.Bit(26)) return LiftNeonLoadOrStore(word, emit);
      return word.Bit(24) ? emit.ClobberAll(kAllRegisters) : Exclusive(word, emit);
    case 1:
      return word.Bit(24) ? Extension(word, emit) : Literal(word, emit);
    case 2:
      return Pair(word, emit);
    default:
      return Single(word, emit);
  }
}

}  // namespace typesight::arm64
