#include "tests/arch/listing.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <sstream>

#include "core/arch/abi.h"
#include "tests/support/workbench.h"

namespace typesight {
namespace {

std::string NameOf(Cpu cpu, Register number) {
  if (number == kNoRegister) return "0";
  if (number == kThreadPointer) return "thread";
  if (number == kPerCpuOffset) return "percpu";
  if (number == kCurrentTask) return "current";
  if (number >= kFirstScratch) return fmt::format("t{}", number - kFirstScratch);
  return AbiOf(cpu)->register_name(number);
}

std::string ShowSum(Cpu cpu, const Sum& sum) {
  std::string text = sum.base == kNoRegister ? "" : NameOf(cpu, sum.base);
  if (sum.index != kNoRegister) text += (text.empty() ? "" : "+") + NameOf(cpu, sum.index);
  if (sum.index != kNoRegister && sum.scale != 1) text += fmt::format("*{}", sum.scale);
  if (text.empty()) return fmt::format("{:#x}", sum.constant);
  return sum.constant == 0 ? text : fmt::format("{}{:+#x}", text, sum.constant);
}

std::string ShowAccess(Cpu cpu, const Operation& op, std::string_view verb) {
  constexpr std::array kClasses = {"", "s", "f", "v", "r"};
  std::string text = fmt::format("{}{}{} [{}]", verb, op.width, kClasses[static_cast<int>(op.data)],
                                 ShowSum(cpu, op.sum));
  if (op.source != kNoRegister) text += " <- " + NameOf(cpu, op.source);
  if (op.stores_constant) return fmt::format("{} <- {:#x}", text, op.bits);
  return op.bits == 0 ? text : fmt::format("{} bits {:#x}", text, op.bits);
}

std::string ShowRightSide(Cpu cpu, const Operation& op) {
  const std::string sum = ShowSum(cpu, op.sum);
  const std::string base = NameOf(cpu, op.sum.base);
  const bool has_destination = op.sum.base != kNoRegister || op.sum.constant != 0;
  // clang-format off
  switch (op.code) {
    case Opcode::kAssign: return ShowSum(cpu, op.sum);
    case Opcode::kMultiply: return base + " * " + NameOf(cpu, op.sum.index);
    case Opcode::kAnd:
      return fmt::format("{}{} & {:#x}", base, op.shift == 0 ? "" : fmt::format(">>{}", op.shift), op.bits);
    case Opcode::kOr: return fmt::format("{} | {:#x}", base, op.bits);
    case Opcode::kInsert: return fmt::format("{} but {:#x}", base, op.bits);
    case Opcode::kSelect:
      return base + " or " + ShowSum(cpu, {.base = op.sum.index, .constant = op.sum.constant});
    case Opcode::kClobber: return "?";
    case Opcode::kCompare: return fmt::format("compare {}, {}", NameOf(cpu, op.source), sum);
    case Opcode::kLoad: return ShowAccess(cpu, op, "load");
    case Opcode::kStore: return ShowAccess(cpu, op, "store");
    case Opcode::kUpdate: return ShowAccess(cpu, op, "update");
    case Opcode::kCall: return "call " + sum;
    case Opcode::kJump: return "jump " + sum;
    case Opcode::kBranch: return has_destination ? "branch " + sum : "maybe return";
    case Opcode::kReturn: return "return";
    case Opcode::kTrap: return "trap";
  }
  // clang-format on
  return "";
}

std::string_view Triplet(Cpu cpu) {
  if (cpu == Cpu::kArm64) return "aarch64-linux-gnu";
  return cpu == Cpu::kPpc64le ? "powerpc64le-linux-gnu" : "x86_64-linux-gnu";
}

// Reads "  1c:\t48 8b 07 \tmov    (%rdi),%rax". arm64's bytes are printed as one number.
bool ParseLine(std::string_view line, Listed& listed) {
  const size_t colon = line.find(":\t");
  const size_t tab = line.find('\t', colon + 2);
  if (colon == std::string_view::npos || tab == std::string_view::npos) return false;
  listed.address = std::stoull(std::string(line), nullptr, 16);
  for (const char* next = &line[colon + 2]; std::isxdigit(*next) != 0;) {
    char* end = nullptr;
    uint64_t number = std::strtoull(next, &end, 16);
    for (; next < end; next += 2, number >>= 8) listed.bytes.push_back(number & 0xff);
    next = end + 1;
  }
  const std::string_view text = line.substr(tab + 1);
  listed.mnemonic = text.substr(0, text.find_first_of(" \t"));
  const size_t operands = text.find_first_not_of(" \t", listed.mnemonic.size());
  if (operands != std::string_view::npos) listed.operands = text.substr(operands);
  return !listed.bytes.empty();
}

template <typename Case>
std::vector<Listed> AssembleCases(Cpu cpu, const std::vector<Case>& cases) {
  std::vector<std::string> lines(cases.size());
  std::ranges::transform(cases, lines.begin(), &Case::assembly);
  return Assemble(cpu, lines);
}

}  // namespace

std::string Show(Cpu cpu, std::span<const Operation> operations) {
  std::string text;
  for (const Operation& op : operations) {
    if (!text.empty()) text += "; ";
    if (op.target != kNoRegister) text += NameOf(cpu, op.target) + " = ";
    text += ShowRightSide(cpu, op);
    if (!op.accesses_memory() && op.width != 8) {
      text += fmt::format(" /{}{}", op.width, op.data == DataClass::kSigned ? "s" : "");
    }
  }
  return text;
}

std::vector<Listed> ListInstructions(Cpu cpu, const std::string& path) {
  const std::string_view options =
      cpu == Cpu::kPpc64le ? "-Mpower10 --insn-width=8" : "--insn-width=16";
  std::istringstream output(
      Workbench().Run(fmt::format("{}-objdump -dz {} '{}'", Triplet(cpu), options, path)));
  std::vector<Listed> instructions;
  for (std::string line; std::getline(output, line);) {
    if (Listed listed; ParseLine(line, listed)) instructions.push_back(std::move(listed));
  }
  return instructions;
}

std::vector<Listed> Assemble(Cpu cpu, const std::vector<std::string>& lines) {
  std::string_view options;
  if (cpu == Cpu::kArm64) options = "-march=armv9.3-a+memtag";
  if (cpu == Cpu::kPpc64le) options = "-mpower10 -mregnames";
  const Workbench bench;
  bench.Write("code.s", fmt::format("{}\n", fmt::join(lines, "\n")));
  bench.Run(fmt::format("{}-as {} -o code.o code.s", Triplet(cpu), options));
  return ListInstructions(cpu, bench / "code.o");
}

std::vector<Operation> Lifted(Lifter& lifter, const Listed& instruction) {
  std::vector<Operation> operations;
  EXPECT_EQ(lifter.Lift(instruction.bytes, instruction.address, operations),
            instruction.bytes.size())
      << instruction.mnemonic << ' ' << instruction.operands;
  return operations;
}

void ExpectLifting(Cpu cpu, bool is_kernel, const std::vector<LiftingCase>& cases) {
  const std::unique_ptr<Lifter> lifter = Lifter::For(cpu, is_kernel);
  const std::vector<Listed> listing = AssembleCases(cpu, cases);
  ASSERT_EQ(listing.size(), cases.size());
  for (size_t i = 0; i < cases.size(); ++i) {
    Listed instruction = listing[i];
    instruction.address = kCaseAddress;
    EXPECT_EQ(Show(cpu, Lifted(*lifter, instruction)), cases[i].operations) << cases[i].assembly;
  }
}

void ExpectPrinting(Cpu cpu, const std::vector<PrintingCase>& cases) {
  const std::unique_ptr<Lifter> lifter = Lifter::For(cpu, /*is_kernel=*/false);
  const std::vector<Listed> listing = AssembleCases(cpu, cases);
  ASSERT_EQ(listing.size(), cases.size());
  for (size_t i = 0; i < cases.size(); ++i) {
    const Disassembly printed = lifter->Disassemble(listing[i].bytes, kCaseAddress);
    EXPECT_EQ(printed.text, cases[i].assembly);
    EXPECT_EQ(printed.memory_operand, cases[i].memory_operand) << cases[i].assembly;
  }
}

RegisterSet WrittenRegisters(std::span<const Operation> operations) {
  RegisterSet written = 0;
  for (const Operation& op : operations) {
    if (op.target < kMaxGeneralRegisters) written |= RegisterSet{1} << op.target;
  }
  return written;
}

}  // namespace typesight
