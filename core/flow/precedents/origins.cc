#include "core/flow/precedents/origins.h"

namespace typesight {
namespace {

constexpr int kMaxOriginDepth = 4;
constexpr int kMaxMergedOrigins = 4;

}  // namespace

OriginList Origins::OfContent(OperationIndex access) const {
  const Choice& choice = choices_[access];
  const Value address = values_.operands[access].address;
  if (choice.path == nullptr) return {};
  const MemberPath& path = *choice.path;
  if (path.steps.size() == 1) {
    return address.node == NodeId::kImage
               ? OriginList{{OriginOf(OriginKind::kPlace, address.offset)}}
               : OriginList{};
  }
  // Which arm of a union was chosen must not matter.
  const auto is_union = [&](const PathStep& step) {
    return subject_.types()[step.type].kind == TypeKind::kUnion;
  };
  if (const auto shared = std::ranges::find_if(path.steps, is_union);
      choice.arms.size() > 1 && shared != path.steps.end()) {
    return {{OriginOf(OriginKind::kPlace, shared->type, shared->offset)}};
  }
  const auto last_member =
      std::ranges::find_if(path.steps.rbegin(), path.steps.rend(), &PathStep::member);
  OriginList origins;
  // Below the first level, what holds the member says more: `children.next` is no ordinary `next`.
  if (path.steps.size() > 2) {
    const size_t holder = path.steps.size() - 3;
    origins.push_back(
        {OriginOf(OriginKind::kPlace, path.steps[holder].type, path.steps[holder].offset)});
  }
  if (last_member != path.steps.rend()) {
    origins.push_back(
        {OriginOf(OriginKind::kMember, last_member->member - subject_.types().members.data())});
  }
  return origins;
}

OriginList Origins::Of(Value value, int depth) const {
  const Node& node = values_[value.node];
  OriginList origins;
  if (depth > kMaxOriginDepth) return origins;
  switch (node.kind) {
    case NodeKind::kEntry:
      origins = {{OriginOf(OriginKind::kParameter, subject_.function->entry, node.cell)}};
      break;
    case NodeKind::kLoad:
      origins = OfContent(node.operation);
      break;
    case NodeKind::kResult:
      // What an allocator in another library returns is whatever each caller makes of it.
      if (const Function* callee = CalleeOf(subject_, values_.operands[node.operation]);
          callee != nullptr && (callee->flags & Function::kDescribed) != 0) {
        origins = {{OriginOf(OriginKind::kResult, callee->entry)}};
      }
      break;
    case NodeKind::kMerge:
      origins = OfMerge(value.node, depth);
      break;
    case NodeKind::kLinear:
      origins = OfSum(node, depth);
      break;
    case NodeKind::kBits:
      if (const OriginList source = Of(node.a, depth + 1); !source.empty()) {
        origins.push_back(
            {OriginOf(OriginKind::kMasked, source.back().id, source.back().offset, node.b.offset)});
      }
      // A wide mask finds the start of an aligned object from any pointer into it.
      if (subject_.function->unit != UnitId::kNone && node.b.offset < -8) {
        origins.push_back({OriginOf(OriginKind::kMasked, subject_.function->unit, node.b.offset)});
      }
      break;
    default:
      break;
  }
  for (PointerOrigin& origin : origins) origin.offset = value.Plus(origin.offset).offset;
  return origins;
}

// The origins that the ways into a merge share, other than null and a loop's own steps.
OriginList Origins::OfMerge(NodeId id, int depth) const {
  std::optional<OriginList> shared;
  Strides steps;
  int budget = kMaxMergedOrigins;
  for (const MergeInput& input : values_.InputsOf(values_[id])) {
    if (input.value.node == id) steps = steps.With(input.value.offset);
    if (input.closes_loop || input.value.node == NodeId::kZero) continue;
    if (--budget < 0) return {};
    const OriginList origins = Of(input.value, depth + 1);
    if (!shared) shared = origins;
    const auto is_missing = [&](const PointerOrigin& origin) {
      return std::ranges::count(origins, origin) == 0;
    };
    shared->erase(std::ranges::remove_if(*shared, is_missing).begin(), shared->end());
    if (shared->empty()) break;
  }
  if (!shared) return {};
  for (PointerOrigin& origin : *shared) origin.strides = origin.strides.With(steps);
  return *shared;
}

OriginList Origins::OfSum(const Node& sum, int depth) const {
  const auto of_term = [&](Value term) {
    const Node& node = values_[term.node];
    return Of(node.kind == NodeKind::kNarrow ? node.a : term, depth + 1);
  };
  const OriginList a = of_term(sum.a);
  const OriginList b = of_term(sum.b);
  const Progression& a_number = values_[sum.a.node].number;
  const Progression& b_number = values_[sum.b.node].number;
  const Strides a_strides = a_number.strides.Times(sum.a_factor);
  const Strides b_strides = b_number.strides.Times(sum.b_factor);
  if (a_strides.Gcd() == 1 && b_strides.Gcd() == 1) {
    if (a.empty() || b.empty()) return {};
    const auto [low, high] = std::minmax(a.back().id, b.back().id);
    return {{OriginOf(OriginKind::kSum, low, high, sum.a_factor * sum.b_factor),
             WrappingAdd(a.back().offset, b.back().offset)}};
  }
  const bool a_is_pointer = a_strides.Gcd() == 1 && sum.a_factor == 1;
  OriginList origins = a_is_pointer                                ? a
                       : b_strides.Gcd() == 1 && sum.b_factor == 1 ? b
                                                                   : OriginList{};
  for (PointerOrigin& origin : origins) {
    origin.offset = WrappingAdd(origin.offset, sum.number.start);
    origin.strides = origin.strides.With(a_is_pointer ? b_strides : a_strides);
  }
  return origins;
}

}  // namespace typesight
