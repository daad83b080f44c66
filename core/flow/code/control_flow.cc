#include "core/flow/code/control_flow.h"

#include <algorithm>
#include <ranges>

namespace typesight {
namespace {

enum Mark : uint8_t { kStartsBlock = 1, kIsLandingPad = 2 };

}  // namespace

void ControlFlow::Build(std::span<const Edge> table_edges) {
  const Body& body = context_.body;
  entry_ =
      std::min<InstructionIndex>(body.From(context_.function->entry), body.instructions.size() - 1);
  edges_.assign(table_edges.begin(), table_edges.end());
  marks_.assign(body.instructions.size() + 1, 0);
  FindEdges();
  CutBlocks();
  OrderBlocks();
  LinkPredecessors();
  FindDominators();
  FindPostDominators();
}

void ControlFlow::FindEdges() {
  const Body& body = context_.body;
  marks_[entry_] |= kStartsBlock;
  for (const AddressRange& range : body.code) {
    marks_[body.From(range.begin)] |= kStartsBlock;
    for (const HiddenEdge& hidden : context_.image().HiddenEdgesIn(range)) AddHiddenEdges(hidden);
  }
  for (InstructionIndex index = 0; index < body.instructions.size(); ++index) {
    const Operation* transfer = body.TransferOf(body.instructions[index]);
    if (transfer == nullptr) continue;
    if (transfer->code != Opcode::kCall || !FallsThrough(index)) marks_[index + 1] |= kStartsBlock;
    const bool jumps = transfer->code == Opcode::kJump || transfer->code == Opcode::kBranch;
    if (jumps && transfer->sum.base == kNoRegister) {
      const InstructionIndex target = body.At(transfer->sum.constant);
      if (target != kNowhere) edges_.push_back({index, target});
    }
  }
  for (const Edge& edge : edges_) {
    marks_[edge.from + 1] |= kStartsBlock;
    marks_[edge.to] |= kStartsBlock;
  }
}

void ControlFlow::AddHiddenEdges(const HiddenEdge& hidden) {
  const Body& body = context_.body;
  const InstructionIndex target = body.At(hidden.destination);
  if (target == kNowhere) return;
  const bool is_landing_pad = hidden.kind == HiddenEdge::Kind::kLandingPad;
  if (is_landing_pad) marks_[target] |= kIsLandingPad;
  const InstructionIndex end = body.From(hidden.begin + std::max(hidden.length, 1U));
  for (InstructionIndex index = body.From(hidden.begin); index < end; ++index) {
    const Operation* transfer = body.TransferOf(body.instructions[index]);
    if (!is_landing_pad || (transfer != nullptr && transfer->code == Opcode::kCall)) {
      edges_.push_back({index, target});
    }
  }
}

bool ControlFlow::FallsThrough(InstructionIndex index) const {
  const Body& body = context_.body;
  const Instruction& instruction = body.instructions[index];
  if (index + 1 == body.instructions.size() ||
      body.instructions[index + 1].address != instruction.address + instruction.length) {
    return false;
  }
  const Operation* transfer = body.TransferOf(instruction);
  if (transfer == nullptr || transfer->code == Opcode::kBranch) return true;
  return transfer->code == Opcode::kCall && (marks_[index + 1] & kIsLandingPad) == 0 &&
         (instruction.callee == nullptr ||
          (context_.SummaryOf(*instruction.callee).flags & Summary::kNoReturn) == 0);
}

// Leaves the blocks in address order, and the edges complete and sorted.
void ControlFlow::CutBlocks() {
  const InstructionIndex count = context_.body.instructions.size();
  blocks_.clear();
  block_of_.resize(count);
  for (InstructionIndex index = 0; index < count; ++index) {
    if ((marks_[index] & kStartsBlock) != 0) {
      if (index > 0 && FallsThrough(index - 1)) edges_.push_back({index - 1, index});
      blocks_.push_back({.begin = index});
    }
    blocks_.back().end = index + 1;
    block_of_[index] = blocks_.size() - 1;
  }
  std::ranges::sort(edges_);
  edges_.erase(std::ranges::unique(edges_).begin(), edges_.end());
}

void ControlFlow::OrderBlocks() {
  std::vector<uint32_t> next_edge(blocks_.size(), edges_.size());
  for (uint32_t edge = edges_.size(); edge-- > 0;) next_edge[block_of_[edges_[edge].from]] = edge;

  std::vector<Block> postorder;
  postorder.reserve(blocks_.size());
  std::vector<uint8_t> is_seen(blocks_.size());
  std::vector<BlockIndex> stack;
  const auto search_from = [&](BlockIndex root) {
    if (std::exchange(is_seen[root], 1) != 0) return;
    const bool is_unreached = !postorder.empty();
    blocks_[root].is_root = true;
    for (stack.push_back(root); !stack.empty();) {
      Block& block = blocks_[stack.back()];
      uint32_t& edge = next_edge[stack.back()];
      if (edge < edges_.size() && edges_[edge].from == block.end - 1) {
        const BlockIndex successor = block_of_[edges_[edge++].to];
        if (std::exchange(is_seen[successor], 1) == 0) stack.push_back(successor);
        continue;
      }
      block.is_unreached = is_unreached;
      postorder.push_back(block);
      stack.pop_back();
    }
  };
  search_from(block_of_[entry_]);
  for (BlockIndex block = 0; block < blocks_.size(); ++block) search_from(block);

  blocks_.assign(postorder.rbegin(), postorder.rend());
  in_address_order_.resize(blocks_.size());
  uint32_t position = 0;
  for (BlockIndex index = 0; index < blocks_.size(); ++index) {
    Block& block = blocks_[index];
    in_address_order_[block_of_[block.begin]] = index;
    std::fill(block_of_.begin() + block.begin, block_of_.begin() + block.end, index);
    block.position = std::exchange(position, position + block.end - block.begin);
  }
}

// What an unreached block would add where it joins known code is a guess, and mostly it is only
// padding, so those edges are left out.
void ControlFlow::LinkPredecessors() {
  std::erase_if(edges_, [&](const Edge& edge) {
    return blocks_[block_of_[edge.from]].is_unreached && !blocks_[block_of_[edge.to]].is_unreached;
  });
  for (const Edge& edge : edges_) ++blocks_[block_of_[edge.to]].predecessor_count;
  uint32_t total = 0;
  for (Block& block : blocks_) {
    block.first_predecessor = total;
    total += std::exchange(block.predecessor_count, 0);
  }
  predecessors_.resize(total);
  for (const Edge& edge : edges_) {
    Block& block = blocks_[block_of_[edge.to]];
    predecessors_[block.first_predecessor + block.predecessor_count++] = block_of_[edge.from];
  }
}

void ControlFlow::FindDominators() {
  dominators_.Reset(blocks_.size());
  for (BlockIndex index = 0; index < blocks_.size(); ++index) {
    if (blocks_[index].is_root) continue;
    for (const BlockIndex other : PredecessorsOf(blocks_[index])) {
      if (other < index) dominators_.AddEdge(other, index);
    }
  }
  dominators_.Finish();
}

// Paths that end in a trap or in a call that does not return are left out.
void ControlFlow::FindPostDominators() {
  const Body& body = context_.body;
  post_dominators_.Reset(blocks_.size());
  std::vector<uint8_t> has_edges(blocks_.size());
  for (const BlockIndex other : predecessors_) has_edges[other] = 1;
  for (BlockIndex index = 0; index < blocks_.size(); ++index) {
    const Instruction& last = body.instructions[blocks_[index].end - 1];
    const Operation* transfer = body.TransferOf(last);
    const bool may_leave =
        transfer != nullptr && transfer->code != Opcode::kCall && transfer->code != Opcode::kTrap &&
        (transfer->sum.base != kNoRegister ? !has_edges[index]
                                           : body.At(transfer->sum.constant) == kNowhere);
    if (may_leave) {
      post_dominators_.AddEdge(DominatorTree::kRoot, Mirrored(index));
    }
    for (const BlockIndex other : PredecessorsOf(blocks_[index])) {
      if (other >= index) post_dominators_.AddEdge(DominatorTree::kRoot, Mirrored(other));
    }
  }
  for (BlockIndex index = blocks_.size(); index-- > 0;) {
    if (!post_dominators_.IsReached(Mirrored(index))) continue;
    for (const BlockIndex other : PredecessorsOf(blocks_[index])) {
      if (other < index) post_dominators_.AddEdge(Mirrored(index), Mirrored(other));
    }
  }
  post_dominators_.Finish();
}

}  // namespace typesight
