#include "core/flow/chooser.h"

#include <algorithm>
#include <bit>

#include "core/flow/origins.h"

namespace typesight {
namespace {

// A candidate's penalties add up, and the lowest sum wins.
constexpr int kPenaltyPerStanding = 4;
constexpr std::array kPenaltyByFit = {0, 2, 10, 14};
constexpr int kPenaltyOfLooseStride = 4;
constexpr int kPenaltyOfNamingNoMember = 10;
constexpr int kPenaltyOfLyingBeyond = 10;
constexpr int kPenaltyOfDispute = 100;

bool Contains(const Candidate& outer, const Candidate& inner) {
  // What lies in a class that is only declared is not known, but it does have bases and members.
  if (outer.paths.front().ends_in_vptr && outer.paths.front().steps.size() > 1)
    return inner.paths.front().steps.size() == 1;
  return std::ranges::any_of(
      outer.paths, [&](const MemberPath& path) { return Contains(path, inner.paths.front()); });
}

// C gives related structs the same first members, so two types may name one member alike.
bool NameTheSameMember(const Candidate& a, const Candidate& b) {
  const MemberPath& left = a.paths.front();
  const MemberPath& right = b.paths.front();
  if (left.steps.size() == 1 || right.steps.size() == 1)
    return left.steps.size() == right.steps.size();
  if (a.object.view.type == b.object.view.type) return left.offset == right.offset;
  return left.leaf().member != nullptr && right.leaf().member != nullptr &&
         left.leaf().member->name == right.leaf().member->name;
}

bool IsViable(const Candidate& candidate) { return candidate.verdict == Verdict::kOutranked; }

void AddOnce(TypeId type, TypeList& list) {
  if (std::ranges::find(list, type) == list.end()) list.push_back(type);
}

}  // namespace

Choice Chooser::Choose(OperationIndex access, bool lists_all) {
  access_ = access;
  operation_ = &subject_.body.operations[access];
  operands_ = &values_.operands[access];
  candidates_.clear();
  Choice choice;
  is_placed_ = false;
  has_member_ = false;
  if (!uses_.IsCanary(operands_->address)) {
    Gather(/*is_outside=*/false);
    has_member_ = std::ranges::any_of(candidates_, [](const Candidate& candidate) {
      return IsViable(candidate) && candidate.fit <= Fit::kInexact &&
             candidate.paths.front().steps.size() > 1 &&
             candidate.object.support.standing <= Standing::kAfter &&
             !candidate.object.view.is_disputed;
    });
    if (!has_member_ || lists_all) Gather(/*is_outside=*/true);
  }
  choice.is_placed = is_placed_;
  if (candidates_.size() > 1) {
    Absorb();
    SetAsideStorage();
  }

  Candidate* winner = Rank();
  if (winner == nullptr) {
    for (const Candidate& candidate : candidates_) {
      if (candidate.verdict == Verdict::kRival) AddOnce(candidate.object.view.type, choice.rivals);
    }
    choice.kind = choice.rivals.empty() ? Classify(choice) : MemoryKind::kNone;
    choice.outcome = choice.kind != MemoryKind::kNone ? Outcome::kOk : ReasonForNone();
    return choice;
  }

  choice.outcome = Outcome::kOk;
  choice.kind = MemoryKind::kData;
  choice.support = winner->object.support;
  if (winner->object.global != nullptr) {
    choice.variable = winner->object.global->name;
  } else if (choice.support.anchor != kNowhere &&
             views_.anchor(choice.support.anchor).variable != kNowhere) {
    choice.variable = subject_.info.variables[views_.anchor(choice.support.anchor).variable].name;
  }
  choice.is_beyond = winner->is_beyond;
  choice.is_indexed =
      winner->paths.front().steps_root && !winner->is_beyond && !winner->paths.front().is_loose;
  EnterStorage(*winner);
  ChooseArm(*winner, choice);
  // A `T **` into the object knows more than a `void *` member does.
  for (const Candidate& candidate : candidates_) {
    if (candidate.verdict <= Verdict::kOutranked && &candidate != winner &&
        candidate.paths.size() == 1 && candidate.object.support.standing <= Standing::kBefore &&
        !candidate.is_beyond &&
        (choice.pointees.empty() || choice.pointees.front() == TypeId::kVoid)) {
      AddPointees(candidate.paths.front(), choice.pointees);
    }
  }
  return choice;
}

// Most views of a value are of members elsewhere in its object, and seldom matter.
void Chooser::Gather(bool is_outside) {
  ObjectList objects;
  views_.ForEach(operands_->address, [&](const View& view) {
    if (objects_.IsOutside(view) != is_outside) return;
    if (view.space == Space::kNumber) {
      candidates_.push_back(
          {.object = {view, views_.SupportAt(view, operands_->instruction)},
           .verdict = view.type == TypeId::kVoid ? Verdict::kNoType : Verdict::kNotPointer});
    }
    is_placed_ |= view.space == Space::kFrame;
    objects_.Find(view, operands_->instruction, objects);
  });
  for (const Object& object : objects) {
    const auto same = std::ranges::find_if(candidates_, [&](const Candidate& other) {
      return other.object.view.SameObject(object.view);
    });
    if (same == candidates_.end()) {
      Examine(candidates_.emplace_back(Candidate{object}));
    } else if (same->object.view.is_disputed ||
               (object.support < same->object.support && !object.view.is_disputed)) {
      Examine(*same = Candidate{object});
    }
  }
}

void Chooser::Examine(Candidate& candidate) {
  const View& view = candidate.object.view;
  const Type& type = types_[view.type];
  const bool is_sizeless_record = type.is_record() && type.size == 0 && type.member_count > 0;
  Probe probe = {view.type, operation_->width, view.offset, view.strides,
                 uses_.StoresVtable(access_)};
  const bool is_declared_vptr = type.kind == TypeKind::kDeclaration && view.offset == 0 &&
                                (probe.is_vptr || uses_.LoadsVtable(access_));
  probe.is_vptr |= is_declared_vptr;
  if (type.size == 0 && !is_sizeless_record && !is_declared_vptr) {
    candidate.verdict = candidate.object.global != nullptr && type.kind == TypeKind::kVoid
                            ? Verdict::kNoType
                            : Verdict::kNoSize;
    return;
  }
  candidate.paths = objects_.PathsAt(probe);
  if (!candidate.paths.empty() &&
      types_[candidate.paths.front().leaf().type].kind == TypeKind::kDeclaration &&
      uses_.LoadsVtable(access_)) {
    probe.is_vptr = true;
    candidate.paths = objects_.PathsAt(probe);
  }
  const bool is_outside = view.offset < 0 || std::cmp_greater_equal(view.offset, type.size);
  if (candidate.paths.empty() && is_outside && !has_member_ && MayBeElement(candidate)) {
    probe.strides = probe.strides.With(static_cast<int64_t>(type.size));
    candidate.paths = objects_.PathsAt(probe);
  }
  candidate.is_beyond = is_outside && !candidate.paths.empty() &&
                        candidate.paths.front().steps_root && !candidate.object.is_element;
  for (const MemberPath& path : candidate.paths)
    candidate.fit = std::min(candidate.fit, FitOf(types_, path, *operation_));

  if (candidate.paths.empty() || !IsPlausible(candidate)) candidate.verdict = Verdict::kOutOfBounds;
}

// The less that speaks for a view, the better the access has to fit it.
bool Chooser::IsPlausible(const Candidate& candidate) const {
  const View& view = candidate.object.view;
  const MemberPath& path = candidate.paths.front();
  const bool is_stated = candidate.object.support.standing <= Standing::kBefore;
  if (path.steps_root && view.is_single) return false;
  if (types_[view.type].is_scalar()) {
    const bool is_bulk = operation_->width > 8 || operation_->data >= DataClass::kVector;
    return candidate.fit == Fit::kExact || (is_stated && !candidate.is_beyond) ||
           (candidate.fit <= Fit::kRaw && is_bulk) ||
           (candidate.fit == Fit::kInexact && operation_->width <= types_[view.type].size);
  }
  // Nothing shows that an addend of unknown size stays within the object, as an index would.
  if (path.is_loose && view.strides == Strides::Of(1) && !candidate.object.is_element) {
    const Member* member = path.steps.size() > 1 ? path.steps[1].member : nullptr;
    const bool is_in_tail =
        member != nullptr && member->offset + types_.SizeOf(member->type) == types_[view.type].size;
    return candidate.fit == Fit::kExact && is_stated &&
           (path.steps_root ? path.offset != 0 : is_in_tail);
  }
  if (candidate.is_beyond) return candidate.fit <= Fit::kInexact;
  return candidate.fit < Fit::kMisfit || (is_stated && view.strides.empty());
}

// Whether an offset outside the object may be that of a neighbour in an array, as in `p[1].x`.
bool Chooser::MayBeElement(const Candidate& candidate) {
  const View& view = candidate.object.view;
  if (candidate.object.is_element) return true;
  if (view.is_single || candidate.object.is_in_frame) return false;
  const View of_node = view.Shifted(-static_cast<uint64_t>(operands_->address.offset));
  const Type& type = types_[view.type];
  if (type.is_scalar())
    return (of_node.offset == 0 || (type.size == 1 && view.offset > 0) || !view.strides.empty()) &&
           FitsAllAccesses(of_node, operands_->address.node, true);
  return FitsAllAccesses(of_node, operands_->address.node, true) && IsKeptInArrays(view);
}

// The other way to explain an offset outside a record is a cast to one that holds it.
bool Chooser::IsKeptInArrays(const View& view) const {
  const std::span<const Sighting> arrays =
      subject_.Recall(OriginOf(OriginKind::kElement, view.type));
  const auto explains_it = [&](const Sighting& cast) {
    return static_cast<uint64_t>(view.Shifted(cast.offset).offset) < types_[cast.type].size &&
           subject_.UnitDefines(cast.type) && (cast.unit != UnitId::kNone || cast.offset == 0);
  };
  return !arrays.empty() &&
         std::ranges::none_of(subject_.Recall(OriginOf(OriginKind::kCast, view.type)), explains_it);
}

// Whether every access through `node` falls squarely on a member, if `view` is true of the node.
bool Chooser::FitsAllAccesses(const View& view, NodeId node, bool as_element) {
  const Type& type = types_[view.type];
  if (type.size == 1) return true;
  const Strides strides =
      as_element ? view.strides.With(static_cast<int64_t>(type.size)) : view.strides;
  int budget = 64;
  bool fits = true;
  uses_.ForEachAccessThrough(node, [&](OperationIndex index) {
    if (!fits || --budget < 0) return;
    const Operation& access = subject_.body.operations[index];
    const Probe probe = {view.type, access.width,
                         view.Shifted(values_.operands[index].address.offset).offset, strides};
    const Fit needed = access.width > 8 || type.is_record() ? Fit::kInexact : Fit::kExact;
    fits = std::ranges::any_of(objects_.PathsAt(probe), [&](const MemberPath& path) {
      return FitOf(types_, path, access) <= needed;
    });
  });
  return fits;
}

// The outermost object wins, whichever scope named it, and takes over the support of what it holds.
void Chooser::Absorb() {
  for (Candidate& outer : candidates_) {
    if (outer.verdict > Verdict::kOutranked || outer.object.view.is_disputed) continue;
    const Support own = outer.object.support;
    for (Candidate& inner : candidates_) {
      if (inner.verdict > Verdict::kOutranked || &inner == &outer || !Contains(outer, inner))
        continue;
      const bool is_proven =
          own.standing <= Standing::kAfter || own.standing <= inner.object.support.standing ||
          (outer.object.is_in_frame && own.anchor != kNowhere) ||
          (inner.paths.front().steps.size() == 1 && own.standing == Standing::kPerhaps);
      if (!is_proven ||
          (outer.is_beyond && !inner.is_beyond && types_[inner.object.view.type].is_record() &&
           own.standing > Standing::kBefore))
        continue;
      inner.verdict = Verdict::kInside;
      if (types_[inner.object.view.type].is_record() && !inner.object.view.is_disputed) {
        outer.penalty = std::min(
            outer.penalty,
            kPenaltyPerStanding * (Raw(inner.object.support.standing) - Raw(own.standing)) +
                (inner.object.support.standing < own.standing));
      }
    }
  }
}

void Chooser::SetAsideStorage() {
  for (Candidate& outer : candidates_) {
    const auto is_payload = [&](const Candidate& inner) {
      const bool outdoes =
          outer.fit > Fit::kInexact || inner.object.support.standing <= Standing::kPerhaps;
      return IsViable(inner) && outdoes && !inner.object.view.is_disputed && !inner.is_beyond &&
             inner.fit <= Fit::kInexact &&
             IsPayloadOf(types_, inner.paths.front(), outer.paths.front());
    };
    if (IsViable(outer) && outer.paths.size() == 1 && std::ranges::any_of(candidates_, is_payload))
      outer.verdict = Verdict::kStorage;
  }
}

// The path to a payload starts at the object that has the storage.
void Chooser::EnterStorage(Candidate& winner) {
  for (const Candidate& outer : candidates_) {
    if (outer.verdict == Verdict::kStorage && outer.object.support.standing <= Standing::kAfter &&
        !outer.object.view.is_disputed &&
        IsPayloadOf(types_, winner.paths.front(), outer.paths.front())) {
      winner.paths = objects_.PathsInto(outer.paths.front(), winner.paths);
      return;
    }
  }
}

// Of variables that share a place, the one declared last or deepest is in use: it is the downcast,
// or the one whose scope has taken over a stack slot.
int64_t Chooser::Recency(const Candidate& candidate) const {
  const uint32_t anchor = candidate.object.support.anchor;
  if (anchor == kNowhere || views_.anchor(anchor).variable == kNowhere) return -1;
  const uint32_t variable = views_.anchor(anchor).variable;
  return int64_t{subject_.info.variables[variable].scope} << 32 |
         (candidate.object.is_in_frame ? 0 : variable);
}

// Returns the winner, if there is one.
Candidate* Chooser::Rank() {
  Candidate* best = nullptr;
  const auto order = [&](const Candidate& candidate) {
    const Support& support = candidate.object.support;
    return std::tuple(candidate.penalty, support.evidence,
                      candidate.object.is_in_frame ? support.distance : 0,
                      candidate.object.is_in_frame ? -Recency(candidate) : 0);
  };
  for (Candidate& candidate : candidates_) {
    if (!IsViable(candidate)) continue;
    const bool names_member =
        candidate.paths.front().steps.size() > 1 || candidate.paths.front().ends_in_vptr;
    candidate.penalty += kPenaltyPerStanding * Raw(candidate.object.support.standing) +
                         kPenaltyByFit[Raw(candidate.fit)] +
                         (names_member ? 0 : kPenaltyOfNamingNoMember) +
                         (candidate.is_beyond ? kPenaltyOfLyingBeyond : 0) +
                         (candidate.paths.front().is_loose ? kPenaltyOfLooseStride : 0) +
                         (candidate.object.view.is_disputed ? kPenaltyOfDispute : 0);
    if (best == nullptr || order(candidate) < order(*best)) best = &candidate;
  }
  if (best == nullptr) return nullptr;

  bool is_ambiguous = best->object.view.is_disputed;
  for (Candidate& other : candidates_) {
    if (!IsViable(other) || &other == best ||
        (order(other) != order(*best) && !best->object.view.is_disputed))
      continue;
    if (best->object.view.is_disputed || !NameTheSameMember(*best, other)) {
      other.verdict = Verdict::kRival;
      is_ambiguous = true;
    } else if (std::pair(Recency(other), types_[other.object.view.type].size) >
               std::pair(Recency(*best), types_[best->object.view.type].size)) {
      best = &other;
    }
  }
  best->verdict = is_ambiguous ? Verdict::kRival : Verdict::kChosen;
  return is_ambiguous ? nullptr : best;
}

void Chooser::ChooseArm(const Candidate& winner, Choice& choice) {
  choice.arms = winner.paths.data();
  choice.has_arms = winner.paths.size() > 1;
  choice.open_arms = 1;
  choice.path = choice.arms;
  if (!choice.has_arms) return AddPointees(*choice.path, choice.pointees);

  absl::InlinedVector<std::pair<int, int>, 8> scores;
  std::pair best(INT_MIN, 0);
  for (const MemberPath& path : winner.paths)
    best = std::max(best, scores.emplace_back(ScoreByViews(path, winner), ScoreByUse(path)));
  choice.open_arms = 0;
  for (size_t arm = 0; arm < scores.size(); ++arm) {
    if (scores[arm] == best) choice.open_arms |= uint64_t{1} << arm;
    // One load may serve branches that each mean another arm, so its use rules out no pointee.
    if (scores[arm].first == best.first) AddPointees(winner.paths[arm], choice.pointees);
  }
  choice.path = &winner.paths[std::countr_zero(choice.open_arms)];
}

int Chooser::ScoreByViews(const MemberPath& path, const Candidate& winner) const {
  int score = -64 * Raw(FitOf(types_, path, *operation_));
  for (const Candidate& inner : candidates_) {
    if (inner.verdict <= Verdict::kOutranked && &inner != &winner &&
        types_[inner.object.view.type].is_record() &&
        inner.object.support.standing <= Standing::kPerhaps &&
        Contains(path, inner.paths.front())) {
      score = std::max(score, 5 - Raw(inner.object.support.standing) -
                                  64 * Raw(FitOf(types_, path, *operation_)));
    }
  }
  return score;
}

int Chooser::ScoreByUse(const MemberPath& path) {
  if (const uint64_t field = path.BitMask()) {
    const uint64_t word =
        operation_->width >= 8 ? ~uint64_t{0} : (uint64_t{1} << 8 * operation_->width) - 1;
    const uint64_t bits = uses_.BitsOf(access_) & word;
    const uint64_t fewer = std::popcount(bits) * 2 > std::popcount(word) ? ~bits & word : bits;
    if (bits == 0) return (field & word) == word ? 1 : -1;
    return field == bits || field == (~bits & word) ? 3 : (field & fewer) != 0 ? 2 : -2;
  }

  const Type& leaf = types_[path.leaf().type];
  const Value data = operands_->data;
  if (operation_->width != 8 || data.node == NodeId::kStale) return 0;
  bool is_pointer = uses_.IsDereferenced(data.node) && data.node != NodeId::kZero;
  const TypeId pointee =
      leaf.is_pointer() ? views_.Complete(types_.Canonical(leaf.target)) : TypeId::kVoid;
  int match = 0;
  views_.ForEach(data, [&](const View& view) {
    if (view.space == Space::kNumber ||
        (view.anchor == kNowhere && values_[data.node].operation == access_))
      return;
    is_pointer = true;
    if (leaf.is_pointer() && view.space == Space::kObject && view.offset == 0 &&
        view.type == pointee) {
      match =
          std::max(match, (pointee == TypeId::kVoid ? 2 : 4) *
                              (6 - Raw(views_.SupportAt(view, operands_->instruction).standing)));
    }
  });
  if (match == 0 && types_[pointee].size != 0 && operation_->code == Opcode::kLoad &&
      uses_.IsDereferenced(data.node)) {
    match = FitsAllAccesses({.type = pointee}, data.node, types_[pointee].is_scalar()) ? 2 : -1;
  }
  return match + (is_pointer && leaf.is_pointer() ? 8 : 0);
}

void Chooser::AddPointees(const MemberPath& path, TypeList& pointees) const {
  const Type& leaf = types_[path.leaf().type];
  if (leaf.is_pointer() && path.leaf().offset == 0 && operation_->width == 8) {
    AddOnce(views_.Complete(types_.Canonical(leaf.target)), pointees);
  }
}

// The kind of memory that no source type describes, where that is proven.
MemoryKind Chooser::Classify(Choice& choice) const {
  const Value address = operands_->address;
  if (uses_.IsCanary(address)) return MemoryKind::kCanary;
  if (address.node == NodeId::kFrame) {
    const bool is_spill =
        !subject_.info.scopes.empty() &&
        uses_.IsSpillSlot({address.offset, address.Plus(operation_->width).offset});
    return is_spill ? MemoryKind::kSpill : MemoryKind::kNone;
  }
  MemoryKind kind = MemoryKind::kNone;
  views_.ForEach(address, [&](const View& view) {
    if (view.is_disputed) return;
    if (view.space == Space::kVtable) {
      choice.vtable = view;
      kind = MemoryKind::kVtable;
    }
    const Section* section =
        view.space == Space::kImage ? subject_.image().SectionAt(view.offset) : nullptr;
    if (section == nullptr || kind != MemoryKind::kNone) return;
    const Symbol* symbol = subject_.image().SymbolAt(view.offset);
    const std::string_view name = symbol != nullptr ? subject_.image().names[symbol->name] : "";
    if (section->kind == SectionKind::kGot) {
      kind = MemoryKind::kGot;
    } else if (name.starts_with("_ZTV") || name.starts_with("_ZTT") || name.starts_with("_ZTC")) {
      kind = MemoryKind::kVtable;
    } else if (section->kind == SectionKind::kReadOnly && !subject_.info.scopes.empty() &&
               (symbol == nullptr || symbol->size == 0 || name.starts_with("CSWTCH.") ||
                name.starts_with('.'))) {
      kind = MemoryKind::kLiteral;
    }
  });
  return kind;
}

Outcome Chooser::ReasonForNone() const {
  static constexpr std::array<std::pair<Verdict, Outcome>, 5> kReasons = {{
      {Verdict::kRival, Outcome::kAmbiguous},
      {Verdict::kOutOfBounds, Outcome::kBadOffset},
      {Verdict::kNoSize, Outcome::kNoSize},
      {Verdict::kNotPointer, Outcome::kNotPointer},
      {Verdict::kNoType, Outcome::kNoType},
  }};
  for (const auto& [verdict, outcome] : kReasons) {
    if (std::ranges::count(candidates_, verdict, &Candidate::verdict) != 0) return outcome;
  }
  if (!subject_.info.scopes.empty()) return Outcome::kNoVariable;
  return subject_.debug().units.empty() ? Outcome::kNoDebugInfo : Outcome::kNoUnit;
}

}  // namespace typesight
