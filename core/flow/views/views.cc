#include "core/flow/views/views.h"

#include <algorithm>

namespace typesight {
namespace {

// Choosing is quadratic in the views of an address, and scans the objects of the frame.
constexpr size_t kMaxViewsOfANode = 48;
constexpr size_t kMaxPlacedObjects = 8192;
// Only a view's best anchor counts at each access, so more of them seldom change an answer.
constexpr int kMaxInferredAnchors = 12;

}  // namespace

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
  auto known = std::ranges::find_if(node.attached,
                                    [&](const View& other) { return view.SameObject(other); });
  if (known == node.attached.end()) {
    if (node.attached.size() == kMaxViewsOfANode) return;
    known = node.attached.insert(known, view);
  }
  if (AddAnchor(*known, anchor)) node.changed_at = ++now_;
}

void Views::Inherit(Value value, const View& view) {
  constexpr int kMaxInheritedAnchors = 4;  // The first are the stated ones, which count most.
  int budget = kMaxInheritedAnchors;
  for (uint32_t index = view.anchor; index != kNowhere && budget-- > 0;
       index = anchors_[index].next) {
    Attach(value, view, Anchor(anchors_[index]));
  }
}

void Views::Place(Value value, View view, int64_t first, int64_t size, const Anchor& anchor,
                  bool is_transient) {
  std::vector<PlacedObject>& objects = value.node == NodeId::kFrame ? in_frame_ : in_image_;
  if (size == 0 || objects.size() == kMaxPlacedObjects) return;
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
    const bool is_known =
        other.begin <= anchor.begin && anchor.end <= other.end && other.source <= anchor.source;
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

bool Views::KnowsWholeFrame() const {
  return context_.is_described() && in_frame_.size() < kMaxPlacedObjects;
}

void Views::Derive(NodeId id, const ViewList& views) {
  NodeViews& node = nodes_[Raw(id)];
  if (node.derived == views) return;
  node.derived = views;
  node.changed_at = ++now_;
}

Support Views::SupportAt(const View& view, InstructionIndex instruction) const {
  if (view.anchor == kNowhere) return {view.dominance, view.evidence};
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
  const bool is_stated = anchor.source <= Anchor::Source::kParameter;
  if (anchor.source == Anchor::Source::kVariable && anchor.begin <= instruction &&
      instruction < anchor.end) {
    return {Dominance::kLive, Evidence::kVariable, 0, index};
  }
  const uint32_t here = flow_.PositionOf(instruction);
  const auto distance = [&](InstructionIndex other) {
    const uint32_t there = flow_.PositionOf(other);
    return std::max(here, there) - std::min(here, there);
  };
  // A precedent is meant for the accesses that lacked a type.
  if (anchor.source == Anchor::Source::kPrecedent) {
    return {anchor.begin == instruction ? Dominance::kPostDominates : Dominance::kOtherBranch,
            Evidence::kInferred, 0, index};
  }
  for (const InstructionIndex point : {anchor.end - 1, anchor.begin}) {
    if (flow_.Dominates(point, instruction)) {
      return {Dominance::kDominates, is_stated ? Evidence::kTracked : Evidence::kInferred,
              distance(point), index};
    }
  }
  const Dominance dominance =
      flow_.IsPostDominatedBy(instruction, anchor.begin) ? Dominance::kPostDominates
      : flow_.Dominates(instruction, anchor.begin)       ? Dominance::kOnSomePaths
                                                         : Dominance::kOtherBranch;
  return {dominance, Evidence::kInferred, distance(anchor.begin), index};
}

}  // namespace typesight
