// Our table of effects against Zydis, an independent decoder, over the whole of libc and libm.
#include <Zydis/Zydis.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <tuple>

#include "core/arch/x86_64/x86_64.h"
#include "tests/arch/disagreements.h"

namespace typesight::x86_64 {
namespace {

struct Reference {
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> all;

  std::span<const ZydisDecodedOperand> operands() const {
    return {all.data(), instruction.operand_count};
  }
};

Register DwarfNumber(ZydisRegister name) {
  constexpr std::array<Register, 8> kFirst = {kRax, kRcx, kRdx, kRbx, kRsp, kRbp, kRsi, kRdi};
  const int number =
      ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) - ZYDIS_REGISTER_RAX;
  if (number < 0 || number > 15) return kNoRegister;
  return number < 8 ? kFirst[number] : number;
}

bool IsStringStep(const Reference& reference) {
  const ZydisInstructionCategory category = reference.instruction.meta.category;
  return category == ZYDIS_CATEGORY_STRINGOP || category == ZYDIS_CATEGORY_IOSTRINGOP;
}

bool CallsOut(const Reference& reference) {
  const ZydisInstructionCategory category = reference.instruction.meta.category;
  return category == ZYDIS_CATEGORY_SYSCALL || category == ZYDIS_CATEGORY_INTERRUPT ||
         category == ZYDIS_CATEGORY_VTX || category == ZYDIS_CATEGORY_SGX;
}

// What compilers do not emit: prefixes that mean nothing, far pointers and system extensions.
bool IsExotic(const Reference& reference) {
  const ZydisDecodedInstruction& instruction = reference.instruction;
  constexpr std::array kCategories = {ZYDIS_CATEGORY_MPX, ZYDIS_CATEGORY_SEGOP,
                                      ZYDIS_CATEGORY_SYSRET, ZYDIS_CATEGORY_WIDENOP};
  constexpr std::array kExtensions = {
      ZYDIS_ISA_EXT_KNC, ZYDIS_ISA_EXT_KNCV, ZYDIS_ISA_EXT_PADLOCK, ZYDIS_ISA_EXT_PCONFIG,
      ZYDIS_ISA_EXT_SMX, ZYDIS_ISA_EXT_SVM,  ZYDIS_ISA_EXT_TDX,     ZYDIS_ISA_EXT_UINTR};
  const bool overrides_size =
      instruction.raw.prefixes[0].value == 0x66 && instruction.raw.rex.W != 0;
  const std::span prefixes(instruction.raw.prefixes, instruction.raw.prefix_count);
  return instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || overrides_size ||
         std::ranges::count(kCategories, instruction.meta.category) != 0 ||
         std::ranges::count(kExtensions, instruction.meta.isa_ext) != 0 ||
         std::ranges::any_of(
             prefixes, [](const auto& prefix) { return prefix.type == ZYDIS_PREFIX_TYPE_IGNORED; });
}

bool Writes(const ZydisDecodedOperand& operand) {
  return (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
}

RegisterSet ReferenceWrites(const Reference& reference) {
  const ZydisInstructionCategory category = reference.instruction.meta.category;
  if (category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_RET) return 0;
  RegisterSet written = category == ZYDIS_CATEGORY_SYSCALL ? SetOf(kRax) : 0;
  for (const ZydisDecodedOperand& operand : reference.operands()) {
    Register number = kNoRegister;
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && Writes(operand)) {
      number = DwarfNumber(operand.reg.value);
    }
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && IsStringStep(reference)) {
      number = DwarfNumber(operand.mem.base);
    }
    if (number != kNoRegister) written |= SetOf(number);
  }
  return written;
}

std::vector<Operation> ReferenceAccesses(const Reference& reference, Address address) {
  const ZydisDecodedInstruction& instruction = reference.instruction;
  const std::string_view name = ZydisMnemonicGetString(instruction.mnemonic);
  if (name == "nop" || name.starts_with("prefetch") || name.starts_with("ud") || name == "invlpg" ||
      name.starts_with("clflush") || name == "clwb" || name == "cldemote") {
    return {};
  }
  std::vector<Operation> accesses;  // Sources first.
  for (const ZydisDecodedOperand& operand : reference.operands()) {
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.actions == 0) continue;
    if (operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && !IsStringStep(reference)) {
      continue;
    }
    Opcode code = Writes(operand) ? Opcode::kStore : Opcode::kLoad;
    if (Writes(operand) && (operand.actions & ZYDIS_OPERAND_ACTION_READ) != 0 &&
        instruction.encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX && !name.starts_with("xsave")) {
      code = Opcode::kUpdate;
    }
    Sum sum = {DwarfNumber(operand.mem.base), DwarfNumber(operand.mem.index),
               std::max<int>(operand.mem.scale, 1), operand.mem.disp.value};
    if (operand.mem.base == ZYDIS_REGISTER_RIP) {
      sum.constant = WrappingAdd(sum.constant, address + instruction.length);
    }
    // Segments, 32-bit addresses and vectors of indexes go through registers of our own.
    if (operand.mem.segment == ZYDIS_REGISTER_FS || operand.mem.segment == ZYDIS_REGISTER_GS ||
        instruction.address_width != 64 || operand.mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
      sum = {.base = kFirstScratch};
    }
    accesses.insert(accesses.begin(),
                    {.code = code, .width = static_cast<uint16_t>(operand.size / 8), .sum = sum});
  }
  return accesses;
}

