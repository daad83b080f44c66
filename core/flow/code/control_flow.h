// The control-flow graph: basic blocks, with their dominators and post-dominators. SSA is built
// over it, and dominance decides how far a type that is known at one instruction can be trusted at
// another.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/flow/code/dominator_tree.h"
#include "core/flow/code/function_context.h"

namespace typesight {

// Blocks are numbered in reverse postorder, so an edge to the same or a lower number closes a loop.
using BlockIndex = uint32_t;

struct Edge {
  InstructionIndex from = 0;
  InstructionIndex to = 0;

  auto operator<=>(const Edge&) const = default;
};

struct Block {
  InstructionIndex begin = 0;
  InstructionIndex end = 0;
  uint32_t first_predecessor = 0;
  uint32_t predecessor_count = 0;

  uint32_t position = 0;      // Of its first instruction, with all laid out in block order.
  bool is_root = false;       // The entry, or an unreached block that nothing leads to.
  bool is_unreached = false;  // Not reached from the entry by any edge that we know.
};

class ControlFlow {
 public:
  explicit ControlFlow(const FunctionContext& context) : context_(context) {}

  // `table_edges` are those of indirect jumps.
  void Build(std::span<const Edge> table_edges);

  std::span<const Block> blocks() const { return blocks_; }
  std::span<const BlockIndex> in_address_order() const { return in_address_order_; }
  BlockIndex BlockOf(InstructionIndex instruction) const { return block_of_[instruction]; }
  InstructionIndex entry() const { return entry_; }

  std::span<const BlockIndex> PredecessorsOf(const Block& block) const {
    return std::span(predecessors_).subspan(block.first_predecessor, block.predecessor_count);
  }

  // Whether every path to `later` passes `earlier` first, or they are the same.
  bool Dominates(InstructionIndex earlier, InstructionIndex later) const {
    const BlockIndex a = block_of_[earlier];
    const BlockIndex b = block_of_[later];
    return a == b ? earlier <= later : dominators_.Dominates(a, b);
  }

  // Whether every path from `earlier` reaches `later` before it returns or goes round a loop.
  bool IsPostDominatedBy(InstructionIndex earlier, InstructionIndex later) const {
    const BlockIndex a = block_of_[earlier];
    const BlockIndex b = block_of_[later];
    return a == b ? earlier <= later : post_dominators_.Dominates(Mirrored(b), Mirrored(a));
  }

  // The immediate one, or kNowhere.
  BlockIndex DominatorOf(BlockIndex block) const { return dominators_.ParentOf(block); }

  // Grows along every path, except round a loop.
  uint32_t PositionOf(InstructionIndex instruction) const {
    const Block& block = blocks_[block_of_[instruction]];
    return block.position + instruction - block.begin;
  }

 private:
  void FindEdges();
  void AddHiddenEdges(const HiddenEdge& hidden);
  bool FallsThrough(InstructionIndex index) const;
  void CutBlocks();
  void OrderBlocks();
  void LinkPredecessors();
  void FindDominators();
  void FindPostDominators();
  uint32_t Mirrored(BlockIndex block) const { return blocks_.size() - 1 - block; }

  const FunctionContext& context_;
  InstructionIndex entry_ = 0;
  std::vector<Edge> edges_;
  std::vector<uint8_t> marks_;  // By instruction.
  std::vector<Block> blocks_;
  std::vector<BlockIndex> block_of_;
  std::vector<BlockIndex> in_address_order_;
  std::vector<BlockIndex> predecessors_;
  DominatorTree dominators_;
  DominatorTree post_dominators_;
};

}  // namespace typesight
