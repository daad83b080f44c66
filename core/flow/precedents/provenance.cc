#include "core/flow/precedents/provenance.h"

namespace typesight {
namespace {

// A value that took more steps or inputs than this to make has no twin in another function.
constexpr int kMaxProvenanceDepth = 4;
constexpr int kMaxMergedProvenances = 4;
// Clears the three low bits, in which aligned pointers carry tags.
constexpr int64_t kWidestTagMask = -8;

}  // namespace

ProvenanceList ProvenanceFinder::OfContent(OperationIndex access) const {
  const Choice& choice = choices_[access];
  const Value address = values_.operands[access].address;
  if (choice.path == nullptr) return {};
  const MemberPath& path = *choice.path;
  if (path.steps.size() == 1) {
    return address.node == NodeId::kImage
               ? ProvenanceList{{ProvenanceOf(ProvenanceKind::kPlace, address.offset)}}
               : ProvenanceList{};
  }
  // Which arm of a union was chosen must not matter.
  const auto is_union = [&](const PathStep& step) {
    return context_.types()[step.type].kind == TypeKind::kUnion;
  };
  if (const auto shared = std::ranges::find_if(path.steps, is_union);
      choice.arms.size() > 1 && shared != path.steps.end()) {
    return {{ProvenanceOf(ProvenanceKind::kPlace, shared->type, shared->offset)}};
  }
  const auto last_member =
      std::ranges::find_if(path.steps.rbegin(), path.steps.rend(), &PathStep::member);
  ProvenanceList provenances;
  // Below the first level, what holds the member says more: `children.next` is no ordinary `next`.
  if (path.steps.size() > 2) {
    const size_t holder = path.steps.size() - 3;
    provenances.push_back(
        {ProvenanceOf(ProvenanceKind::kPlace, path.steps[holder].type, path.steps[holder].offset)});
  }
  if (last_member != path.steps.rend()) {
    provenances.push_back({ProvenanceOf(ProvenanceKind::kMember,
                                        last_member->member - context_.types().members.data())});
  }
  return provenances;
}

ProvenanceList ProvenanceFinder::Of(Value value, int depth) const {
  const Node& node = values_[value.node];
  ProvenanceList provenances;
  if (depth > kMaxProvenanceDepth) return provenances;
  switch (node.kind) {
    case NodeKind::kEntry:
      provenances = {{ProvenanceOf(ProvenanceKind::kParameter, context_.function->entry, node.cell),
                      0,
                      {},
                      Rule::kParameter}};
      break;
    case NodeKind::kLoad:
      provenances = OfContent(node.operation);
      break;
    case NodeKind::kResult:
      // What an allocator in another library returns is whatever each caller makes of it.
      if (const Function* callee = CalleeOf(context_, values_.operands[node.operation]);
          callee != nullptr && (callee->flags & Function::kDescribed) != 0) {
        provenances = {
            {ProvenanceOf(ProvenanceKind::kResult, callee->entry), 0, {}, Rule::kResult}};
      }
      break;
    case NodeKind::kMerge:
      provenances = OfMerge(value.node, depth);
      break;
    case NodeKind::kLinear:
      provenances = OfSum(node, depth);
      break;
    case NodeKind::kBits:
      if (const ProvenanceList source = Of(node.a, depth + 1); !source.empty()) {
        provenances.push_back({ProvenanceOf(ProvenanceKind::kMasked, source.back().id,
                                            source.back().offset, node.b.offset),
                               0,
                               {},
                               Rule::kMask});
      }
      // A wide mask finds the start of an aligned object from any pointer into it.
      if (context_.function->unit != UnitId::kNone && node.b.offset < kWidestTagMask) {
        provenances.push_back(
            {ProvenanceOf(ProvenanceKind::kMasked, context_.function->unit, node.b.offset),
             0,
             {},
             Rule::kMask});
      }
      break;
    default:
      break;
  }
  for (Provenance& provenance : provenances)
    provenance.offset = value.Plus(provenance.offset).offset;
  return provenances;
}

// The provenances that the ways into a merge share, other than null and a loop's own steps.
ProvenanceList ProvenanceFinder::OfMerge(NodeId id, int depth) const {
  std::optional<ProvenanceList> shared;
  Strides steps;
  int budget = kMaxMergedProvenances;
  for (const MergeInput& input : values_.InputsOf(values_[id])) {
    if (input.value.node == id) steps = steps.With(input.value.offset);
    if (input.closes_loop || input.value.node == NodeId::kZero) continue;
    if (--budget < 0) return {};
    const ProvenanceList provenances = Of(input.value, depth + 1);
    if (!shared) shared = provenances;
    const auto is_missing = [&](const Provenance& provenance) {
      return std::ranges::count(provenances, provenance) == 0;
    };
    shared->erase(std::ranges::remove_if(*shared, is_missing).begin(), shared->end());
    if (shared->empty()) break;
  }
  if (!shared) return {};
  for (Provenance& provenance : *shared) provenance.strides = provenance.strides.With(steps);
  return *shared;
}

ProvenanceList ProvenanceFinder::OfSum(const Node& sum, int depth) const {
  const auto of_term = [&](Value term) {
    const Node& node = values_[term.node];
    return Of(node.kind == NodeKind::kNarrow ? node.a : term, depth + 1);
  };
  const ProvenanceList a = of_term(sum.a);
  const ProvenanceList b = of_term(sum.b);
  const Progression& a_number = values_[sum.a.node].number;
  const Progression& b_number = values_[sum.b.node].number;
  const Strides a_strides = a_number.strides.Times(sum.a_factor);
  const Strides b_strides = b_number.strides.Times(sum.b_factor);
  if (a_strides.Gcd() == 1 && b_strides.Gcd() == 1) {
    if (a.empty() || b.empty()) return {};
    const auto [low, high] = std::minmax(a.back().id, b.back().id);
    return {{ProvenanceOf(ProvenanceKind::kSum, low, high, sum.a_factor * sum.b_factor),
             WrappingAdd(a.back().offset, b.back().offset),
             {},
             Rule::kSum}};
  }
  const bool a_is_pointer = a_strides.Gcd() == 1 && sum.a_factor == 1;
  ProvenanceList provenances = a_is_pointer                                ? a
                               : b_strides.Gcd() == 1 && sum.b_factor == 1 ? b
                                                                           : ProvenanceList{};
  for (Provenance& provenance : provenances) {
    provenance.offset = WrappingAdd(provenance.offset, sum.number.start);
    provenance.strides = provenance.strides.With(a_is_pointer ? b_strides : a_strides);
  }
  return provenances;
}

}  // namespace typesight
