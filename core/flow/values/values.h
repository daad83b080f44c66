// A function's values in SSA form. Copies, constant offsets, spills and reloads make no new value,
// so whatever is learnt of a value holds for every register and stack slot that it passes through.
//
// A node is one SSA definition, and a Value is a node plus a constant. A cell is a place that can
// hold a value: a general register or a word of the stack frame.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/base/bits.h"
#include "core/flow/code/control_flow.h"
#include "core/types/strides.h"

namespace typesight {

// The first few nodes are the same in every function.
enum class NodeId : uint32_t {
  kZero,    // Plain constants are offsets from it.
  kImage,   // Static addresses are offsets from it.
  kFrame,   // The CFA.
  kThread,  // The thread pointer.
  kPerCpu,  // The kernel's offset to this CPU's variables.
  kCurrentTask,
  kDead,   // What a call left in a register, or a slot that was never written. Never read.
  kStale,  // A slot that a callee may have written.
  kFirstOwn,
};

// node + offset
struct Value {
  NodeId node = NodeId::kDead;
  int64_t offset = 0;

  bool is_constant() const { return node <= NodeId::kImage; }
  Value Plus(int64_t more) const { return {node, WrappingAdd(offset, more)}; }
  Value Minus(int64_t less) const { return {node, WrappingSubtract(offset, less)}; }
  bool operator==(const Value&) const = default;
};

enum class NodeKind : uint8_t {
  kUnknown,
  kEntry,  // A register at the function's entry.
  kLoad,
  kResult,   // Of a call.
  kMerge,    // A phi, or a conditional move.
  kLinear,   // a × a_factor + b × b_factor. Their offsets are 0, and b may be kZero.
  kNarrow,   // A number made from a, such as its low bytes.
  kProduct,  // a × b
  kBits,     // a, with the constant b as the operation's mask.
  kOr,       // a | b
};

// The value as a number: start + strides, for unknown indexes. It is a congruence, as in value-set
// analysis, and tells which array an index walks.
struct Progression {
  int64_t start = 0;
  Strides strides = {.major = 1};

  bool operator==(const Progression&) const = default;
};

struct Node {
  Value a;
  Value b;
  Progression number;
  int32_t a_factor = 1;
  int32_t b_factor = 1;
  InstructionIndex instruction = 0;
  OperationIndex operation = kNowhere;
  uint32_t cell = 0;  // Of kEntry, and of a phi.
  uint32_t first_input = 0;
  uint32_t input_count = 0;
  NodeKind kind = NodeKind::kUnknown;
  uint8_t rank = 0;      // Among the nodes of its operation.
  bool is_used = false;  // Directly or not, by an address, a store, a call or a return.
};

struct MergeInput {
  Value value;
  InstructionIndex from = 0;
  bool closes_loop = false;
};

// The values that one operation works on.
struct Operands {
  Value address;  // Of memory, or the destination of a transfer; the right side of a comparison.
  Value data;     // What is assigned, loaded, stored or returned; the left side of a comparison.
  InstructionIndex instruction = 0;
  uint32_t first_argument = kNowhere;  // Of a call or a tail call.
};

// The function that a call or a tail call reaches, or null. Its address may be in a register.
inline const Function* CalleeOf(const FunctionContext& context, const Operands& call) {
  const Function* named = context.body.instructions[call.instruction].callee;
  if (named != nullptr || !call.address.is_constant() || call.address.offset == 0) return named;
  return context.debug().FunctionEnteredAt(call.address.offset);
}

// A register or a stack slot has `value` from `instruction` to the next change.
struct Change {
  InstructionIndex instruction = 0;
  Value value;
};

// A stretch of the stack frame, as offsets from the CFA.
struct FrameRange {
  int64_t begin = 0;
  int64_t end = 0;

  bool Overlaps(FrameRange other) const { return begin < other.end && other.begin < end; }
};

// Stretches of stack at an unknown distance from the CFA are placed beyond this offset.
inline constexpr int64_t kLargestFrame = int64_t{1} << 31;

inline bool IsAtKnownDepth(Value value) {
  return value.node == NodeId::kFrame && value.offset > -kLargestFrame / 2;
}

struct Values {
  std::vector<Node> nodes;
  std::vector<Operands> operands;  // By operation.
  std::vector<MergeInput> merge_inputs;
  std::vector<Value> arguments;  // For each call, one for each of Signatures::registers.
  std::vector<NodeId> order;     // The used nodes, each after its inputs except round a loop.

  // By cell: the general registers, then the stack slots. Sorted by instruction.
  std::vector<std::vector<Change>> histories;
  absl::flat_hash_map<int64_t, uint32_t> slot_cells;  // By offset from the CFA.
  std::vector<FrameRange> escaped;                    // What pointers may reach.

  const Node& operator[](NodeId id) const { return nodes[Raw(id)]; }

  static NodeId EntryValueOf(Register number) {
    return static_cast<NodeId>(Raw(NodeId::kFirstOwn) + number);
  }

  std::span<const MergeInput> InputsOf(const Node& merge) const {
    return std::span(merge_inputs).subspan(merge.first_input, merge.input_count);
  }

  // Calls `visit(value, begin, end)` for each value that a cell has before [begin, end).
  void ForEachValue(uint32_t cell, InstructionIndex begin, InstructionIndex end, auto visit) const {
    const std::vector<Change>& history = histories[cell];
    const Change* change = LastAtOrBefore(history, begin, &Change::instruction);
    const Change* const last = &history.back();
    for (; begin < end; ++change) {
      const InstructionIndex until = change == last ? end : std::min(end, change[1].instruction);
      if (begin < until) visit(change->value, std::exchange(begin, until), until);
    }
  }

  // What a cell holds just before an instruction.
  Value ValueOf(uint32_t cell, InstructionIndex instruction) const {
    return LastAtOrBefore(histories[cell], instruction, &Change::instruction)->value;
  }
};

}  // namespace typesight