bool SameAccess(const Operation& ours, const Operation& theirs) {
  if (ours.code != theirs.code || (ours.width != theirs.width && ours.width != 0)) return false;
  const Sum& a = ours.sum;
  const Sum& b = theirs.sum;
  return b.base == kFirstScratch || std::tie(a.base, a.index, a.scale, a.constant) ==
                                        std::tie(b.base, b.index, b.scale, b.constant);
}

bool SameDestination(const Reference& reference, Address address, std::span<const Operation> ours) {
  const ZydisDecodedOperand& operand = reference.all[0];
  if (reference.operands().empty() || operand.type != ZYDIS_OPERAND_TYPE_IMMEDIATE ||
      operand.imm.is_relative == 0) {
    return true;
  }
  return !ours.empty() && ours.back().transfers_control() &&
         ours.back().sum.constant ==
             WrappingAdd(address + reference.instruction.length, operand.imm.value.s);
}

bool Decode(Bytes code, Reference& reference) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  // Knights Corner's MVEX gave another meaning to a bit of EVEX that APX now uses.
  return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(),
                                             &reference.instruction, reference.all.data())) &&
         reference.instruction.encoding != ZYDIS_INSTRUCTION_ENCODING_MVEX;
}

// At most the share `undecoded` of the instructions may be lifted to "clobbers everything".
void ExpectAgreement(const std::vector<Listed>& listing, double undecoded) {
  ASSERT_GT(listing.size(), 20'000);
  const std::unique_ptr<Lifter> lifter = Lifter::For(Cpu::kX86_64, /*is_kernel=*/false);
  Disagreements disagreements(Cpu::kX86_64);
  int unknown = 0;
  std::vector<Operation> ours;
  for (const Listed& listed : listing) {
    Reference reference{};
    if (!Decode(listed.bytes, reference)) continue;
    const auto check = [&](bool agrees, std::string_view topic) {
      disagreements.Check(agrees, topic, listed, ours);
    };
    ours.clear();
    check(lifter->Lift(listed.bytes, listed.address, ours) == reference.instruction.length,
          "length");
    if (WrittenRegisters(ours) == kAllRegisters) {
      ++unknown;
      continue;
    }
    // What a call to the system or the hypervisor returns is no part of the instruction.
    const RegisterSet results = CallsOut(reference) ? WrittenRegisters(ours) : 0;
    check(WrittenRegisters(ours) == (ReferenceWrites(reference) | results), "registers");
    check(SameDestination(reference, listed.address, ours), "destination");
    std::vector<Operation> accesses;
    std::ranges::copy_if(ours, std::back_inserter(accesses), &Operation::accesses_memory);
    check(std::ranges::equal(accesses, ReferenceAccesses(reference, listed.address), SameAccess),
          "access");
  }
  EXPECT_TRUE(disagreements.Report().empty()) << disagreements.Report();
  EXPECT_LE(unknown, undecoded * listing.size());
}

// Random bytes after the prefixes that lead to each map of opcodes.
std::vector<Listed> RandomInstructions(size_t count) {
  const std::vector<std::vector<uint8_t>> starts = {{},
                                                    {0x48},
                                                    {0x66},
                                                    {0x0f},
                                                    {0x48, 0x0f},
                                                    {0x66, 0x0f},
                                                    {0xf2, 0x0f},
                                                    {0xf3, 0x0f},
                                                    {0x66, 0x0f, 0x38},
                                                    {0x66, 0x0f, 0x3a},
                                                    {0xc5},
                                                    {0xc4, 0xe2},
                                                    {0xc4, 0xe3},
                                                    {0x62, 0xf1},
                                                    {0x62, 0xf2},
                                                    {0x62, 0xf3}};
  std::mt19937 random(1);
  std::vector<Listed> listing;
  while (listing.size() < count) {
    std::vector<uint8_t> bytes = starts[random() % starts.size()];
    while (bytes.size() < ZYDIS_MAX_INSTRUCTION_LENGTH) bytes.push_back(random());
    Reference reference{};
    if (!Decode(bytes, reference) || IsExotic(reference)) continue;
    bytes.resize(reference.instruction.length);
    listing.push_back({0x400000, bytes, ZydisMnemonicGetString(reference.instruction.mnemonic)});
  }
  return listing;
}

TEST(X86ReferenceTest, AgreesWithZydisOnLibc) {
  ExpectAgreement(ListInstructions(Cpu::kX86_64, X86_64_LIBC), /*undecoded=*/0.001);
}

TEST(X86ReferenceTest, AgreesWithZydisOnLibm) {
  ExpectAgreement(ListInstructions(Cpu::kX86_64, X86_64_LIBM), /*undecoded=*/0.001);
}

TEST(X86ReferenceTest, AgreesWithZydisOnRandomBytes) {
  ExpectAgreement(RandomInstructions(100'000), /*undecoded=*/0.05);
}

}  // namespace
}  // namespace typesight::x86_64
