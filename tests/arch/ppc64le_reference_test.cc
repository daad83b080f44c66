#include <gtest/gtest.h>

#include "core/arch/ppc64le/ppc64le.h"
#include "tests/arch/objdump_reference.h"

namespace typesight::ppc64le {
namespace {

// The general register that `text` starts with, or kNoRegister.
Register LeadingRegister(std::string_view text) {
  return text.starts_with('r') ? std::atoi(text.data() + 1) : kNoRegister;
}

bool ReadsFirstOperand(std::string_view name) {
  return StartsWithAny(name, {"st", "cmpw", "cmpd", "cmpl", "mt", "tw", "td", "dcb", "icb",
                              "tabort", "tlb", "slb", "hash", "treclaim", "dst"});
}

// From a mnemonic without its "l" or "st", such as "wzu", "fd" or "xsihzx".
int BytesMoved(std::string_view rest) {
  if (StartsWithAny(rest, {"xvl"})) return 0;
  if (StartsWithAny(rest, {"xvp"})) return 32;
  if (StartsWithAny(rest, {"fdp", "q"})) return 16;
  if (StartsWithAny(rest, {"b", "veb", "xsib", "xvrb"})) return 1;
  if (StartsWithAny(rest, {"h", "veh", "xsih", "xvrh"})) return 2;
  if (StartsWithAny(rest, {"w", "vew", "xsiw", "xvrw", "xvws", "fs", "fiw", "xssp"})) return 4;
  return StartsWithAny(rest, {"d", "fd", "xsd", "xvds", "xvrd"}) ? 8 : 16;
}

// `address` is "8(r3)", "r3,r4" or "0,r4", and for a prefixed instruction may be just a distance.
void ReadAddress(const Listed& instruction, std::string_view address, Claims& claims) {
  const size_t open = address.find('(');
  if (open != std::string_view::npos) {
    claims.base = LeadingRegister(address.substr(open + 1));
    claims.displacement = std::stoll(std::string(address));
  } else if (instruction.bytes.size() == 8) {
    claims.base = kNoRegister;
  } else if (claims.width != 0) {
    claims.base = LeadingRegister(address.substr(address.starts_with("0,") ? 2 : 0));
    claims.displacement = 0;
  }
}

std::optional<Claims> ReadPpc64le(const Listed& instruction) {
  std::string_view name = instruction.mnemonic;
  const std::string_view operands = instruction.operands;
  if (instruction.bytes.size() == 8) name.remove_prefix(1);
  if (name.starts_with("sc")) return Claims{.written = kVolatileRegisters};

  Claims claims;
  const Register first = LeadingRegister(operands);
  if (first != kNoRegister && !ReadsFirstOperand(name)) claims.written = SetOf(first);
  // Instructions that leave a register as it is are hints.
  const std::string itself = "r" + std::to_string(first) + ",r" + std::to_string(first);
  if ((IsAny(name, {"mr", "mr."}) && operands == itself) ||
      (StartsWithAny(name, {"ori", "xori"}) && operands == itself + ",0")) {
    claims.written = 0;
  }
  if (name.starts_with('b') && operands.find('<') != std::string_view::npos &&
      DestinationOf(operands) != instruction.address + 4) {
    claims.destination = DestinationOf(operands);
  }
  if (!StartsWithAny(name, {"l", "st"}) ||
      IsAny(name, {"li", "lis", "la", "lnia", "lwsync", "lvsl", "lvsr", "lxvkq", "stop", "stsync",
                   "stcisync", "stncisync"})) {
    return claims;
  }

  const bool loads = name.starts_with('l');
  claims.access = loads ? Opcode::kLoad : Opcode::kStore;
  claims.width = BytesMoved(name.substr(loads ? 1 : 2));
  ReadAddress(instruction, operands.substr(operands.find(',') + 1), claims);
  if (name.starts_with("lq")) claims.written |= claims.written << 1;
  if (name.ends_with('u') || name.ends_with("ux")) claims.written |= SetOf(*claims.base);
  return claims;
}

TEST(Ppc64leReferenceTest, AgreesWithObjdumpOnLibc) {
  ExpectAgreement(Cpu::kPpc64le, ListInstructions(Cpu::kPpc64le, PPC64LE_LIBC), ReadPpc64le,
                  /*undecoded=*/0.01);
}

TEST(Ppc64leReferenceTest, AgreesWithObjdumpOnRandomWords) {
  // lmw and stmw are not decoded.
  ExpectAgreement(Cpu::kPpc64le, RandomInstructions(Cpu::kPpc64le, 100'000), ReadPpc64le,
                  /*undecoded=*/0.05);
}

}  // namespace
}  // namespace typesight::ppc64le
