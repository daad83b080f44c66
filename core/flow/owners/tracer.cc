#include "core/flow/owners/tracer.h"

#include <bit>

#include "absl/container/flat_hash_set.h"

namespace typesight {
namespace {

// The registers of an interpreter's loop have a phi for each of some hundred cases.
constexpr int kMaxTracedSources = 4096;

}  // namespace

Origins ArgumentsIn(uint8_t set) {
  Origins origins = set == 0 ? Origins::Unknown() : Origins();
  for (; set != 0; set &= set - 1) {
    origins.Add(Origin{.argument = static_cast<uint16_t>(std::countr_zero(set)),
                       .kind = Origin::Kind::kArgument});
  }
  return origins;
}

void OwnerTracer::Reset(bool is_understood) {
  is_understood_ = is_understood;
  routine_ = RoutineOf(context_.image(), *context_.function);
  if (routine_ != nullptr && routine_->allocates) routine_ = nullptr;
  nodes_.assign(values_.nodes.size(), {});
  node_sources_.clear();
  traced_.clear();
  searches_ = 0;
}

Origins OwnerTracer::OfAccess(OperationIndex access) {
  const Origins traced = Trace(sources_.OfAccess(access));
  if (routine_ == nullptr || !traced.is_unknown() || choices_[access].kind > MemoryKind::kData ||
      values_.operands[access].address.node < NodeId::kFirstOwn) {
    return traced;
  }
  const bool is_load = context_.body.operations[access].code == Opcode::kLoad;
  return ArgumentsIn(is_load ? routine_->reads : routine_->writes);
}

Origins OwnerTracer::Trace(const PointerSource& source) {
  if (!is_understood_) return Origins::Unknown();
  Origins origins;
  if (source.origin.kind != Origin::Kind::kNone) origins.Add(source.origin);
  if (source.from == NodeId::kZero) return origins;
  if (nodes_[Raw(source.from)].origins == kNowhere) {
    traced_.push_back(TraceNode(source.from));
    nodes_[Raw(source.from)].origins = traced_.size() - 1;
  }
  origins.Add(traced_[nodes_[Raw(source.from)].origins], source.origin.steps);
  return origins;
}

// A search backwards through merges and links, which ends at the first unknown source.
Origins OwnerTracer::TraceNode(NodeId start) {
  Origins origins;
  ++searches_;
  pending_.assign(1, {.from = start});
  for (int budget = kMaxTracedSources; !pending_.empty() && !origins.is_unknown(); --budget) {
    if (budget == 0) return Origins::Unknown();
    const auto [origin, id] = pending_.back();
    pending_.pop_back();
    NodeState& node = nodes_[Raw(id)];
    if (std::exchange(node.search, searches_) != searches_) node.seen_steps = 0;
    if ((node.seen_steps >> origin.steps & 1) != 0) continue;
    node.seen_steps |= 1U << origin.steps;
    if (node.origins != kNowhere) {
      origins.Add(traced_[node.origins], origin.steps);
      continue;
    }
    for (const PointerSource& source : SourcesOf(id)) {
      if (source.origin.kind != Origin::Kind::kNone) {
        origins.Add(source.origin.Then(origin.steps));
      } else if (source.from != NodeId::kZero) {
        pending_.push_back({source.origin.Then(origin.steps), source.from});
      }
    }
  }
  return origins;
}

std::span<const PointerSource> OwnerTracer::SourcesOf(NodeId id) {
  NodeState& node = nodes_[Raw(id)];
  if (node.first_source == kNowhere) {
    const PointerSources sources = sources_.OfNode(id);
    node.first_source = node_sources_.size();
    node.source_count = sources.size();
    node_sources_.insert(node_sources_.end(), sources.begin(), sources.end());
  }
  return std::span(node_sources_).subspan(node.first_source, node.source_count);
}

// Code without debug information may hand on any of its arguments.
bool OwnerTracer::IsPointer(Value value) const {
  bool is_pointer = value == Value{NodeId::kZero} ||
                    (!context_.is_described() && value.node >= NodeId::kFirstOwn);
  views_.ForEach(value, [&](const View& view) { is_pointer |= view.space != Space::kNumber; });
  return is_pointer;
}

TracedCall OwnerTracer::TraceCall(OperationIndex call) {
  const Operands& operands = values_.operands[call];
  const Instruction& instruction = context_.body.instructions[operands.instruction];
  TracedCall traced{.end = instruction.address + instruction.length,
                    .callee = CalleeOf(context_, operands),
                    .is_tail_call = context_.body.operations[call].code != Opcode::kCall};
  if (traced.callee == nullptr) return traced;
  const Signature& signature = context_.SummaryOf(*traced.callee).signature;
  for (size_t n = 0; n < context_.signatures.registers().size(); ++n) {
    const Value value = values_.arguments[operands.first_argument + n];
    const TypeId wanted = signature.arguments[n];
    if (wanted == TypeId::kVoid && (n >= signature.register_count || !IsPointer(value))) continue;
    const Origins origins =
        Trace(sources_.OfPointer(value, operands.instruction, views_.Complete(wanted)));
    if (origins.is_unknown()) continue;
    traced.arguments.resize(n, Origins::Unknown());
    traced.arguments.push_back(origins);
  }
  return traced;
}

void OwnerTracer::FindHandover(std::span<const Edge> table_edges, Handover& handover) {
  absl::flat_hash_set<InstructionIndex> switches;
  for (const Edge& edge : table_edges) switches.insert(edge.from);
  const size_t registers = context_.signatures.registers().size();
  const TypeId result = views_.Complete(context_.SummaryOf(*context_.function).signature.result);
  handover.calls.assign(values_.arguments.size() / registers, {});
  for (OperationIndex index = 0; index < values_.operands.size(); ++index) {
    const Opcode code = context_.body.operations[index].code;
    const Operands& operands = values_.operands[index];
    const bool returns = code == Opcode::kReturn ||
                         (code == Opcode::kBranch && operands.address == Value{NodeId::kZero});
    if (operands.first_argument != kNowhere) {
      if (switches.contains(operands.instruction)) continue;
      const uint32_t number = operands.first_argument / registers;
      const TracedCall& call = handover.calls[number] = TraceCall(index);
      if (call.is_tail_call) {
        handover.result.Add(Origin{.index = number, .kind = Origin::Kind::kResult});
      }
    } else if (returns && !handover.result.is_unknown()) {
      handover.result.Add(Trace(sources_.OfPointer(operands.data, operands.instruction, result)));
    } else if (code < Opcode::kCall && operands.data.is_constant() &&
               context_.image().IsCode(operands.data.offset)) {
      handover.code_pointers.push_back(operands.data.offset);
    }
  }
}

}  // namespace typesight
