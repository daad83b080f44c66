#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/byte_stream.h"
#include "core/base/cpu.h"

namespace typesight {

// A routine that compilers call in place of an instruction, outside the calling convention.
struct Intrinsic {
  enum class Kind : uint8_t {
    kNothing,   // Profiling hooks and register savers: only `clobbered` changes.
    kIndirect,  // A retpoline: the call or jump really goes to the address in `operand`.
    kReturn,    // A return thunk: a jump to it returns.
    kAtomic,    // Updates `width` bytes at the address in `operand`; the result is the old value.
  };
  Kind kind = Kind::kNothing;
  Register operand = kNoRegister;
  uint8_t width = 0;
  RegisterSet clobbered = 0;
};

// The stack protector's guard, where it is an ordinary variable.
inline constexpr std::string_view kStackGuardSymbol = "__stack_chk_guard";

// All that the analysis needs to know of one CPU's conventions.
struct Abi {
  // The general registers that every model of the CPU has. An extension may add more.
  Register register_count;
  Register stack_pointer;
  Register frame_pointer;
  Register toc_pointer;      // Holds Image::toc throughout, or kNoRegister.
  int32_t entry_cfa_offset;  // At a function's first instruction, CFA - stack pointer.

  std::span<const Register> arguments;  // For integers and pointers, in order.
  Register result;
  Register second_result;   // For the other half of a pair.
  Register result_address;  // For a result in memory. May be the first of `arguments`.
  RegisterSet caller_saved;
  bool floats_take_argument_registers;  // A floating-point argument uses up a general register.
  bool large_records_by_address;        // Records over 16 bytes are passed as a pointer to a copy.

  // Where the stack protector's guard is, from the thread pointer and from the kernel's per-CPU
  // offset. Absent where it is an ordinary variable.
  std::optional<int64_t> thread_canary_offset;
  std::optional<int64_t> per_cpu_canary_offset;

  // The distance from the thread pointer to the executable's block of thread-local variables.
  int64_t (*tls_block_offset)(uint64_t size, uint64_t alignment);

  std::optional<Intrinsic> (*intrinsic)(std::string_view symbol);

  // The name of any register by its RegisterNumber, vector registers included.
  std::string (*register_name)(unsigned dwarf_number);

  // Whether neighbouring instructions run as one, which is sampled at the second. May be null.
  bool (*are_fused)(Bytes first, Bytes second);
};

// Null for Cpu::kUnsupported.
const Abi* AbiOf(Cpu cpu);

}  // namespace typesight
