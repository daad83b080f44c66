#pragma once

#include <memory>

#include "core/arch/abi.h"
#include "core/arch/bits.h"
#include "core/arch/lifter.h"

namespace typesight::x86_64 {

// DWARF's numbers, which are not those that instructions encode. APX adds %r16 to %r31.
// clang-format off
enum : Register {
  kRax, kRdx, kRcx, kRbx, kRsi, kRdi, kRbp, kRsp, kR8, kR9, kR10, kR11, kR12, kR13, kR14, kR15
};
// clang-format on

inline constexpr RegisterSet kAllRegisters = RegisterRange(kRax, kMaxGeneralRegisters - 1);

extern const Abi kAbi;

std::unique_ptr<Lifter> NewLifter(bool is_kernel);

}  // namespace typesight::x86_64
