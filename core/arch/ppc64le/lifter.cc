// ppc64le, in the ELFv2 ABI.
//
// Arguments are laid out as if in memory and the first eight doublewords go in r3 to r10, so a
// floating-point argument uses up a general register although it travels in another. The result is
// in r3, and one that needs memory has its address passed first. r14 to r31 survive a call. r1 is
// the stack pointer, and equals the CFA when a function starts.
//
// r2 points into the TOC, a table of addresses beside the data. A global is reached from it in two
// steps, addis and then an addi or the access itself; one of another module has its address loaded
// from the TOC. A function has two entry points: the global one works out r2 from its own address
// in r12, and the local one, usually two instructions on, takes r2 as given. POWER10 needs none of
// this, having 8-byte instructions with a 34-bit distance from the program counter.
//
// An address is a register plus a constant or a second register, and r0 in the first place means
// 0. Update forms leave the address in the base register. Shifts and masks are all special cases of
// rotating and masking. Indirect calls and jumps go through the count register. r13 is the thread
// pointer, except in the kernel.
//
// Instructions are lifted from their bit fields, because Capstone does not say what they read or
// write and lacks much of POWER9 and POWER10. It prints those that it knows.

#include "absl/strings/str_replace.h"
#include "core/arch/decoder.h"
#include "core/arch/ppc64le/instruction.h"

namespace typesight::ppc64le {
namespace {

constexpr size_t kWordSize = 4;
constexpr unsigned kPrefixOpcode = 1;
constexpr uint32_t kTrapWord = 0x7fe00008;

// A branch's field BO says that neither a condition nor the count register is consulted.
bool IsUnconditional(Instruction word) { return word.Bit(25) && word.Bit(23); }

Opcode BranchKind(Instruction word, bool unconditional) {
  if (word.Bit(0)) return Opcode::kCall;
  return unconditional ? Opcode::kJump : Opcode::kBranch;
}

void BranchByDistance(Instruction word, int64_t words, bool unconditional, Emitter& emit) {
  // `bcl 20,31,$+4` is how code finds its own address.
  if (word.Bit(0) && !word.Bit(1) && words == 1) return;
  const Address origin = word.Bit(1) ? 0 : word.address;
  emit.TransferTo(BranchKind(word, unconditional), origin + words * kWordSize);
}

// Primary opcode 19, whose other instructions work on condition bits.
void BranchToRegister(Instruction word, Emitter& emit) {
  const unsigned opcode = word.extended();
  const Opcode kind = BranchKind(word, IsUnconditional(word));
  if (word.Bits(5, 1) == 2) {  // addpcis
    const uint64_t distance = word.Signed(15, 6) * 64 + word.Bits(20, 16) * 2 + word.Bits(0, 0);
    emit.RelativeAddress(word.rt(), word.address + kWordSize + (distance << 16));
  } else if (opcode == 16 && kind != Opcode::kCall) {  // blr
    emit.Transfer(kind == Opcode::kJump ? Opcode::kReturn : Opcode::kBranch);
  } else if (opcode == 528) {  // bctr
    emit.Transfer(kind, {.base = kCountRegister});
  } else if (opcode == 16 || opcode == 560) {  // blrl, btar
    emit.Clobber(kFirstScratch);
    emit.Transfer(kind, {.base = kFirstScratch});
  } else if (opcode == 18 || opcode == 82 || opcode == 146 || opcode == 274) {  // From interrupts.
    emit.Transfer(Opcode::kTrap);
  }
}

bool LiftControlFlow(Instruction word, Emitter& emit) {
  switch (word.primary()) {
    case 16:
      BranchByDistance(word, word.Signed(15, 2), IsUnconditional(word), emit);
      return true;
    case 17:
      emit.ClobberAll(kVolatileRegisters);
      return true;  // sc
    case 18:
      BranchByDistance(word, word.Signed(25, 2), /*unconditional=*/true, emit);
      return true;
    case 19:
      BranchToRegister(word, emit);
      return true;
    default:
      return false;
  }
}

class FieldLifter final : public Lifter {
 public:
  explicit FieldLifter(bool is_kernel) : is_kernel_(is_kernel) {}

  size_t Lift(Bytes code, Address address, std::vector<Operation>& operations) override {
    Emitter emit(operations);
    ByteReader reader(code);
    const InstructionWord first = {reader.Fixed<uint32_t>()};
    const bool prefixed = first.Bits(31, 26) == kPrefixOpcode;
    const Instruction word = {prefixed ? InstructionWord{reader.Fixed<uint32_t>()} : first, address,
                              is_kernel_ ? Register{13} : kThreadPointer};
    const bool known =
        !reader.overran() && (prefixed ? LiftPrefixed(first, word, emit) : LiftWord(word, emit));
    if (!known) emit.ClobberAll(kAllRegisters);
    return code.size() - reader.rest().size();
  }

  Disassembly Disassemble(Bytes code, Address address) override {
    const cs_insn* instruction = printer_.Decode(code, address);
    if (instruction == nullptr) return {.text = UndecodedWord(".long", code)};
    Disassembly disassembly = {.text = absl::StrReplaceAll(TextOf(*instruction), {{", ", ","}})};
    if (AccessesMemory(code)) {
      disassembly.memory_operand = disassembly.text.substr(disassembly.text.find(',') + 1);
    }
    return disassembly;
  }

 private:
  bool LiftWord(Instruction word, Emitter& emit) const {
    // A word of zeros starts the traceback table after a function. The kernel steps over WARN's
    // trap.
    if (word.value == 0 || (word.value == kTrapWord && !is_kernel_)) {
      emit.Transfer(Opcode::kTrap);
      return true;
    }
    return LiftControlFlow(word, emit) || LiftLoadOrStore(word, emit) || LiftArithmetic(word, emit);
  }

  const bool is_kernel_;
  Decoder printer_{CS_ARCH_PPC, CS_MODE_64};
};

}  // namespace

std::unique_ptr<Lifter> NewLifter(bool is_kernel) {
  return std::make_unique<FieldLifter>(is_kernel);
}

}  // namespace typesight::ppc64le
