#include "core/flow/choice/candidates.h"

#include <algorithm>

namespace typesight {
namespace {

// Each access of a value may test all the others, so this keeps the work linear.
constexpr int kMaxAccessesFitted = 64;

class CandidateFinder {
 public:
  explicit CandidateFinder(const Access& access) : access_(access), types_(access.types) {}

  CandidateList Find(bool lists_all) && {
    Gather(/*is_outside=*/false);
    has_member_ = std::ranges::any_of(candidates_, [](const Candidate& candidate) {
      return candidate.is_running() && candidate.fit <= Fit::kInexact && candidate.names_member() &&
             candidate.dominance() <= Dominance::kPostDominates && !candidate.is_disputed();
    });
    if (!has_member_ || lists_all) Gather(/*is_outside=*/true);
    return std::move(candidates_);
  }

 private:
  void Gather(bool is_outside) {
    const InstructionIndex instruction = access_.operands.instruction;
    ObjectList objects;
    access_.views.ForEach(access_.operands.address, [&](const View& view) {
      if (access_.objects.IsOutside(view) != is_outside) return;
      access_.objects.Find(view, instruction, objects);
      if (view.space != Space::kNumber) return;
      candidates_.push_back(
          {.object = {view, access_.views.SupportAt(view, instruction)},
           .verdict = view.type == TypeId::kVoid ? Verdict::kNoType : Verdict::kNotPointer});
    });
    for (const Object& object : objects) {
      auto* const same = std::ranges::find_if(candidates_, [&](const Candidate& other) {
        return other.object.view.SameObject(object.view);
      });
      if (same == candidates_.end()) {
        candidates_.push_back(Examine(object));
      } else if (same->is_disputed() ||
                 (object.support < same->object.support && !object.view.is_disputed)) {
        *same = Examine(object);
      }
    }
  }

  Candidate Examine(const Object& object) const {
    const View& view = object.view;
    const Type& type = types_[view.type];
    Candidate candidate{object, PathsIn(view)};
    if (candidate.paths.empty() && type.size == 0) {
      const bool is_untyped_global = object.global != nullptr && type.kind == TypeKind::kVoid;
      candidate.verdict = is_untyped_global ? Verdict::kNoType : Verdict::kNoSize;
      return candidate;
    }
    const bool is_outside = view.offset < 0 || std::cmp_greater_equal(view.offset, type.size);
    if (candidate.paths.empty() && is_outside && !has_member_ && MayBeElement(object)) {
      View element = view;
      element.strides = view.strides.With(static_cast<int64_t>(type.size));
      candidate.paths = PathsIn(element);
    }
    candidate.assumes_array = is_outside && !candidate.paths.empty() &&
                              candidate.path().indexes_root && !object.is_element();
    for (const MemberPath& path : candidate.paths) {
      candidate.fit = std::min(candidate.fit, FitOf(types_, path, access_.operation));
    }
    if (candidate.paths.empty() || !IsPlausible(candidate)) {
      candidate.verdict = Verdict::kOutOfBounds;
    }
    return candidate;
  }

  // Of a class that is only declared, the vtable pointer is the one member that can be told.
  std::span<const MemberPath> PathsIn(const View& view) const {
    const bool is_declared = types_[view.type].kind == TypeKind::kDeclaration;
    if (is_declared && view.offset != 0) return {};
    Probe probe = {view.type, access_.operation.width, view.offset, view.strides, stores_vtable_};
    const std::span<const MemberPath> paths = access_.objects.PathsAt(probe);
    if (paths.empty() || probe.is_vptr ||
        types_[paths.front().leaf().type].kind != TypeKind::kDeclaration) {
      return paths;
    }
    probe.is_vptr = access_.uses.LoadsVtable(access_.index);
    return probe.is_vptr ? access_.objects.PathsAt(probe)
           : is_declared ? std::span<const MemberPath>()
                         : paths;
  }

  // The less that speaks for a view, the better the access has to fit it.
  bool IsPlausible(const Candidate& candidate) const {
    const Operation& operation = access_.operation;
    const View& view = candidate.object.view;
    const Type& type = types_[view.type];
    const MemberPath& path = candidate.path();
    const bool is_stated = candidate.dominance() <= Dominance::kDominates;
    if ((path.indexes_root && view.is_single) ||
        (path.has_partial_stride && candidate.object.element > 0)) {
      return false;
    }
    if (IsAnotherBranchsCast(candidate.object)) return false;
    if (type.is_scalar()) {
      const bool is_bulk = operation.width > 8 || operation.data >= DataClass::kVector;
      return candidate.fit == Fit::kExact || (is_stated && !candidate.assumes_array) ||
             (candidate.fit <= Fit::kRaw && is_bulk) ||
             (candidate.fit == Fit::kInexact && operation.width <= type.size);
    }
    // Nothing shows that an addend of unknown size stays within the object, as an index would.
    if (path.has_partial_stride && view.strides.major == 1 && !candidate.object.is_element()) {
      const Member* member = path.steps.size() > 1 ? path.steps[1].member : nullptr;
      const bool is_in_tail =
          member != nullptr && member->offset + types_.SizeOf(member->type) == type.size;
      return candidate.fit == Fit::kExact && is_stated &&
             (path.indexes_root ? path.offset != 0 : is_in_tail);
    }
    if (path.has_partial_stride) {
      // A struct that ends in a flexible array is not kept in arrays itself.
      const bool is_impossible = path.indexes_root && (type.flags & Type::kOpenEnded) != 0;
      return path.leaf().offset == 0 && candidate.fit <= Fit::kInexact && !is_impossible;
    }
    if (candidate.assumes_array) return candidate.fit <= Fit::kInexact;
    return candidate.fit < Fit::kMisfit || (is_stated && view.strides.empty());
  }

