#include "core/flow/values/uses.h"

#include <algorithm>

namespace typesight {

void Uses::Find() {
  const std::vector<Operation>& operations = context_.body.operations;
  nodes_.assign(values_.nodes.size(), {});
  previous_access_.resize(operations.size());
  changed_bits_.assign(operations.size(), 0);
  accesses_.clear();
  read_slots_.clear();
  written_slots_.clear();
  canary_slot_.reset();
  for (OperationIndex index = 0; index < operations.size(); ++index) {
    const Operation& operation = operations[index];
    const Operands& operands = values_.operands[index];
    const Node& data = values_[operands.data.node];
    if (data.kind == NodeKind::kBits && data.operation == index) NoteMask(data);
    if (operands.first_argument != kNowhere) {
      nodes_[Raw(operands.address.node)].is_called = true;
      MarkDereferenced(operands.address.node, 0);
    }
    if (!operation.accesses_memory()) continue;

    accesses_.push_back(index);
    previous_access_[index] = std::exchange(nodes_[Raw(operands.address.node)].last_access, index);
    MarkDereferenced(operands.address.node, 0);
    if (operation.code == Opcode::kStore) {
      NoteStore(index);
      NoteWriteBack(index);
    }
    if (operation.code == Opcode::kStore && data.kind == NodeKind::kLoad) {
      const auto is_old_head = [&](Value value) {
        return values_[value.node].kind == NodeKind::kLoad &&
               values_[value.node].a == operands.address;
      };
      nodes_[Raw(operands.data.node)].is_new_head |=
          is_old_head(data.a) || std::ranges::any_of(values_.InputsOf(values_[data.a.node]),
                                                     is_old_head, &MergeInput::value);
    }
    if (operands.address.node != NodeId::kFrame) continue;
    (operation.code == Opcode::kStore ? written_slots_ : read_slots_)
        .insert(operands.address.offset);
    if (operation.code == Opcode::kStore && data.kind == NodeKind::kLoad && IsCanary(data.a)) {
      canary_slot_ = operands.address.offset;
    }
  }
}

void Uses::NoteStore(OperationIndex store) {
  const Value data = values_.operands[store].data;
  if (values_.operands[store].address.node == NodeId::kFrame || data.offset != 0 ||
      StoreOf(data.node) != kNowhere)
    return;
  nodes_[Raw(data.node)].store = store;
  for (const MergeInput& input : values_.InputsOf(values_[data.node])) {
    OperationIndex& first = nodes_[Raw(input.value.node)].store;
    first = std::min(first, store);
  }
}

void Uses::NoteMask(const Node& masked) {
  const auto source_of = [&](const Node& node) {
    return values_[node.a.node].kind == NodeKind::kNarrow ? values_[node.a.node].a.node
                                                          : node.a.node;
  };
  const auto shift_of = [&](const Node& node) {
    return context_.body.operations[node.operation].shift % 64;
  };
  const uint64_t picked = static_cast<uint64_t>(masked.b.offset) << shift_of(masked);
  uint64_t& bits = nodes_[Raw(source_of(masked))].bits;
  if (bits != 0) return;
  bits = picked;
  // After a shift, it is the mask that narrows the bits down to one field.
  const Node& before = values_[source_of(masked)];
  if (before.kind == NodeKind::kBits && shift_of(before) != 0) {
    nodes_[Raw(source_of(before))].bits = picked << shift_of(before);
  }
}

void Uses::MarkDereferenced(NodeId id, int depth) {
  // Bounds the recursion. Pointers pass through far fewer phis and sums on their way to an access.
  constexpr int kMaxDepth = 16;
  if (depth > kMaxDepth || std::exchange(nodes_[Raw(id)].is_dereferenced, true)) return;
  const Node& node = values_[id];
  for (const MergeInput& input : values_.InputsOf(node)) {
    MarkDereferenced(input.value.node, depth + 1);
  }
  if (node.kind != NodeKind::kLinear) return;
  const auto is_index = [&](Value term, int32_t factor) {
    const NodeKind kind = values_[term.node].kind;
    return factor != 1 || kind == NodeKind::kNarrow || values_[term.node].number.strides.Gcd() > 1;
  };
  if (node.a_factor == 1 && is_index(node.b, node.b_factor)) {
    MarkDereferenced(node.a.node, depth + 1);
  }
  if (node.b_factor == 1 && is_index(node.a, node.a_factor)) {
    MarkDereferenced(node.b.node, depth + 1);
  }
}

// A store to a bit-field writes back the other bits as they were just read. Those may be picked by
// a mask, or be whole bytes that are read alone.
void Uses::NoteWriteBack(OperationIndex store) {
  constexpr int kAccessesLookedBack = 6;  // Others through the pointer may be scheduled between.
  const int64_t width = context_.body.operations[store].width;
  const Operands& stored = values_.operands[store];
  if (width > 8 || values_[stored.data.node].kind < NodeKind::kLinear) return;
  OperationIndex load = previous_access_[store];
  for (int count = 0; load != kNowhere && count < kAccessesLookedBack;
       ++count, load = previous_access_[load]) {
    const Operation& operation = context_.body.operations[load];
    const Operands& loaded = values_.operands[load];
    const int64_t start = loaded.address.Minus(stored.address.offset).offset;
    if (operation.code != Opcode::kLoad || start < 0 || start >= width) continue;
    const uint64_t kept = BitsKept(stored.data, loaded.data.node, start, 0) &
                          LowBytes(std::min<int64_t>(operation.width, 8)) << 8 * start &
                          LowBytes(width);
    if (kept == 0) continue;
    changed_bits_[store] = LowBytes(width) & ~kept;
    changed_bits_[load] = changed_bits_[store] >> 8 * start & LowBytes(operation.width);
    return;
  }
}

// The bits of `value` that are still those of `loaded`, moved up by `bytes`.
uint64_t Uses::BitsKept(Value value, NodeId loaded, int64_t bytes, int depth) const {
  constexpr int kMaxDepth = 8;  // A mask and a merge for each of a few fields.
  if (value.offset != 0 || depth > kMaxDepth) return 0;
  if (value.node == loaded) return bytes == 0 ? ~uint64_t{0} : 0;
  const Node& node = values_[value.node];
  const auto kept_in = [&](Value term, int32_t factor) -> uint64_t {
    if (factor == 1) return BitsKept(term, loaded, bytes, depth + 1);
    const bool moves_back = bytes != 0 && factor == int64_t{1} << 8 * bytes;
    return moves_back ? BitsKept(term, loaded, 0, depth + 1) << 8 * bytes : 0;
  };
  switch (node.kind) {
    case NodeKind::kNarrow:
      return kept_in(node.a, 1) & LowBytes(context_.body.operations[node.operation].width);
    case NodeKind::kBits: {
      const Operation& operation = context_.body.operations[node.operation];
      const auto mask = static_cast<uint64_t>(node.b.offset);
      return operation.shift != 0
                 ? 0
                 : kept_in(node.a, 1) & (operation.code == Opcode::kAnd ? mask : ~mask);
    }
    case NodeKind::kOr:
    case NodeKind::kLinear:
      return kept_in(node.a, node.a_factor) | kept_in(node.b, node.b_factor);
    default:
      return 0;
  }
}

uint64_t Uses::BitsOf(OperationIndex access) const {
  const Operation& operation = context_.body.operations[access];
  if (changed_bits_[access] != 0 || operation.code == Opcode::kStore) return changed_bits_[access];
  return operation.bits != 0 ? operation.bits
                             : nodes_[Raw(values_.operands[access].data.node)].bits;
}

bool Uses::IsSpillSlot(FrameRange slot) const {
  return slot.begin < 0 && read_slots_.contains(slot.begin) &&
         written_slots_.contains(slot.begin) &&
         std::ranges::none_of(
             values_.escaped, [&](FrameRange range) { return range.Overlaps(slot); });
}

SymbolRole Uses::RoleAt(Value address) const {
  if (address.node != NodeId::kImage) return SymbolRole::kNone;
  const Symbol* symbol = LastAtOrBefore(context_.image().symbols,
                                        static_cast<Address>(address.offset), &Symbol::address);
  const bool is_inside = symbol != nullptr &&
                         address.offset - symbol->address <=
                             (symbol->kind == SymbolKind::kImport ? kImportSpacing : symbol->size);
  return is_inside ? RoleOfSymbol(context_.image().names[symbol->name]) : SymbolRole::kNone;
}

bool Uses::StoresVtable(OperationIndex access) const {
  const Value data = values_.operands[access].data;
  if (context_.body.operations[access].code != Opcode::kStore || !context_.language->has_vtables)
    return false;
  const Node& node = values_[data.node];
  return node.kind == NodeKind::kLoad ? RoleAt(node.a) == SymbolRole::kVtableList
                                      : RoleAt(data) == SymbolRole::kVtable;
}

bool Uses::LoadsVtable(OperationIndex access) const {
  const Value data = values_.operands[access].data;
  if (values_[data.node].operation != access || !context_.language->has_vtables) return false;
  bool is_any = false;
  bool is_every = true;
  ForEachAccessThrough(data.node, [&](OperationIndex slot) {
    const Operands& operands = values_.operands[slot];
    is_every &= context_.body.operations[slot].code == Opcode::kLoad &&
                context_.body.operations[slot].width == 8;
    is_any |= operands.address.offset < 0 || nodes_[Raw(operands.data.node)].is_called;
  });
  return is_any && is_every;
}

bool Uses::IsCanary(Value address) const {
  switch (address.node) {
    case NodeId::kThread:
      return address.offset == context_.abi.thread_canary_offset;
    case NodeId::kPerCpu:
      return address.offset == context_.abi.per_cpu_canary_offset;
    case NodeId::kFrame:
      return address.offset == canary_slot_;
    case NodeId::kImage:
      return static_cast<Address>(address.offset) == context_.stack_guard;
    default:
      return false;
  }
}

}  // namespace typesight
