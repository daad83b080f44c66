#include "core/flow/predecessors.h"

#include <algorithm>

#include "core/flow/stages.h"

namespace typesight {
namespace {

// Code that seems unreached, other than padding and traps, is the target of a jump that was not
// understood. It may lead on to any block.
bool HasUnknownEdges(const Stages& stages) {
  const Body& body = stages.context.body;
  return std::ranges::any_of(stages.flow.blocks(), [&](const Block& block) {
    const Operation* transfer = body.TransferOf(body.instructions[block.end - 1]);
    return block.is_unreached && transfer != nullptr && transfer->code != Opcode::kTrap;
  });
}

}  // namespace

void CollectPredecessors(const Stages& stages, const std::vector<Address>& joins,
                         std::vector<Predecessor>& predecessors) {
  const Body& body = stages.context.body;
  const bool has_unknown_edges = HasUnknownEdges(stages);
  for (const Address join : joins) {
    const InstructionIndex index = body.At(join);
    const Block& block = stages.flow.blocks()[stages.flow.BlockOf(index)];
    if (index != block.begin) continue;  // Only a call returns to it.
    const size_t first = predecessors.size();
    bool follows_access = false;
    for (const BlockIndex source : stages.flow.PredecessorsOf(block)) {
      const Instruction& last = body.instructions[stages.flow.blocks()[source].end - 1];
      const Operation* transfer = body.TransferOf(last);
      if (transfer != nullptr && transfer->code == Opcode::kCall) {
        predecessors.push_back({join});
        continue;
      }
      predecessors.push_back({join, last.address, transfer != nullptr});
      // A jump stands for the instruction before it.
      const bool is_after_access = transfer != nullptr && &last != body.instructions.data() &&
                                   stages.MainAccessOf(*std::prev(&last)) != kNowhere;
      follows_access |= stages.MainAccessOf(last) != kNowhere || is_after_access;
    }
    if (block.is_root || has_unknown_edges) predecessors.push_back({join});
    if (!follows_access) predecessors.resize(first);
  }
}

}  // namespace typesight
