#pragma once

#include <capstone/capstone.h>

#include <optional>
#include <string_view>

#include "core/arch/emitter.h"
#include "core/arch/x86_64/operands.h"

namespace typesight::x86_64 {

// Emits the operations of an instruction that was decoded at address 0, in Intel's syntax. With a
// `destination`, the first operand is only read, and the result goes there.
std::optional<DisplacementUse> Translate(const cs_insn& instruction, std::string_view name,
                                         bool is_kernel, Register destination, Emitter& emit);

}  // namespace typesight::x86_64
