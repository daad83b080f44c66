// Intel's APX adds %r16 to %r31, a separate destination for integer instructions, and conditional
// compares and accesses. It encodes them with a REX2 prefix (0xd5), and with spare bits and a new
// map of EVEX.
//
// Capstone 5 knows none of it. But nearly every such instruction is an older one with wider
// fields. So it is rewritten as that one, with a register that it does not use standing in for
// each new one, and the stand-ins are replaced once Capstone has decoded it.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "absl/container/inlined_vector.h"
#include "core/arch/lifter.h"
#include "core/arch/operation.h"
#include "core/arch/x86_64/encoding.h"

namespace typesight::x86_64 {

struct ApxInstruction {
  struct StandIn {
    Register used = kNoRegister;
    Register meant = kNoRegister;
  };

  // Gives operations or text that Capstone made of `legacy` what the instruction really has.
  void Restore(std::span<Operation> operations) const;
  void Restore(Disassembly& disassembly, unsigned operand_size) const;

  absl::InlinedVector<uint8_t, 24> legacy;
  absl::InlinedVector<StandIn, 4> stand_ins;
  Register destination = kNoRegister;  // It takes the result in place of the first operand.
  Register second = kNoRegister;       // The other register of push2 or pop2.
  std::string mnemonic;                // Empty where it is the older instruction's.
  bool keeps_flags = false;
};

// Empty unless `code` is one whole instruction of APX that has an older form.
std::optional<ApxInstruction> RewriteApx(Bytes code, const Encoding& encoding);

}  // namespace typesight::x86_64
