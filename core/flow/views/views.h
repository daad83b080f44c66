// What is believed of each value. A value has several views rather than one type: the same pointer
// is a `void *`, a `struct sock *` and a `struct tcp_sock *`, each for a reason of its own.
//
// A view remembers its anchors, the places where it was learnt. How the best of them dominates an
// access is the view's support there.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/flow/languages/kernel.h"
#include "core/flow/values/values.h"
#include "core/flow/views/rule.h"
#include "core/program/answer.h"

namespace typesight {

// What a view's offset is counted from.
enum class Space : uint8_t {
  kObject,  // An object of the view's type, which may be void.
  kVtable,  // The vtable of that type.
  kImage,   // Address 0.
  kFrame,   // The CFA.
  kThread,
  kPerCpu,
  kBaseOffset,  // Nothing: the value is the distance to a virtual base of that type.
  kNumber,      // Nothing: the value is a variable of that type, which is no pointer.
};

// How an anchor lies to the access that needs its view, from the strongest to the weakest. Code
// casts one pointer to different types on different branches, so the nearest view is the likeliest.
enum class Dominance : uint8_t {
  kLive,           // A variable of that type holds the value at the access itself.
  kDominates,      // The anchor is on every path to the access.
  kPostDominates,  // It is on every path from the access.
  kOnSomePaths,  // It is on some paths from the access, as behind the test that guards a downcast.
  kOtherBranch,  // It is on another branch, where the value may well have another type.
};

// A place where a view was learnt.
struct Anchor {
  enum class Source : uint8_t {
    kVariable,   // A location entry.
    kParameter,  // The function's prototype.
    kArgument,   // The callee's.
    kReturned,
    kMember,  // The value is stored in a typed member, or reloaded from one.

    kPrecedent,  // Pointers of the same provenance have the type elsewhere.
  };

  InstructionIndex begin = 0;
  InstructionIndex end = 0;
  Source source = Source::kVariable;
  Rule rule = Rule::kTracked;    // Weaker if the anchor itself rests on inference or a guess.
  uint32_t variable = kNowhere;  // Positions in the FunctionInfo.
  uint32_t location = kNowhere;
  // If it is really a phi's, the end of the block from which this value enters that phi.
  InstructionIndex via = kNowhere;
  // If it was passed back round a loop, and across an addition. With both, it is about a later
  // value of a pointer that the loop steps, wherever in the loop it lies.
  bool has_looped = false;
  bool has_stepped = false;
  uint32_t observation = kNowhere;  // Of a precedent: one that sets it, in Facts::observations.
  uint32_t next = kNowhere;         // The view's next anchor, in the order they were added.

  bool is_of_later_step() const { return has_looped && has_stepped; }
};

// The value is the address of an object + offset + strides.
struct View {
  int64_t offset = 0;
  TypeId type = TypeId::kVoid;  // Canonical.
  Strides strides;
  // Without an anchor, the view follows from how the value was made, with this dominance and by
  // this rule.
  uint32_t anchor = kNowhere;
  Dominance dominance = Dominance::kDominates;
  Rule rule = Rule::kTracked;
  Space space = Space::kObject;
  bool is_single : 1 = false;    // The object is known not to be an element of an array.
  bool is_disputed : 1 = false;  // It holds on some paths, and another type on others.
  // It is from one arm of a union whose other arms include a `void *` or the like, which could be
  // cast to anything. So it gives no answer unless a precedent confirms it.
  bool needs_precedent : 1 = false;

  bool SameObject(const View& other) const {
    return type == other.type && space == other.space && offset == other.offset &&
           strides == other.strides;
  }
  bool is_of_record(const TypeGraph& types) const {
    return space == Space::kObject && !is_disputed && types[type].is_record();
  }
  bool is_typed() const {
    return space < Space::kBaseOffset && (space != Space::kObject || type != TypeId::kVoid);
  }
  View Shifted(int64_t more) const {
    View shifted = *this;
    shifted.offset = WrappingAdd(offset, more);
    return shifted;
  }
  View ShiftedBack(int64_t less) const { return Shifted(WrappingSubtract(0, less)); }
  bool operator==(const View&) const = default;
};

using ViewList = absl::InlinedVector<View, 2>;

// What a list of views may grow to. A pointer that a loop steps gains a view of the next element in
// every round, so from `repeats` views on, one is added only if it could name another member.
struct ViewLimit {
  enum class Verdict : uint8_t { kAdmitted, kRepeats, kCapped };

  Verdict Judge(const TypeGraph& types, const View& view, std::span<const View> known) const;

