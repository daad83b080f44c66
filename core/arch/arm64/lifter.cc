// arm64, in the AAPCS64.
//
// Integers and pointers are passed in x0 to x7 and returned in x0. A result that needs memory has
// its address in x8, which takes no argument's place, and a record of more than 16 bytes is passed
// as a pointer to a copy. x19 to x29 survive a call. The return address goes in x30, so a function
// starts with the CFA at sp.
//
// Only loads and stores touch memory. They add a constant or a shifted register to a base, and may
// write the sum back to it; ldp and stp move two registers. A global's address takes two steps:
// adrp gives its 4 KiB page, and an add or the access itself supplies the rest. Writing a w
// register clears the upper half of its x register.
//
// tpidr_el0 holds the thread pointer. The kernel keeps `current` in sp_el0 and the per-CPU offset
// in tpidr_el1, or tpidr_el2 when it runs as a hypervisor. Programs that must also run without
// the atomics of Armv8.1 call routines such as __aarch64_ldadd4_relax instead (see abi.cc).
//
// Instructions are lifted from their bit fields, which are regular, and cheaper and more reliable
// than Capstone's account of them. Capstone prints them.

#include "core/arch/arm64/instruction.h"
#include "core/arch/decoder.h"

namespace typesight::arm64 {
namespace {

constexpr size_t kLength = 4;

// Bits 5 to 20 of mrs.
constexpr unsigned kSpEl0 = 0xc208;
constexpr unsigned kTpidrEl0 = 0xde82;
constexpr unsigned kTpidrEl1 = 0xc684;
constexpr unsigned kTpidrEl2 = 0xe682;

class FieldLifter final : public Lifter {
 public:
  explicit FieldLifter(bool is_kernel) : is_kernel_(is_kernel) {}

  size_t Lift(Bytes code, Address address, std::vector<Operation>& operations) override {
    Emitter emit(operations);
    if (code.size() < kLength) {
      emit.ClobberAll(kAllRegisters);
      return code.size();
    }
    LiftWord({{ByteReader(code).Fixed<uint32_t>()}, address}, emit);
    return kLength;
  }

  Disassembly Disassemble(Bytes code, Address address) override {
    const cs_insn* instruction = printer_.Decode(code, address);
    if (instruction == nullptr) return {.text = UndecodedWord(".inst", code)};
    const std::string_view operands = instruction->op_str;
    Disassembly disassembly = {.text = TextOf(*instruction)};
    if (!AccessesMemory(code)) return disassembly;
    // A lane is in brackets too, and a literal is not.
    const size_t open = operands.find(" [");
    const size_t start = (open == std::string_view::npos ? operands.rfind(' ') : open) + 1;
    disassembly.memory_operand = operands.substr(start);
    return disassembly;
  }

 private:
  void LiftWord(Instruction word, Emitter& emit) const {
    const unsigned group = word.Bits(28, 25);
    if ((group & 0b0101) == 0b0100) return LiftLoadOrStore(word, emit);
    if ((group & 0b1110) == 0b1000) return LiftImmediateArithmetic(word, emit);
    if ((group & 0b0111) == 0b0101) return LiftRegisterArithmetic(word, emit);
    if ((group & 0b1110) == 0b1010) return BranchOrSystem(word, emit);
    if ((group & 0b0111) == 0b0111) return LiftNeonArithmetic(word, emit);
    if (group == 0b0010) return LiftSve(word, emit);
    if (word.Bits(31, 16) == 0) return emit.Transfer(Opcode::kTrap);  // udf
    emit.ClobberAll(kAllRegisters);
  }

  void BranchOrSystem(Instruction word, Emitter& emit) const {
    const auto transfer = [&](Opcode code, int64_t words) {
      emit.TransferTo(code, word.address + words * kLength);
    };
    if (word.Bits(30, 29) == 0) {
      transfer(word.Bit(31) ? Opcode::kCall : Opcode::kJump, word.Signed(25, 0));
    } else if (word.Bits(30, 25) == 0b011010 || word.Bits(31, 24) == 0x54) {  // cbz and b.cond
      transfer(Opcode::kBranch, word.Signed(23, 5));
    } else if (word.Bits(30, 25) == 0b011011) {  // tbz
      emit.And(kNoRegister, word.rd(), uint64_t{1} << (word.Bits(31, 31) << 5 | word.Bits(23, 19)),
               word.width());
      transfer(Opcode::kBranch, word.Signed(18, 5));
    } else if (word.Bits(31, 25) == 0b1101011) {
      BranchToRegister(word, emit);
    } else if (word.Bits(31, 24) == 0xd4) {
      Exception(word, emit);
    } else if (word.Bits(31, 22) != 0b1101010100) {
      emit.ClobberAll(kAllRegisters);
    } else if (word.Bit(21)) {  // Otherwise a hint, such as bti or paciasp, a barrier or msr.
      ReadSystemRegister(word, emit);
    }
  }

  static void BranchToRegister(Instruction word, Emitter& emit) {
    switch (word.Bits(23, 21)) {
      case 0:
        return emit.Transfer(Opcode::kJump, {.base = word.rn()});
      case 1:
        return emit.Transfer(Opcode::kCall, {.base = word.rn()});
      case 2:
        return emit.Transfer(Opcode::kReturn);
      default:
        return emit.Transfer(Opcode::kTrap);  // eret
    }
  }

  void Exception(Instruction word, Emitter& emit) const {
    if (word.Bits(23, 21) == 0) {
      const bool is_system_call = word.Bits(1, 0) == 1;  // Otherwise a call to firmware.
      return emit.ClobberAll(RegisterRange(0, is_system_call ? 0 : 17));
    }
    // The kernel's WARN is a brk that its handler steps over.
    if (!is_kernel_) emit.Transfer(Opcode::kTrap);
  }

  void ReadSystemRegister(Instruction word, Emitter& emit) const {
    const unsigned name = word.Bits(20, 5);
    Register meaning = kNoRegister;
    if (!is_kernel_ && name == kTpidrEl0) meaning = kThreadPointer;
    if (is_kernel_ && name == kSpEl0) meaning = kCurrentTask;
    if (is_kernel_ && (name == kTpidrEl1 || name == kTpidrEl2)) meaning = kPerCpuOffset;
    if (meaning == kNoRegister) return emit.Clobber(word.rd());
    emit.Assign(word.rd(), {.base = meaning});
  }

  const bool is_kernel_;
  Decoder printer_{CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN};
};

}  // namespace

std::unique_ptr<Lifter> NewLifter(bool is_kernel) {
  return std::make_unique<FieldLifter>(is_kernel);
}

}  // namespace typesight::arm64