  // A pointer that is known here by one type, and on another branch by a second, is being told
  // apart.
  bool IsAnotherBranchsCast(const Object& object) const {
    const Views& views = access_.views;
    const Support& support = object.support;
    if (support.dominance != Dominance::kOtherBranch || support.anchor == kNowhere ||
        object.is_in_frame || views.anchor(support.anchor).source == Anchor::Source::kPrecedent) {
      return false;
    }
    const InstructionIndex instruction = access_.operands.instruction;
    const FunctionInfo& info = access_.context.info;
    const Variable* variable = views.VariableOf(support);
    if (variable != nullptr &&
        info.Covers(info.scopes[variable->scope],
                    access_.context.body.instructions[instruction].address)) {
      return false;
    }
    bool is_known_otherwise = false;
    views.ForEach(access_.operands.address, [&](const View& view) {
      is_known_otherwise |= view.space == Space::kObject && view.type != object.view.type &&
                            view.offset == object.view.offset &&
                            views.SupportAt(view, instruction).dominance <= Dominance::kDominates;
    });
    return is_known_otherwise;
  }

  // Whether an offset outside the object may be that of a neighbour in an array, as in `p[1].x`.
  bool MayBeElement(const Object& object) const {
    if (object.is_element()) return true;
    if (object.view.is_single || object.is_in_frame) return false;
    const Value address = access_.operands.address;
    const View of_node = object.view.ShiftedBack(address.offset);
    const Type& type = types_[of_node.type];
    // A pointer to a scalar member says nothing of the members around it.
    const bool is_interior = of_node.offset != 0 && of_node.strides.empty() &&
                             (type.size != 1 || object.view.offset < 0);
    if (type.is_scalar() && is_interior) return false;
    return FitsAllAccesses(access_, of_node, address.node, /*as_element=*/true) &&
           (type.is_scalar() || IsKeptInArrays(object.view));
  }

  // The other way to explain an offset outside a record is a cast to one that holds it.
  bool IsKeptInArrays(const View& view) const {
    const FunctionContext& context = access_.context;
    const auto explains_it = [&](const Observation& cast) {
      return static_cast<uint64_t>(view.Shifted(cast.offset).offset) < types_[cast.type].size &&
             context.UnitDefines(cast.type) && (cast.unit != UnitId::kNone || cast.offset == 0);
    };
    return !access_.observations.Find(ProvenanceOf(ProvenanceKind::kElement, view.type)).empty() &&
           std::ranges::none_of(
               access_.observations.Find(ProvenanceOf(ProvenanceKind::kCast, view.type)),
               explains_it);
  }

  const Access& access_;
  const TypeGraph& types_;
  const bool stores_vtable_ = access_.uses.StoresVtable(access_.index);
  bool has_member_ = false;  // A candidate inside its bounds has a member that fits.
  CandidateList candidates_;
};

}  // namespace

CandidateList FindCandidates(const Access& access, bool lists_all) {
  return CandidateFinder(access).Find(lists_all);
}

bool FitsAllAccesses(const Access& access, const View& view, NodeId node, bool as_element) {
  const Type& type = access.types[view.type];
  if (type.size == 1) return true;
  const Strides strides =
      as_element ? view.strides.With(static_cast<int64_t>(type.size)) : view.strides;
  int budget = kMaxAccessesFitted;
  bool fits = true;
  access.uses.ForEachAccessThrough(node, [&](OperationIndex index) {
    if (!fits || --budget < 0) return;
    const Operation& other = access.context.body.operations[index];
    const Probe probe = {view.type, other.width,
                         view.Shifted(access.values.operands[index].address.offset).offset,
                         strides};
    const Fit needed = other.width > 8 || type.is_record() ? Fit::kInexact : Fit::kExact;
    fits = std::ranges::any_of(access.objects.PathsAt(probe), [&](const MemberPath& path) {
      return FitOf(access.types, path, other) <= needed;
    });
  });
  return fits;
}

}  // namespace typesight