  size_t repeats = 0;
  size_t all = 0;
};

// An object in the frame or at a static address, which many values may point into.
struct PlacedObject {
  int64_t begin = 0;  // The bytes that are known to be there.
  int64_t end = 0;
  View view;                  // Of the CFA, or of address 0.
  bool is_transient = false;  // A scalar that is in memory only while its anchor holds.
};

// How well a view is supported at one instruction.
struct Support {
  Dominance dominance = Dominance::kOtherBranch;
  Rule rule = Rule::kSomePaths;
  uint32_t distance = 0;  // To the anchor, in instructions.
  uint32_t anchor = kNowhere;

  Evidence evidence() const { return EvidenceOf(rule); }
  bool operator<(const Support& other) const {
    return std::tuple(dominance, evidence(), distance) <
           std::tuple(other.dominance, other.evidence(), other.distance);
  }
};

class Views {
 public:
  Views(const FunctionContext& context, const ControlFlow& flow, const Values& values)
      : context_(context), flow_(flow), values_(values) {}

  void Reset();

  // From here on anchors are inferred, and a view takes only a few more.
  void EndSeeding() { is_seeded_ = true; }

  // Records that `value` points to a `type` where the anchor holds.
  void Attach(Value value, View view, const Anchor& anchor);

  // Records a view of `value` that another value has, with the anchors that it has there.
  void Inherit(Value value, const View& view) { Inherit({value, kNowhere}, view); }
  // The same for an input of a phi that has the view.
  void Inherit(const MergeInput& input, const View& view);

  // Records bytes [first, first + size) of an object whose address is `value`, in the frame or
  // static.
  void Place(Value value, View view, int64_t first, int64_t size, const Anchor& anchor,
             bool is_transient = false);

  // Replaces the views that follow from how a node was made.
  void Derive(NodeId id, const ViewList& views);
  // Records that a limit cost a node some views. One of them might have been the true one, which
  // also holds for any node that is derived from it.
  void MarkCapped(NodeId id, Dominance best_lost = Dominance::kDominates);
  bool IsCapped(NodeId id) const { return nodes_[Raw(id)].best_lost.has_value(); }
  // Whether a lost view could have had this dominance, or a better one.
  bool MayHaveLost(NodeId id, Dominance dominance) const {
    const std::optional<Dominance> best = nodes_[Raw(id)].best_lost;
    return best && *best <= dominance;
  }

  void ForEach(Value value, auto visit) const {
    const NodeViews& node = nodes_[Raw(value.node)];
    for (const View& view : node.attached) visit(view.Shifted(value.offset));
    for (const View& view : node.derived) visit(view.Shifted(value.offset));
  }

  std::span<const View> AttachedTo(NodeId id) const { return nodes_[Raw(id)].attached; }
  std::span<const PlacedObject> PlacedIn(Space space) const {
    return space == Space::kFrame ? in_frame_ : in_image_;
  }

  const Anchor& anchor(uint32_t index) const { return anchors_[index]; }

  Support SupportAt(const View& view, InstructionIndex instruction) const;

  // The variable that gives the support, or null.
  const Variable* VariableOf(const Support& support) const {
    const uint32_t index =
        support.anchor != kNowhere ? anchors_[support.anchor].variable : kNowhere;
    return index != kNowhere ? &context_.info.variables[index] : nullptr;
  }

  // A clock that ticks with each change, so that work need only be redone where there are news.
  uint32_t now() const { return now_; }
  uint32_t ChangedAt(NodeId id) const { return nodes_[Raw(id)].changed_at; }
  // When a node, or any, last gained a view that could name another member than those it had.
  uint32_t LearntAt(NodeId id) const { return nodes_[Raw(id)].learnt_at; }
  uint32_t learnt_at() const { return learnt_at_; }

  // The unit's own definition of a record that has several.
  TypeId Complete(TypeId type) const;

 private:
  struct NodeViews {
    ViewList attached;
    ViewList derived;
    uint32_t changed_at = 1;
    uint32_t learnt_at = 0;
    std::optional<Dominance> best_lost;
  };

  bool AddAnchor(View& view, Anchor anchor);
  Support SupportOf(uint32_t index, InstructionIndex instruction) const;

  const FunctionContext& context_;
  const ControlFlow& flow_;
  const Values& values_;
  const TypeId task_type_ = CurrentTaskType(context_.program);
  std::vector<NodeViews> nodes_;
  std::vector<Anchor> anchors_;
  std::vector<uint32_t> last_anchors_;  // By the first anchor of a view.
  bool is_seeded_ = false;
  std::vector<PlacedObject> in_frame_;
  std::vector<PlacedObject> in_image_;
  absl::flat_hash_map<std::tuple<int64_t, int64_t, int64_t, TypeId>, uint32_t> placed_positions_;
  uint32_t now_ = 0;
  uint32_t learnt_at_ = 0;
};

}  // namespace typesight
