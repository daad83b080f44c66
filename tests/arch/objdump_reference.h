// Checks a lifter of 32-bit instructions against what objdump's text says of each.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include "tests/arch/listing.h"

namespace typesight {

// What the text of an instruction shows. Where it shows nothing, a field is empty.
struct Claims {
  RegisterSet written = 0;
  std::optional<Opcode> access;  // Empty if there is none.
  std::optional<int> width;      // Of all the accesses together.
  std::optional<Register> base;
  std::optional<int64_t> displacement;
  std::optional<Address> destination;
};

// Gives nothing for an instruction that is beyond it.
using ClaimsReader = std::optional<Claims> (*)(const Listed& instruction);

// At most the share `undecoded` of the instructions may be lifted to "clobbers everything".
void ExpectAgreement(Cpu cpu, const std::vector<Listed>& listing, ClaimsReader read,
                     double undecoded);

// Seeded. Those that objdump does not know have a mnemonic that starts with a dot.
std::vector<Listed> RandomInstructions(Cpu cpu, int count);

// The address in "1c <main+0x1c>" or a bare "0x1c" that ends the operands of a branch.
Address DestinationOf(std::string_view operands);

bool StartsWithAny(std::string_view text, std::initializer_list<std::string_view> prefixes);
bool IsAny(std::string_view text, std::initializer_list<std::string_view> words);

}  // namespace typesight
