#include "core/arch/x86_64/syntax.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "core/arch/x86_64/operands.h"

namespace typesight::x86_64 {
namespace {

// Splits at the commas outside parentheses, and drops the spaces.
std::vector<std::string> SplitOperands(std::string_view text) {
  std::vector<std::string> operands(text.empty() ? 0 : 1);
  bool in_parentheses = false;
  for (const char c : text) {
    if (c == '(' || c == ')') in_parentheses = c == '(';
    if (c == ',' && !in_parentheses) {
      operands.emplace_back();
    } else if (c != ' ') {
      operands.back() += c;
    }
  }
  return operands;
}

// Capstone prints numbers below 10 in decimal, and also immediates from 2^63 on.
std::string InHex(std::string operand) {
  const size_t first = std::min(operand.find_first_not_of("*$-"), operand.size());
  uint64_t number = 0;
  const char* start = operand.data() + first;
  const char* end = std::from_chars(start, operand.data() + operand.size(), number).ptr;
  if (end != start && *end != 'x')
    operand.replace(first, end - start, fmt::format("{:#x}", number));
  return operand;
}

// objdump gives the size in a suffix only where no register does.
std::string Mnemonic(const cs_insn& instruction, std::string_view name) {
  std::string mnemonic = instruction.mnemonic;
  const cs_x86& details = instruction.detail->x86;
  const bool shifts = name.starts_with("sh") || name.starts_with("sa") || name.starts_with("ro");
  const bool size_is_clear =
      name == "call" || name == "jmp" || name == "ret" || name == "push" || name == "pop" ||
      std::ranges::any_of(std::span(details.operands, details.op_count), [&](const auto& operand) {
        return operand.type == X86_OP_REG && WholeRegister(operand.reg) != kNoRegister &&
               !(shifts && operand.reg == X86_REG_CL);
      });
  const std::string_view stem = std::string_view(mnemonic).substr(0, mnemonic.size() - 1);
  if (size_is_clear && stem.ends_with(name) && !mnemonic.ends_with(name)) mnemonic.pop_back();
  return mnemonic;
}

bool LooksLikeMemory(std::string_view operand) {
  if (operand.starts_with('$') || operand.starts_with('{')) return false;
  return !operand.starts_with('%') || operand.find(':') != std::string_view::npos;
}

}  // namespace

Disassembly InObjdumpSyntax(const cs_insn& instruction, std::string_view name) {
  const cs_x86& details = instruction.detail->x86;
  const bool has_memory = std::ranges::count(std::span(details.operands, details.op_count),
                                             X86_OP_MEM, &cs_x86_op::type) != 0;
  Disassembly disassembly = {.text = Mnemonic(instruction, name)};
  std::vector<std::string> operands = SplitOperands(instruction.op_str);
  for (std::string& operand : operands) {
    operand = InHex(std::move(operand));
    const std::string_view bare = std::string_view(operand).substr(operand.starts_with('*'));
    if (has_memory && disassembly.memory_operand.empty() && LooksLikeMemory(bare)) {
      disassembly.memory_operand = bare.substr(0, bare.find('{'));
    }
  }
  if (!operands.empty()) disassembly.text += ' ' + absl::StrJoin(operands, ",");
  return disassembly;
}

}  // namespace typesight::x86_64
