#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "core/arch/operation.h"
#include "core/base/address.h"
#include "core/base/byte_stream.h"
#include "core/base/cpu.h"

namespace typesight {

struct Disassembly {
  std::string text;            // In the syntax of objdump: "mov 0x10(%rdi),%rax".
  std::string memory_operand;  // "0x10(%rdi)", or empty.
};

// Turns one CPU's machine code into operations. Not thread-safe: use one for each thread.
class Lifter {
 public:
  // Null for Cpu::kUnsupported. The kernel gives some system registers another meaning.
  static std::unique_ptr<Lifter> For(Cpu cpu, bool is_kernel);

  virtual ~Lifter() = default;

  // Appends the operations of the instruction that starts `code`, which is not empty, and returns
  // its length, at least 1. They take effect in order, and cover every general register that the
  // instruction may write: bytes that cannot be decoded clobber them all.
  //
  // Only operands that objdump prints as memory are accesses, so `push %rax` just moves the stack
  // pointer. A register pair is two accesses, the lower first. Prefetches and no-ops have none.
  virtual size_t Lift(Bytes code, Address address, std::vector<Operation>& operations) = 0;

  virtual Disassembly Disassemble(Bytes code, Address address) = 0;

 protected:
  bool AccessesMemory(Bytes code) {
    std::vector<Operation> operations;
    Lift(code, 0, operations);
    return std::ranges::any_of(operations, &Operation::accesses_memory);
  }
};

}  // namespace typesight
