#include "core/flow/uses.h"

#include <algorithm>
#include <bit>

namespace typesight {

void Uses::Find() {
  const std::vector<Operation>& operations = subject_.body.operations;
  nodes_.assign(values_.nodes.size(), {});
  previous_access_.resize(operations.size());
  accesses_.clear();
  read_slots_.clear();
  written_slots_.clear();
  canary_slot_.reset();
  for (OperationIndex index = 0; index < operations.size(); ++index) {
    const Operation& operation = operations[index];
    const Operands& operands = values_.operands[index];
    const Node& data = values_[operands.data.node];
    if (data.kind == NodeKind::kBits && data.operation == index) NoteMask(operation, data.a);
    if (operation.code == Opcode::kCall) MarkDereferenced(operands.address.node, 0);
    if (!operation.accesses_memory()) continue;

    accesses_.push_back(index);
    previous_access_[index] = std::exchange(nodes_[Raw(operands.address.node)].last_access, index);
    MarkDereferenced(operands.address.node, 0);
    if (operands.address.node != NodeId::kFrame) continue;
    (operation.code == Opcode::kStore ? written_slots_ : read_slots_)
        .insert(operands.address.offset);
    if (operation.code == Opcode::kStore && data.kind == NodeKind::kLoad && IsCanary(data.a)) {
      canary_slot_ = operands.address.offset;
    }
  }
}

void Uses::NoteMask(const Operation& operation, Value masked) {
  if (values_[masked.node].kind == NodeKind::kNarrow) masked = values_[masked.node].a;
  uint64_t& bits = nodes_[Raw(masked.node)].bits;
  const Node& node = values_[masked.node];
  if (node.kind == NodeKind::kBits && node.a.node != masked.node) {
    // A shift and then a mask: the mask is what narrows it down to one field.
    const Operation& first = subject_.body.operations[node.operation];
    const Value source =
        values_[node.a.node].kind == NodeKind::kNarrow ? values_[node.a.node].a : node.a;
    if (first.shift != 0 && operation.code == Opcode::kAnd && bits == 0) {
      nodes_[Raw(source.node)].bits = (operation.bits << operation.shift % 64) << first.shift % 64;
    }
  }
  if (bits == 0)
    bits = operation.code == Opcode::kAnd ? operation.bits << operation.shift % 64 : operation.bits;
}

void Uses::MarkDereferenced(NodeId id, int depth) {
  constexpr int kMaxDepth = 16;
  if (depth > kMaxDepth || std::exchange(nodes_[Raw(id)].is_dereferenced, true)) return;
  const Node& node = values_[id];
  for (const MergeInput& input : values_.InputsOf(node))
    MarkDereferenced(input.value.node, depth + 1);
  if (node.kind != NodeKind::kLinear) return;
  const auto is_index = [&](Value term, int32_t factor) {
    const NodeKind kind = values_[term.node].kind;
    return factor != 1 || kind == NodeKind::kNarrow || values_[term.node].number.strides.Gcd() > 1;
  };
  if (node.a_factor == 1 && is_index(node.b, node.b_factor))
    MarkDereferenced(node.a.node, depth + 1);
  if (node.b_factor == 1 && is_index(node.a, node.a_factor))
    MarkDereferenced(node.b.node, depth + 1);
}

uint64_t Uses::BitsOf(OperationIndex access) const {
  const Operation& operation = subject_.body.operations[access];
  const Operands& operands = values_.operands[access];
  if (operation.code != Opcode::kStore) {
    return operation.bits != 0 ? operation.bits : nodes_[Raw(operands.data.node)].bits;
  }
  // A store to a bit-field writes back the word that was just read and masked.
  constexpr int kAccessesLookedBack = 6;
  OperationIndex earlier = previous_access_[access];
  for (int count = 0; earlier != kNowhere && count < kAccessesLookedBack;
       ++count, earlier = previous_access_[earlier]) {
    if (values_.operands[earlier].address != operands.address) continue;
    return subject_.body.operations[earlier].code == Opcode::kLoad && !operation.stores_constant
               ? BitsOf(earlier)
               : 0;
  }
  return 0;
}

bool Uses::IsSpillSlot(FrameRange slot) const {
  return slot.begin < 0 && read_slots_.contains(slot.begin) &&
         written_slots_.contains(slot.begin) &&
         std::ranges::none_of(
             values_.escaped, [&](FrameRange range) { return range.Overlaps(slot); });
}

bool Uses::IsCanary(Value address) const {
  switch (address.node) {
    case NodeId::kThread:
      return address.offset == subject_.abi.thread_canary_offset;
    case NodeId::kPerCpu:
      return address.offset == subject_.abi.per_cpu_canary_offset;
    case NodeId::kFrame:
      return address.offset == canary_slot_;
    case NodeId::kImage:
      return static_cast<Address>(address.offset) == subject_.stack_guard;
    default:
      return false;
  }
}

}  // namespace typesight
