#include "core/flow/views/views.h"

#include <algorithm>

namespace typesight {
namespace {

// Choosing is quadratic in the views of an address, and scans the objects of the frame.
constexpr ViewLimit kAttachedViews = {.repeats = 48, .all = 256};
constexpr size_t kMaxPlacedObjects = 8192;
// Only a view's best anchor counts at each access, so more of them seldom change an answer.
constexpr int kMaxInferredAnchors = 12;

Dominance BestDominanceOf(const Anchor& anchor) {
  const bool may_be_live =
      anchor.source == Anchor::Source::kVariable && anchor.via == kNowhere && !anchor.has_looped;
  return may_be_live ? Dominance::kLive : Dominance::kDominates;
}

// Whether a known view is of the same place, or of the same place in another element of an array.
bool Repeats(const TypeGraph& types, const View& view, std::span<const View> known) {
  const auto size = static_cast<int64_t>(types[view.type].size);
  return std::ranges::any_of(known, [&](const View& other) {
    if (other.type != view.type || other.space != view.space) return false;
    const int64_t distance = view.ShiftedBack(other.offset).offset;
    if (view.space == Space::kObject) return size == 0 || distance % size == 0;
    return distance == 0 || view.space >= Space::kBaseOffset ||
           (!other.strides.empty() && distance % other.strides.Gcd() == 0);
  });
}

}  // namespace

ViewLimit::Verdict ViewLimit::Judge(const TypeGraph& types, const View& view,
                                    std::span<const View> known) const {
  if (known.size() < repeats) return Verdict::kAdmitted;
  if (Repeats(types, view, known)) return Verdict::kRepeats;
  return known.size() < all ? Verdict::kAdmitted : Verdict::kCapped;
}

void Views::Reset() {
  nodes_.clear();
  nodes_.resize(values_.nodes.size());
  anchors_.clear();
  last_anchors_.clear();
  is_seeded_ = false;
  in_frame_.clear();
  in_image_.clear();
  placed_positions_.clear();
  now_ = 1;
  learnt_at_ = 0;
  Derive(NodeId::kImage, {{.space = Space::kImage}});
  Derive(NodeId::kFrame, {{.space = Space::kFrame}});
  Derive(NodeId::kThread, {{.space = Space::kThread}});
  Derive(NodeId::kPerCpu, {{.space = Space::kPerCpu}});
  if (task_type_ != TypeId::kVoid) {
    Derive(NodeId::kCurrentTask, {{.type = task_type_, .is_single = true}});
  }
}

TypeId Views::Complete(TypeId type) const {
  if (context_.types()[type].kind != TypeKind::kDeclaration) return type;
  const TypeGraph& types = context_.types();
  TypeId definition = type;
  for (const TypeId other : types.Named(types.names[types[type].name])) {
    if (!types[other].is_record() || !context_.UnitDefines(other)) continue;
    if (definition != type) return type;
    definition = other;
  }
  return definition;
}

void Views::Attach(Value value, View view, const Anchor& anchor) {
  view.type = Complete(view.type);
  if (value.node == NodeId::kFrame || value.node == NodeId::kImage) {
    const Type& type = context_.types()[view.type];
    if (view.space != Space::kObject || type.kind == TypeKind::kVoid ||
        type.kind == TypeKind::kFunction) {
      return;
    }
    return Place(value.Minus(view.offset), {.type = view.type}, 0,
                 std::max<int64_t>(type.size, 8 * (type.kind == TypeKind::kDeclaration)), anchor);
  }
  if (value.node < NodeId::kFirstOwn && value.node != NodeId::kCurrentTask) return;

  NodeViews& node = nodes_[Raw(value.node)];
  view = view.ShiftedBack(value.offset);
  view.anchor = kNowhere;
  view.needs_precedent = false;
  auto known = std::ranges::find_if(node.attached,
                                    [&](const View& other) { return view.SameObject(other); });
  if (known == node.attached.end()) {
    const ViewLimit::Verdict verdict = kAttachedViews.Judge(context_.types(), view, node.attached);
    if (verdict == ViewLimit::Verdict::kCapped) MarkCapped(value.node, BestDominanceOf(anchor));
    if (verdict != ViewLimit::Verdict::kAdmitted) return;
    if (is_seeded_ && !Repeats(context_.types(), view, node.attached)) {
      node.learnt_at = learnt_at_ = now_ + 1;
    }
    known = node.attached.insert(known, view);
  }
  if (AddAnchor(*known, anchor)) node.changed_at = ++now_;
}

void Views::Inherit(const MergeInput& input, const View& view) {
  constexpr int kMaxInheritedAnchors = 4;  // The first are the stated ones, which count most.
  int budget = kMaxInheritedAnchors;
  for (uint32_t index = view.anchor; index != kNowhere && budget-- > 0;
       index = anchors_[index].next) {
    Anchor anchor = anchors_[index];
    if (input.from != kNowhere && !input.closes_loop) anchor.via = input.from;
    anchor.has_looped |= input.closes_loop;
    anchor.has_stepped |= input.value.offset != 0;
    Attach(input.value, view, anchor);
  }
}

void Views::Place(Value value, View view, int64_t first, int64_t size, const Anchor& anchor,
                  bool is_transient) {
  std::vector<PlacedObject>& objects = value.node == NodeId::kFrame ? in_frame_ : in_image_;
  if (size == 0) return;
  if (objects.size() == kMaxPlacedObjects) return MarkCapped(value.node, BestDominanceOf(anchor));
  const PlacedObject object{value.Plus(first).offset, value.Plus(first).Plus(size).offset,
                            view.ShiftedBack(value.offset), is_transient};
  const auto [position, is_new] = placed_positions_.try_emplace(
      {object.begin, object.end, object.view.offset * 2 + (value.node == NodeId::kFrame),
       view.type},
      objects.size());
  if (is_new) objects.push_back(object);
  PlacedObject& known = objects[position->second];
  known.is_transient &= is_transient;
  if (AddAnchor(known.view, anchor)) nodes_[Raw(value.node)].changed_at = ++now_;
}

bool Views::AddAnchor(View& view, Anchor anchor) {
  // Inference finds the same anchors again in each round.
  int count = 0;
  for (uint32_t index = view.anchor; is_seeded_ && index != kNowhere;
       index = anchors_[index].next) {
    const Anchor& other = anchors_[index];
    const bool is_known = other.begin <= anchor.begin && anchor.end <= other.end &&
                          other.source <= anchor.source &&
                          (anchor.is_of_later_step() || !other.is_of_later_step()) &&
                          EvidenceOf(other.rule) <= EvidenceOf(anchor.rule);
    if (is_known || ++count == kMaxInferredAnchors) return false;
  }
  const uint32_t index = anchors_.size();
  anchor.next = kNowhere;
  anchors_.push_back(anchor);
  last_anchors_.push_back(index);
  if (view.anchor == kNowhere) {
    view.anchor = index;
  } else {
    anchors_[std::exchange(last_anchors_[view.anchor], index)].next = index;
  }
  return true;
}

void Views::MarkCapped(NodeId id, Dominance best_lost) {
  if (MayHaveLost(id, best_lost)) return;
  nodes_[Raw(id)].best_lost = best_lost;
  nodes_[Raw(id)].changed_at = ++now_;
}

void Views::Derive(NodeId id, const ViewList& views) {
  NodeViews& node = nodes_[Raw(id)];
  if (node.derived == views) return;
  const auto is_known = [&](const View& view) {
    return Repeats(context_.types(), view, node.derived);
  };
  if (!std::ranges::all_of(views, is_known)) node.learnt_at = learnt_at_ = now_ + 1;
  node.derived = views;
  node.changed_at = ++now_;
}

Support Views::SupportAt(const View& view, InstructionIndex instruction) const {
  if (view.anchor == kNowhere) return {view.dominance, view.rule};
  Support best = SupportOf(view.anchor, instruction);
  // The first anchor that holds here is of the outermost scope, which has the best name for it.
  for (uint32_t index = anchors_[view.anchor].next;
       index != kNowhere && best.dominance != Dominance::kLive; index = anchors_[index].next) {
    best = std::min(best, SupportOf(index, instruction));
  }
  return best;
}

Support Views::SupportOf(uint32_t index, InstructionIndex instruction) const {
  const Anchor& anchor = anchors_[index];
  if (anchor.is_of_later_step() && anchor.source != Anchor::Source::kPrecedent) {
    return {Dominance::kOtherBranch, std::max(anchor.rule, Rule::kOtherBranch), 0, index};
  }
  const bool is_stated = anchor.source <= Anchor::Source::kParameter;
  if (anchor.source == Anchor::Source::kVariable && anchor.begin <= instruction &&
      instruction < anchor.end) {
    return {Dominance::kLive, Rule::kVariable, 0, index};
  }
  const uint32_t here = flow_.PositionOf(instruction);
  const auto distance = [&](InstructionIndex other) {
    const uint32_t there = flow_.PositionOf(other);
    return std::max(here, there) - std::min(here, there);
  };
  // A precedent is meant for the accesses that lacked a type.
  if (anchor.source == Anchor::Source::kPrecedent) {
    return {anchor.begin == instruction ? Dominance::kPostDominates : Dominance::kOtherBranch,
            anchor.rule, 0, index};
  }
  for (const InstructionIndex point : {anchor.end - 1, anchor.begin}) {
    if (flow_.Dominates(point, instruction)) {
      return {Dominance::kDominates, std::max(anchor.rule, is_stated ? Rule::kTracked : Rule::kUse),
              distance(point), index};
    }
  }
  const auto dominance_of = [&](InstructionIndex point) {
    return flow_.IsPostDominatedBy(instruction, point) ? Dominance::kPostDominates
           : flow_.Dominates(instruction, point)       ? Dominance::kOnSomePaths
                                                       : Dominance::kOtherBranch;
  };
  // A null pointer of one type is often passed on as a null pointer of another. So what a phi is
  // used as says little about a path that does not take this value there.
  const Dominance dominance =
      std::max(dominance_of(anchor.begin),
               anchor.via != kNowhere ? dominance_of(anchor.via) : Dominance::kLive);
  const Rule rule = dominance == Dominance::kPostDominates ? Rule::kUse
                    : dominance == Dominance::kOnSomePaths ? Rule::kSomePaths
                                                           : Rule::kOtherBranch;
  return {dominance, std::max(anchor.rule, rule), distance(anchor.begin), index};
}

}  // namespace typesight
