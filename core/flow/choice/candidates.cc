#include "core/flow/choice/candidates.h"

#include <algorithm>

namespace typesight {
namespace {

// Each access of a value may test all the others, so this keeps the work linear.
constexpr int kMaxAccessesFitted = 64;
// In elements. Code looks a few entries up or down a stack or a table; further is a coincidence.
constexpr int64_t kFarthestNeighbour = 16;
// A record that more than this many others start with is a header, as CPython's PyObject is.
constexpr int kMostCastsOfAnElement = 8;

class CandidateFinder {
 public:
  explicit CandidateFinder(const Access& access) : access_(access), types_(access.types) {}

  CandidateList Find(bool lists_all) && {
    Gather(/*is_outside=*/false);
    has_member_ = std::ranges::any_of(candidates_, [](const Candidate& candidate) {
      return candidate.is_running() && candidate.fit <= Fit::kInexact && candidate.names_member() &&
             candidate.dominance() <= Dominance::kPostDominates && !candidate.is_disputed();
    });
    if (has_member_) AddEnclosingElements();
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
      } else if (same->is_disputed() || same->object.view.needs_precedent ||
                 (object.support < same->object.support && !object.view.is_disputed &&
                  !object.view.needs_precedent)) {
        *same = Examine(object);
      }
    }
  }

  // In `f(&p[-2].name)`, `p` is a variable and the argument a view of one member. That the member
  // lies just where a neighbouring element would have it shows that there is an array.
  void AddEnclosingElements() {
    access_.views.ForEach(access_.operands.address, [&](const View& view) {
      if (!access_.objects.IsOutside(view) || !view.is_of_record(types_) || view.is_single ||
          view.offset != access_.operands.address.offset || !IsNear(view)) {
        return;
      }
      const Support support = access_.views.SupportAt(view, access_.operands.instruction);
      if (support.dominance > Dominance::kDominates) return;
      Candidate outer{.object = {view, support},
                      .paths = PathsInElement(view),
                      .assumes_array = true,
                      .is_corroborated = true};
      const auto holds = [&](const Candidate& inner) {
        return inner.is_running() && inner.names_member() &&
               std::ranges::any_of(outer.paths, [&](const MemberPath& path) {
                 return Contains(path, inner.path());
               });
      };
      outer.fit = BestFit(outer.paths);
      if (std::ranges::any_of(candidates_, holds)) candidates_.push_back(outer);
    });
  }

  bool IsNear(const View& view) const {
    const int64_t reach = kFarthestNeighbour * static_cast<int64_t>(types_[view.type].size);
    return view.offset >= -reach && view.offset <= reach;
  }

  std::span<const MemberPath> PathsInElement(View view) const {
    view.strides = view.strides.With(static_cast<int64_t>(types_[view.type].size));
    return PathsIn(view, /*is_complete=*/true);
  }

  Fit BestFit(std::span<const MemberPath> paths) const {
    Fit best = Fit::kMisfit;
    for (const MemberPath& path : paths)
      best = std::min(best, FitOf(types_, path, access_.operation));
    return best;
  }

  Candidate Examine(const Object& object) const {
    const View& view = object.view;
    const Type& type = types_[view.type];
    Candidate candidate{object, PathsIn(view, view.is_single || object.is_element())};
    if (candidate.paths.empty() && type.size == 0) {
      const bool is_untyped_global = object.global != nullptr && type.kind == TypeKind::kVoid;
      candidate.verdict = is_untyped_global ? Verdict::kNoType : Verdict::kNoSize;
      return candidate;
    }
    const bool is_outside = view.offset < 0 || std::cmp_greater_equal(view.offset, type.size);
    if (candidate.paths.empty() && is_outside && !has_member_ && MayBeElement(object)) {
      candidate.paths = PathsInElement(view);
    }
    candidate.assumes_array = is_outside && !candidate.paths.empty() &&
                              candidate.path().indexes_root && !object.is_element();
    candidate.fit = BestFit(candidate.paths);
    if (candidate.paths.empty() || !IsPlausible(candidate)) {
      candidate.verdict = Verdict::kOutOfBounds;
    }
    return candidate;
  }

