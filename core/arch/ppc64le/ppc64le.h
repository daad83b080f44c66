#pragma once

#include <memory>

#include "core/arch/abi.h"
#include "core/arch/bits.h"
#include "core/arch/lifter.h"

namespace typesight::ppc64le {

// r0 to r31 have their own numbers.
inline constexpr RegisterSet kAllRegisters = RegisterRange(0, 31);
inline constexpr RegisterSet kVolatileRegisters = SetOf(0) | RegisterRange(3, 12);

extern const Abi kAbi;

std::unique_ptr<Lifter> NewLifter(bool is_kernel);

}  // namespace typesight::ppc64le
