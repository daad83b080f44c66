// The transfer function of SSA construction: abstract interpretation of one basic block, from the
// values in its cells at the entry to those at the exit. It folds constants and linear sums as it
// goes, so that each address ends up as a node plus a constant.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/flow/values/stack_slots.h"
#include "core/flow/values/values.h"

namespace typesight {

// Runs a block's operations on symbolic values. A block may be run again with other inputs: each
// operation then redefines its own nodes.
class Interpreter {
 public:
  Interpreter(const FunctionContext& context, Values& values);

  // Prepares for a new function, and returns the number of cells in a state.
  uint32_t Reset(size_t block_count);

  // Turns `state` from the block's entry state into its exit state.
  void Run(const Block& block, std::span<Value> state, bool records_history);

 private:
  // An operation makes at most one node for each of these, in this order.
  enum Purpose : uint8_t { kIndex, kSum, kStaticBase, kOutput, kSecondOutput, kStepped, kPurposes };

  void Step(const Operation& operation, Operands& operands);
  Value Compute(const Operation& operation);
  Value Mask(const Operation& operation);
  void Access(const Operation& operation, Operands& operands);
  Value Load(const Operation& operation, Value address);
  void Transfer(const Operation& operation, Operands& operands);
  void Call(Operands& operands);

  Value Evaluate(const Sum& sum, uint16_t width = 8);
  Value Constant(int64_t number, bool may_be_address) const;
  Value Combine(Value left, Value right, int32_t factor, Purpose purpose);
  Value Define(Purpose purpose, Node node);

  void Escape(Value value);  // Notes that a pointer may now hold it.
  Value Get(Register number) const;
  void Set(Register number, Value value);
  Value RecoverStackPointer(Value computed) const;
  void SetCell(uint32_t cell, Value value);

  const FunctionContext& context_;
  Values& values_;
  StackSlots slots_;
  AddressRange static_data_;  // Constants in here are taken for addresses.
  std::vector<NodeId> nodes_by_operation_;

  std::span<Value> state_;
  std::array<Value, kScratchCount> scratch_;
  InstructionIndex instruction_ = 0;
  OperationIndex operation_ = 0;
  bool records_history_ = false;
};

}  // namespace typesight
