// SSA construction as an optimistic fixed point over the control-flow graph. It assumes that loops
// change nothing, and adds a phi for each cell that turns out to change. Placing phis by dominance
// frontier would not do: which stack slot an instruction uses is known only once values are.
#pragma once

#include <span>
#include <vector>

#include "core/flow/values/interpreter.h"
#include "core/flow/values/values.h"

namespace typesight {

class SsaBuilder {
 public:
  SsaBuilder(const FunctionContext& context, const ControlFlow& flow, Values& values)
      : context_(context), flow_(flow), values_(values), interpreter_(context, values) {}

  // Returns false if the values had not settled when the passes ran out.
  bool Build();

 private:
  void Reset();
  bool Pass(bool is_first);
  void StartRoot(BlockIndex index, std::span<Value> state);
  void Join(BlockIndex index, bool is_first, std::span<Value> state);
  Value Phi(BlockIndex index, uint32_t cell);
  void RecordHistories();
  void OrderUsedNodes();
  void FindInputs(Node& merge);
  void FindProgressions();
  Progression ProgressionOf(const Node& node, bool is_first) const;

  std::span<Value> StateIn(std::vector<Value>& states, BlockIndex index) const {
    return std::span(states).subspan(size_t{index} * cell_count_, cell_count_);
  }

  const FunctionContext& context_;
  const ControlFlow& flow_;
  Values& values_;
  Interpreter interpreter_;
  uint32_t cell_count_ = 0;
  std::vector<Value> entries_;  // The states of all blocks.
  std::vector<Value> exits_;
  std::vector<NodeId> phis_;
  std::vector<uint8_t> is_loop_phi_;
  std::vector<Value> state_;
  std::vector<uint32_t> ran_at_;  // By block, on the clock below.
  std::vector<uint32_t> checked_at_;
  uint32_t clock_ = 0;
};

}  // namespace typesight
