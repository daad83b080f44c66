#pragma once

#include <span>
#include <vector>

#include "core/flow/values/interpreter.h"
#include "core/flow/values/values.h"

namespace typesight {

// Builds a function's values as a fixed point over its control-flow graph. It starts from the hope
// that loops change nothing, and adds a phi for each cell that turns out to change.
class ValueBuilder {
 public:
  ValueBuilder(const Subject& subject, const ControlFlow& flow, Values& values)
      : subject_(subject), flow_(flow), values_(values), interpreter_(subject, values) {}

  void Build();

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

  const Subject& subject_;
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
