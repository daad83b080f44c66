#pragma once

#include <memory>

#include "core/arch/abi.h"
#include "core/arch/bits.h"
#include "core/arch/lifter.h"

namespace typesight::arm64 {

// x0 to x30 have their own numbers.
inline constexpr Register kLinkRegister = 30;
inline constexpr Register kSp = 31;

inline constexpr RegisterSet kAllRegisters = RegisterRange(0, kSp);

extern const Abi kAbi;

std::unique_ptr<Lifter> NewLifter(bool is_kernel);

}  // namespace typesight::arm64