  // Of a class that is only declared, the vtable pointer is the one member that can be told.
  std::span<const MemberPath> PathsIn(const View& view, bool is_complete) const {
    const bool is_declared = types_[view.type].kind == TypeKind::kDeclaration;
    if (is_declared && view.offset != 0) return {};
    Probe probe = {view.type,    access_.operation.width, view.offset,
                   view.strides, stores_vtable_,          is_complete};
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
    if (IsAnotherBranchsCast(candidate.object) || StretchesBytes(candidate) ||
        PrecedesAllocation(candidate))
      return false;
    if (candidate.fit == Fit::kInexact && type.is_record() && !MayFitLoosely(candidate))
      return false;
    if (!is_stated && type.is_record() && ExtendsAnother(candidate, /*must_be_sibling=*/true))
      return false;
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
      return candidate.fit == Fit::kExact && is_stated && !candidate.assumes_array &&
             (path.indexes_root ? path.offset != 0 : is_in_tail);
    }
    if (path.has_partial_stride) {
      // A struct that ends in a flexible array is not kept in arrays itself.
      const bool is_impossible = path.indexes_root && (type.flags & Type::kOpenEnded) != 0;
      return path.leaf().offset == 0 && candidate.fit <= Fit::kInexact && !is_impossible &&
             !candidate.assumes_array &&
             (!path.indexes_root || candidate.object.is_element() || IsLikelyElement(view));
    }
    if (candidate.assumes_array)
      return candidate.fit <= (MayFitInexactly(access_) ? Fit::kInexact : Fit::kExact);
    return candidate.fit < Fit::kMisfit || (is_stated && view.strides.empty());
  }

  // Whether a 64-bit word is taken for a trailing array of bytes. That is the usual place for data
  // of other types, which the access is likelier to be of, unless it walks the array from its start
  // or stores constants. Narrower accesses are mostly neighbouring bytes that the compiler joined.
  bool StretchesBytes(const Candidate& candidate) const {
    const MemberPath& path = candidate.path();
    const Operation& operation = access_.operation;
    if (candidate.fit != Fit::kRaw || path.steps.size() < 3 || operation.width != 8 ||
        operation.stores_constant || operation.data >= DataClass::kVector)
      return false;
    const PathStep& array = path.steps[path.steps.size() - 2];
    const bool walks_it =
        array.offset == 0 && candidate.object.view.strides == Strides::Of(operation.width);
    return (types_[array.type].flags & Type::kOpenEnded) != 0 &&
           types_[array.type].kind == TypeKind::kArray && !walks_it;
  }

  // An access that takes a part of a member, or several, is also what a cast to another struct
  // looks like. So the view has to be well attested, and nothing may speak for such a cast.
  bool MayFitLoosely(const Candidate& candidate) const {
    const PathStep& leaf = candidate.path().leaf();
    const bool makes_pointer = access_.operation.width == 8 && leaf.member != nullptr &&
                               access_.operation.code == Opcode::kLoad &&
                               types_[leaf.type].size < 8 &&
                               access_.uses.IsDereferenced(access_.operands.data.node);
    if (makes_pointer) return false;
    if (candidate.object.support.rule == Rule::kOtherBranch && !MayFitInexactly(access_))
      return false;
    if (candidate.dominance() == Dominance::kLive || candidate.object.is_in_frame) return true;
    if (candidate.dominance() >= Dominance::kOnSomePaths && leaf.offset != 0 &&
        !MayFitInexactly(access_)) {
      return false;
    }
    return !ExtendsAnother(candidate, /*must_be_sibling=*/false);
  }

  // Whether a live variable says that another record starts here, which the candidate does not
  // hold, and the access lies beyond that. Siblings start with the same struct, as two kinds of
  // socket do.
  bool ExtendsAnother(const Candidate& candidate, bool must_be_sibling) const {
    const View& view = candidate.object.view;
    const auto header_of = [&](const View& some) {
      const std::span<const Member> members = types_.MembersOf(types_[some.type]);
      const TypeId first = members.empty() ? TypeId::kVoid : types_.Canonical(members.front().type);
      return types_[first].is_record() ? first : some.type;
    };
    bool extends = false;
    access_.views.ForEach(access_.operands.address, [&](const View& other) {
      extends |= other.is_of_record(types_) && other.offset == view.offset && other.offset > 0 &&
                 access_.objects.IsOutside(other) &&
                 (!must_be_sibling || header_of(other) == header_of(view)) &&
                 access_.views.SupportAt(other, access_.operands.instruction).dominance ==
                     Dominance::kLive &&
                 !access_.objects.IsPartOf(other, view);
    });
    return extends;
  }

  // An allocator keeps its links in the free blocks. What a block is used as later says nothing of
  // the load that takes it off the list.
  bool PrecedesAllocation(const Candidate& candidate) const {
    const Type& leaf = types_[candidate.path().leaf().type];
    const bool is_own_link = leaf.is_pointer() && types_.Canonical(leaf.target) == candidate.type();
    return candidate.dominance() >= Dominance::kPostDominates && !is_own_link &&
           candidate.object.view.offset == 0 && access_.operation.code == Opcode::kLoad &&
           access_.uses.IsNewHead(access_.operands.data.node);
  }

  // A pointer that is known here by one type, and on another branch by a second, is being told
  // apart.
  bool IsAnotherBranchsCast(const Object& object) const {
    const Views& views = access_.views;
    const Support& support = object.support;
    if (support.rule != Rule::kOtherBranch || object.is_in_frame) return false;
    const InstructionIndex instruction = access_.operands.instruction;
    const FunctionInfo& info = access_.context.info;
    const Variable* variable = views.VariableOf(support);
    if (variable != nullptr &&
        info.Covers(info.scopes[variable->scope],
                    access_.context.body.instructions[instruction].address)) {
      return false;
    }
    // The first member of nearly any struct fits, so that is no sign that it is the same one.
    if (object.view.offset == 0 && types_[object.view.type].is_record()) return true;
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
    // A wrapper around one number fits any offset.
    if (type.is_record() && type.member_count == 1 && !IsNear(object.view)) return false;
    // A pointer to a member says nothing of the members around it.
    const bool is_interior = of_node.offset != 0 && of_node.strides.empty() &&
                             (type.size != 1 || object.view.offset < 0);
    if (is_interior && (type.is_scalar() || type.size == 0 ||
                        of_node.offset % static_cast<int64_t>(type.size) != 0))
      return false;
    return FitsAllAccesses(access_, of_node, address.node, /*as_element=*/true) &&
           (type.is_scalar() || IsLikelyElement(object.view));
  }

  // The other way to explain an offset outside a record is a cast to one that holds it.
  bool IsLikelyElement(const View& view) const {
    const auto explains_it = [&](const Observation& cast) {
      const bool has_the_offset =
          static_cast<uint64_t>(view.Shifted(cast.offset).offset) < types_[cast.type].size;
      return access_.context.UnitDefines(cast.type) && has_the_offset &&
             (cast.is_real() || cast.offset == 0);
    };
    return IsKeptInArrays(access_.observations, view.type) &&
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

bool IsKeptInArrays(ObservationLookup& observations, TypeId record) {
  const auto find = [&](ProvenanceKind kind) {
    return observations.Find(ProvenanceOf(kind, record));
  };
  const std::span<const Observation> casts = find(ProvenanceKind::kCast);
  const bool is_header =
      std::ranges::count(casts, 0, &Observation::offset) > kMostCastsOfAnElement ||
      std::ranges::count(casts, TypeId::kVoid, &Observation::type) != 0;
  return !find(ProvenanceKind::kElement).empty() && find(ProvenanceKind::kEmbedded).empty() &&
         !is_header;
}

bool MayFitInexactly(const Access& access) {
  const Operation& operation = access.operation;
  return operation.width > 8 || operation.width == 0 || operation.stores_constant ||
         operation.data >= DataClass::kVector || access.uses.BitsOf(access.index) != 0;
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
