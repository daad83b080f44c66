#pragma once

#include <capstone/capstone.h>

#include <string_view>

#include "core/arch/lifter.h"

namespace typesight::x86_64 {

// Rewrites an instruction that Capstone printed in AT&T's syntax the way that objdump has it.
Disassembly InObjdumpSyntax(const cs_insn& instruction, std::string_view name);

}  // namespace typesight::x86_64
