#include "core/flow/propagation.h"

#include <algorithm>
#include <ranges>

#include "core/flow/languages/kernel.h"
#include "core/flow/views/seeds.h"

namespace typesight {
namespace {

// Each round carries a type backward through one more store or phi. A pointer that a loop steps
// never settles, so after the usual rounds there are more only while they find something new.
constexpr int kUsualRounds = 5;
constexpr int kMaxRounds = 16;
// A guess that rests on three others is too likely to be wrong.
constexpr int kMaxGuessRounds = 3;

// Keeps a chain of sums from multiplying the views of its pointer.
constexpr ViewLimit kViewsOfASum = {.repeats = 16, .all = 128};

// How likely a term of a sum is to be the pointer, rather than the index.
enum class PointerOdds : uint8_t {
  kNoViews,
  kOffsetToOwnCopy,  // Of thread-local or per-CPU variables.
  kUntyped,
  kStatic,  // It may be a number that only looks like an address.
  kTyped,
};

PointerOdds PointerOddsOf(const ViewList& views) {
  const auto is_offset = [](const View& view) {
    return view.space == Space::kThread || view.space == Space::kPerCpu;
  };
  if (views.empty()) return PointerOdds::kNoViews;
  if (std::ranges::all_of(views, is_offset)) return PointerOdds::kOffsetToOwnCopy;
  if (std::ranges::none_of(views, &View::is_typed)) return PointerOdds::kUntyped;
  return views.back().space == Space::kImage ? PointerOdds::kStatic : PointerOdds::kTyped;
}

// What a slot of a class's vtable is for. The vtable starts with that of its first base.
TypeId InVtable(const TypeGraph& types, TypeId id, MemberRole role, int64_t offset) {
  for (const Member& member : types.MembersOf(types[id]) | std::views::reverse) {
    if (member.role == role && std::cmp_equal(member.offset, offset)) return member.type;
    if (member.role != MemberRole::kBase || member.offset != 0) continue;
    const TypeId inherited = InVtable(types, types.Canonical(member.type), role, offset);
    if (inherited != TypeId::kVoid) return inherited;
  }
  return TypeId::kVoid;
}

// The outermost class that starts with the vtable pointer which a path ends at.
TypeId OwnerOfVtable(const MemberPath& path) {
  size_t step = path.steps.size() - 2;
  while (step > 0 && path.steps[step].member != nullptr &&
         path.steps[step].member->role == MemberRole::kBase &&
         path.steps[step].member->offset == 0) {
    --step;
  }
  return path.steps[step].type;
}

}  // namespace

void Propagation::Run() {
  choices_.Reset();
  applied_at_ = 0;
  derived_at_.assign(values_.nodes.size(), 0);
  passed_back_at_.assign(values_.nodes.size(), 0);

  // A guess types one link of a chain of pointers, which may give the next one a provenance.
  for (int guesses = 0; guesses < kMaxGuessRounds; ++guesses) {
    Settle();
    const uint32_t settled = views_.now();
    guesser_.Run();
    if (views_.now() == settled) return;
  }
  Settle();
}

void Propagation::Settle() {
  Forward();
  uint32_t started = 0;
  for (int round = 1; round < kMaxRounds; ++round) {
    Backward();
    started = views_.now();
    Forward();
    if (views_.now() == started) return;
    if (round + 1 >= kUsualRounds && views_.learnt_at() <= started) return;
  }
  for (const NodeId id : values_.order) {
    if (views_.LearntAt(id) > started) views_.MarkCapped(id);
  }
  Forward();
}

void Propagation::Forward() {
  for (const NodeId id : values_.order) {
    uint32_t& derived_at = derived_at_[Raw(id)];
    if (derived_at != 0 && !InputsChanged(values_[id], derived_at)) continue;
    const bool is_provisional =
        derived_at == 0 &&
        std::ranges::any_of(values_.InputsOf(values_[id]), &MergeInput::closes_loop);
    const uint32_t started = views_.now();
    if (HasCappedInput(values_[id])) views_.MarkCapped(id);
    views_.Derive(id, Derive(id));
    derived_at = is_provisional ? kNowhere : started;
  }
  for (const OperationIndex access : uses_.accesses()) choices_.Refresh(access);
}

bool Propagation::HasCappedInput(const Node& node) const {
  const auto is_capped = [&](Value value) { return views_.IsCapped(value.node); };
  if (node.kind == NodeKind::kLinear || node.kind == NodeKind::kBits) {
    return is_capped(node.a) || is_capped(node.b);
  }
  return std::ranges::any_of(values_.InputsOf(node), is_capped, &MergeInput::value);
}

bool Propagation::InputsChanged(const Node& node, uint32_t since) const {
  const auto is_new = [&](Value value) { return views_.ChangedAt(value.node) > since; };
  if (since == kNowhere || node.kind == NodeKind::kLoad) return true;
  if (node.kind == NodeKind::kResult) return is_new(values_.operands[node.operation].address);
  return is_new(node.a) || is_new(node.b) ||
         std::ranges::any_of(values_.InputsOf(node), is_new, &MergeInput::value);
}

ViewList Propagation::Derive(NodeId id) {
  const Node& node = values_[id];
  switch (node.kind) {
    case NodeKind::kLoad:
      return OfLoad(node);
    case NodeKind::kResult:
      return OfResult(node);
    case NodeKind::kMerge:
      return merger_.Merge(id, /*is_optimistic=*/derived_at_[Raw(id)] == 0);
    case NodeKind::kLinear:
      return OfLinear(id);
    case NodeKind::kBits:
      return OfMasked(node);
    default:
      return {};
  }
}

ViewList Propagation::OfLoad(const Node& load) {
  if (context_.body.operations[load.operation].width != 8) return {};
  const Choice& choice = choices_.Refresh(load.operation);
  const TypeGraph& types = context_.types();
  if (choice.kind == MemoryKind::kVtable) return OfVtableSlot(load.a);
  if (choice.kind != MemoryKind::kData) return {};

  View view = {.dominance = std::max(choice.support.dominance, Dominance::kDominates),
               .rule = std::max(choice.support.rule, Rule::kTracked)};

  if (choice.path->ends_in_vptr || types.IsVptr(choice.path->leaf().member)) {
    view.type = choice.path->ends_in_vptr ? TypeId::kVoid : OwnerOfVtable(*choice.path);
    view.space = Space::kVtable;
    return {view};
  }
  if (choice.path->steps.size() == 1 && HoldsPerCpuOffset(context_.program, choice.variable)) {
    return {{.space = Space::kPerCpu}};
  }
  // The arms of an undecided union must not outrank what else is known of the value.
  if (choice.arms.size() > 1 &&
      (choice.pointees.size() > 1 || choice.may_be_untyped ||
       !uses_.IsDereferenced(values_.operands[load.operation].data.node))) {
    view.dominance = Dominance::kOtherBranch;
    view.rule = std::max(view.rule, Rule::kUnionArm);
    view.needs_precedent = choice.may_be_untyped;
  }
  ViewList views;
  for (const TypeId pointee : choice.pointees) {
    view.type = pointee;
    if (choice.pointees.size() == 1 || !IsForeign(pointee)) views.push_back(view);
  }
  return views;
}

// A unit cannot reach into a record that it does not define.
bool Propagation::IsForeign(TypeId pointee) const {
  const Type& type = context_.types()[pointee];
  const bool is_named_record = type.is_record() && (type.flags & Type::kUnnamed) == 0;
  return is_named_record && !context_.unit_records.empty() && !context_.UnitDefines(pointee);
}

ViewList Propagation::OfVtableSlot(Value address) const {
  View slot;
  views_.ForEach(address, [&](const View& view) {
    if (view.space == Space::kVtable && !view.is_disputed) slot = view;
  });
  if (!slot.strides.empty() || slot.type == TypeId::kVoid) return {};
  if (slot.offset < 0) {
    return {{.type = InVtable(context_.types(), slot.type, MemberRole::kVirtualBase, -slot.offset),
             .space = Space::kBaseOffset}};
  }
  const TypeId method =
      InVtable(context_.types(), slot.type, MemberRole::kVirtualMethod, slot.offset);
  return method != TypeId::kVoid ? ViewList{{.type = method}} : ViewList{};
}

// The distance counts from the address at which the vtable pointer was found.
ViewList Propagation::OfVirtualBase(const View& distance, Value index) const {
  const Node& vptr = values_[values_[index.node].a.node];
  if (distance.type == TypeId::kVoid || values_[index.node].kind != NodeKind::kLoad ||
      vptr.kind != NodeKind::kLoad) {
    return {};
  }
  return {View{.type = views_.Complete(context_.types().Canonical(distance.type))}.ShiftedBack(
      vptr.a.offset)};
}

ViewList Propagation::OfResult(const Node& node) const {
  const Operands& call = values_.operands[node.operation];
  const Function* callee = CalleeOf(context_, call);
  const Signature signature = callee != nullptr ? context_.SummaryOf(*callee).signature
                                                : SignatureOfPointer(call).value_or(Signature{});
  if (signature.result == TypeId::kVoid) return {};
  return {{.type = views_.Complete(signature.result)}};
}

std::optional<Signature> Propagation::SignatureOfPointer(const Operands& call) const {
  TypeId prototype = TypeId::kVoid;
  bool is_certain = true;
  views_.ForEach(call.address, [&](const View& view) {
    if (context_.types()[view.type].kind != TypeKind::kFunction) return;
    is_certain &= !view.is_disputed &&
                  (prototype == TypeId::kVoid ||
                   views_.SupportAt(view, call.instruction).dominance <= Dominance::kDominates);
    if (prototype == TypeId::kVoid) prototype = view.type;
  });
  return prototype != TypeId::kVoid && is_certain
             ? std::optional(context_.signatures.OfPrototype(prototype))
             : std::nullopt;
}

// A pointer plus an index. The term that has views is the pointer.
ViewList Propagation::OfLinear(NodeId id) {
  const Node& sum = values_[id];
  const auto views_of = [&](Value term, int32_t factor) {
    ViewList views;
    if (factor != 1) return views;
    views_.ForEach(term, [&](const View& view) {
      if (view.space == Space::kNumber) return;
      const ViewLimit::Verdict verdict = kViewsOfASum.Judge(context_.types(), view, views);
      if (verdict == ViewLimit::Verdict::kCapped) views_.MarkCapped(id);
      if (verdict == ViewLimit::Verdict::kAdmitted) views.push_back(view);
    });
    return views;
  };
  ViewList pointer = views_of(sum.a, sum.a_factor);
  ViewList other = views_of(sum.b, sum.b_factor);
  if (!pointer.empty() && pointer.back().space == Space::kBaseOffset) {
    return OfVirtualBase(pointer.back(), sum.a);
  }
  if (!other.empty() && other.back().space == Space::kBaseOffset) {
    return OfVirtualBase(other.back(), sum.b);
  }
  Value index = sum.b;
  int32_t factor = sum.b_factor;

  if (PointerOddsOf(pointer) == PointerOddsOf(other)) return {};
  if (PointerOddsOf(pointer) < PointerOddsOf(other)) {
    std::swap(pointer, other);
    index = sum.a;
    factor = sum.a_factor;
  }
  bool subtracts_pointer = false;
  if (factor < 0) {
    views_.ForEach(index,
                   [&](const View& view) { subtracts_pointer |= view.space != Space::kNumber; });
  }
  if (subtracts_pointer) return {};

  const Progression number = PointerOddsOf(other) == PointerOdds::kOffsetToOwnCopy
                                 ? Progression{other.front().offset, other.front().strides}
                                 : values_[index.node].number;
  // Added to a number of which nothing is known, a per-CPU offset may as well be added to a
  // pointer.
  if (PointerOddsOf(pointer) == PointerOdds::kOffsetToOwnCopy && number.strides.Gcd() == 1 &&
      factor == 1 && values_[index.node].kind != NodeKind::kNarrow) {
    return {};
  }
  for (View& view : pointer) {
    view = view.Shifted(WrappingMultiply(number.start, factor));
    view.strides = view.strides.With(number.strides.Times(factor));
  }
  return pointer;
}

// Clearing the tag in a pointer's low bits leaves it pointing to the same type.
ViewList Propagation::OfMasked(const Node& masked) const {
  constexpr uint64_t kTagBits = 7;
  const Operation& operation = context_.body.operations[masked.operation];
  ViewList views;
  if (operation.code != Opcode::kAnd || operation.width != 8 || operation.shift != 0 ||
      ~static_cast<uint64_t>(masked.b.offset) > kTagBits) {
    return views;
  }
  views_.ForEach(masked.a, [&](const View& view) {
    if (view.space == Space::kObject && view.offset == 0 &&
        view.dominance != Dominance::kOtherBranch) {
      views.push_back(view);
    }
  });
  return views;
}

void Propagation::Backward() {
  for (const OperationIndex access : uses_.accesses()) {
    if (choices_.MadeAt(access) >= applied_at_) FromMember(access);
  }
  applied_at_ = views_.now();
  for (OperationIndex index = 0; index < values_.operands.size(); ++index) {
    const Operands& call = values_.operands[index];
    if (call.first_argument == kNowhere || call.address.is_constant()) continue;
    if (const std::optional<Signature> signature = SignatureOfPointer(call)) {
      SeedArguments(context_, values_, index, *signature, views_);
    }
  }

  for (const NodeId id : values_.order | std::views::reverse) {
    const Node& node = values_[id];
    if (views_.AttachedTo(id).empty() || views_.ChangedAt(id) <= passed_back_at_[Raw(id)]) continue;
    if (node.kind == NodeKind::kLinear) FromLinear(id);
    for (const MergeInput& input : values_.InputsOf(node)) {
      if (input.value.node == id) continue;
      for (const View& view : views_.AttachedTo(id)) {
        if (view.is_typed()) views_.Inherit(input, view);
      }
    }
    passed_back_at_[Raw(id)] = views_.now();
  }
}

// What is stored in a typed member, or reloaded from one in the frame, has its type.
void Propagation::FromMember(OperationIndex access) {
  const Choice& choice = choices_[access];
  const Operands& operands = values_.operands[access];
  const bool is_certain = choice.pointees.size() == 1 && std::has_single_bit(choice.likely_arms) &&
                          choice.support.dominance <= Dominance::kPostDominates &&
                          !choice.assumes_array && !choice.path->has_partial_stride;
  if (!is_certain || choice.pointees.front() == TypeId::kVoid ||
      values_[operands.data.node].operation == access) {
    return;
  }
  // A pointer variable's slot may serve another at times, and its own locations say when.
  if (choice.is_in_frame && choice.path->steps.size() == 1) return;
  views_.Attach(operands.data, {.type = choice.pointees.front()},
                {operands.instruction, operands.instruction + 1, Anchor::Source::kMember,
                 choice.support.rule});
}

// If `p + i × sizeof(T)` is a `T *`, then so is p.
void Propagation::FromLinear(NodeId id) {
  const Node& sum = values_[id];
  const auto pass_back = [&](Value pointer, int32_t pointer_factor, Value index, int32_t factor) {
    const Progression& number = values_[index.node].number;
    const uint32_t stride = number.strides.Times(factor).Gcd();
    if (pointer_factor != 1 || stride <= 1 || pointer.node < NodeId::kFirstOwn ||
        values_[pointer.node].number.strides.Gcd() != 1) {
      return;
    }
    for (View view : views_.AttachedTo(id)) {
      const auto size = static_cast<int64_t>(context_.types()[view.type].size);
      if (view.space != Space::kObject || size == 0 || stride % size != 0 ||
          view.offset % size != 0) {
        continue;
      }
      view.offset = 0;
      views_.Inherit(pointer, view);
    }
  };
  pass_back(sum.a, sum.a_factor, sum.b, sum.b_factor);
  pass_back(sum.b, sum.b_factor, sum.a, sum.a_factor);
}

}  // namespace typesight
