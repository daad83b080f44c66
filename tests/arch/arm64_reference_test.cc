#include <gtest/gtest.h>

#include "core/arch/arm64/arm64.h"
#include "tests/arch/objdump_reference.h"

namespace typesight::arm64 {
namespace {

// The general register that `text` starts with, as a set.
RegisterSet LeadingRegister(std::string_view text) {
  if (StartsWithAny(text, {"sp", "wsp"}) && !StartsWithAny(text, {"sp_", "sps"})) return SetOf(kSp);
  if (!StartsWithAny(text, {"x", "w"}) || std::isdigit(text[1]) == 0) return 0;
  return SetOf(std::atoi(text.data() + 1));
}

bool IsAtomic(std::string_view name) {
  return StartsWithAny(name, {"swp", "cas"}) ||
         (StartsWithAny(name, {"ld", "st"}) &&
          StartsWithAny(name.substr(2),
                        {"add", "clr", "eor", "set", "smax", "smin", "umax", "umin"}));
}

bool IsPair(std::string_view name) {
  return StartsWithAny(
      name, {"ldp", "stp", "ldnp", "stnp", "ldxp", "stxp", "ldaxp", "stlxp", "casp", "stgp"});
}

bool HasStatus(std::string_view name) { return StartsWithAny(name, {"stx", "stlx"}); }

RegisterSet WrittenOperands(std::string_view name, std::string_view operands) {
  const RegisterSet first = LeadingRegister(operands);
  const RegisterSet second = LeadingRegister(operands.substr(operands.find(' ') + 1));
  if (name == "svc") return SetOf(0);
  if (IsAny(name, {"hvc", "smc"})) return RegisterRange(0, 17);
  if (name.starts_with("st")) return HasStatus(name) ? first : 0;
  if (IsAny(name, {"cmp", "cmn", "tst", "ccmp", "ccmn", "cmpp", "rmif", "wfet", "wfit"}) ||
      StartsWithAny(name, {"cb", "tbz", "tbnz", "br", "blr", "ret", "cterm", "setf", "aut", "xpac",
                           "paci", "pacd"})) {
    return 0;
  }
  if (IsPair(name)) return first | second;
  return IsAtomic(name) && !name.starts_with("cas") ? second : first;
}

// The bytes in "{v0.4s-v3.4s}", "{v0.s, v1.s}[2]" or, for ld2r, "{v0.4s, v1.4s}".
int NeonBytes(std::string_view name, std::string_view operands) {
  const std::string_view list = operands.substr(0, operands.find('}'));
  const int lanes = std::atoi(list.data() + list.find('.') + 1);
  const int element = 1 << std::string_view("bhsd").find(list.back());
  int registers = 1 + std::ranges::count(list, ',');
  if (const size_t dash = list.find('-'); dash != std::string_view::npos) {
    registers = 1 + std::atoi(&list[dash + 2]) - std::atoi(&list[2]);
  }
  return registers * element * (lanes == 0 || name.ends_with('r') ? 1 : lanes);
}

int BytesMoved(std::string_view name, std::string_view operands) {
  if (StartsWithAny(operands, {"z", "{z", "p"})) return 0;
  if (operands.starts_with('{')) return NeonBytes(name, operands);
  const char kind = operands[HasStatus(name) ? operands.find(' ') + 1 : 0];
  int bytes = 1 << std::string_view("bhsdq").find(kind == 'w' ? 's' : kind == 'x' ? 'd' : kind);
  if (name.ends_with('b') && name != "ldrab") bytes = 1;
  if (name.ends_with('h')) bytes = 2;
  if (name.ends_with("sw")) bytes = 4;
  return IsPair(name) ? 2 * bytes : bytes;
}

void ReadAddress(std::string_view address, Claims& claims) {
  const RegisterSet base = LeadingRegister(address);
  if (base == 0) return;
  claims.base = std::countr_zero(base);
  const std::string_view rest = address.substr(address.find_first_of(",]"));
  const bool is_constant = rest.starts_with(", #") && rest.find("mul vl") == std::string_view::npos;
  claims.displacement = is_constant ? std::strtoll(&rest[3], nullptr, 0) : 0;
  if (rest.starts_with("], ") || rest.ends_with('!')) claims.written |= base;
}

std::optional<Claims> ReadArm64(const Listed& instruction) {
  const std::string_view name = instruction.mnemonic;
  const std::string_view operands = instruction.operands;
  if (StartsWithAny(name, {"cpyf", "cpyp", "cpym", "cpye", "setp", "setm", "sete", "setg"})) {
    return std::nullopt;
  }
  Claims claims = {.written = WrittenOperands(name, operands)};
  if (IsAny(name, {"b", "bl"}) || StartsWithAny(name, {"b.", "bc.", "cb", "tbz", "tbnz"})) {
    claims.destination = DestinationOf(operands);
  }
  if (!StartsWithAny(name, {"ld", "st"}) && !IsAtomic(name)) return claims;

  if (const size_t open = operands.find(" ["); open != std::string_view::npos) {
    ReadAddress(operands.substr(open + 2), claims);
  } else {
    claims.displacement = DestinationOf(operands);
  }
  if (IsAny(name, {"ldg", "ldgm", "stg", "stgm", "stzg", "stzgm", "st2g", "stz2g"})) return claims;
  claims.access = name.starts_with("ld") ? Opcode::kLoad : Opcode::kStore;
  if (IsAtomic(name)) claims.access = Opcode::kUpdate;
  claims.width = BytesMoved(name, operands);
  return claims;
}

TEST(Arm64ReferenceTest, AgreesWithObjdumpOnLibc) {
  ExpectAgreement(Cpu::kArm64, ListInstructions(Cpu::kArm64, ARM64_LIBC), ReadArm64,
                  /*undecoded=*/0);
}

TEST(Arm64ReferenceTest, AgreesWithObjdumpOnRandomWords) {
  // SME is not decoded.
  ExpectAgreement(Cpu::kArm64, RandomInstructions(Cpu::kArm64, 100'000), ReadArm64,
                  /*undecoded=*/0.03);
}

}  // namespace
}  // namespace typesight::arm64
