// Lifts a function's machine code to CPU-neutral operations, so that no later step tests the CPU.
// Calls are resolved here too, through whatever linkers and compilers put in their way.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/arch/abi.h"
#include "core/arch/lifter.h"
#include "core/program/program.h"

namespace typesight {

// Positions in Body::instructions and Body::operations.
using InstructionIndex = uint32_t;
using OperationIndex = uint32_t;
inline constexpr uint32_t kNowhere = UINT32_MAX;

struct Instruction {
  Address address = 0;
  OperationIndex first_operation = 0;
  uint16_t operation_count = 0;
  uint16_t length = 0;
  const Function* callee = nullptr;  // Of a direct call or tail call, beyond any stub.

  OperationIndex end_operation() const { return first_operation + operation_count; }
};

// All instructions of a function in address order, its cold parts included.
struct Body {
  std::vector<AddressRange> code;
  std::vector<Instruction> instructions;
  std::vector<Operation> operations;
  std::vector<InstructionIndex> by_byte;  // For each byte of `code`, the next instruction to start.
  Register register_count = 0;            // It uses no general register from this one on.

  // The first instruction at or after `address`; instructions.size() if there is none.
  InstructionIndex From(Address address) const;

  // The instruction that starts at `address`, or kNowhere.
  InstructionIndex At(Address address) const;

  std::span<const Operation> OperationsOf(const Instruction& instruction) const {
    return std::span(operations).subspan(instruction.first_operation, instruction.operation_count);
  }

  // Null if control simply goes on to the next instruction.
  const Operation* TransferOf(const Instruction& instruction) const {
    const std::span<const Operation> all = OperationsOf(instruction);
    return !all.empty() && all.back().transfers_control() ? &all.back() : nullptr;
  }
};

// Lifts code, and sees through what linkers and compilers put in place of a plain call: PLT stubs,
// retpolines, return thunks, profiling hooks. Not thread-safe.
class BodyReader {
 public:
  BodyReader(const Program& program, const Abi& abi);

  void Read(std::vector<AddressRange> code, Body& body);

  // Appends the operations of the instruction at the start of `bytes`.
  Instruction ReadInstruction(Bytes bytes, Address address, std::span<const AddressRange> own_code,
                              std::vector<Operation>& operations);

 private:
  struct Destination {
    const Function* function = nullptr;
    std::optional<Intrinsic> intrinsic;
  };

  const Function* CalleeThroughGot(const Operation& load, const Operation& transfer) const;
  const Destination& DestinationAt(Address address);
  void Expand(const Intrinsic& intrinsic, std::vector<Operation>& operations) const;

  const Program& program_;
  const Abi& abi_;
  std::unique_ptr<Lifter> lifter_;
  absl::flat_hash_map<Address, Destination> destinations_;
};

}  // namespace typesight
