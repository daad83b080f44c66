#include "core/flow/choice/chooser.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/flow/choice/arms.h"
#include "core/flow/choice/memory_kind.h"
#include "core/flow/choice/ranking.h"

namespace typesight {
namespace {

void AddOnce(TypeId type, TypeList& list) {
  if (std::ranges::find(list, type) == list.end()) list.push_back(type);
}

void AddPointee(const Access& access, const MemberPath& path, TypeList& pointees) {
  const Type& leaf = access.types[path.leaf().type];
  if (leaf.is_pointer() && path.leaf().offset == 0 && access.operation.width == 8) {
    AddOnce(access.views.Complete(access.types.Canonical(leaf.target)), pointees);
  }
}

// Whether the path ends in a `void *` or a `char *`, which C casts to anything.
bool CanHoldAnyPointer(const TypeGraph& types, const MemberPath& path) {
  const Type& leaf = types[path.leaf().type];
  const Type& pointee = types.Stripped(leaf.target);
  return leaf.is_pointer() && (pointee.kind == TypeKind::kVoid ||
                               (pointee.kind == TypeKind::kInteger && pointee.size == 1));
}

// The one reason for having no answer is that of the candidate that came closest.
Outcome ReasonForNone(const FunctionContext& context, const CandidateList& candidates) {
  static constexpr std::array<std::pair<Verdict, Outcome>, 5> kReasons = {{
      {Verdict::kRival, Outcome::kAmbiguous},
      {Verdict::kOutOfBounds, Outcome::kBadOffset},
      {Verdict::kNoSize, Outcome::kNoSize},
      {Verdict::kNotPointer, Outcome::kNotPointer},
      {Verdict::kNoType, Outcome::kNoType},
  }};
  for (const auto& [verdict, outcome] : kReasons) {
    if (std::ranges::count(candidates, verdict, &Candidate::verdict) != 0) return outcome;
  }
  if (!context.language->is_modelled) return Outcome::kUnsupportedLanguage;
  if (context.is_described()) return Outcome::kNoVariable;
  return context.debug().units.empty() ? Outcome::kNoDebugInfo : Outcome::kNoUnit;
}

Choice WithoutWinner(const Access& access, const CandidateList& candidates) {
  Choice choice;
  for (const Candidate& candidate : candidates) {
    if (candidate.verdict == Verdict::kRival) AddOnce(candidate.type(), choice.rivals);
  }
  if (choice.rivals.empty()) choice.kind = KindOfUntypedMemory(access);
  choice.outcome =
      choice.kind != MemoryKind::kNone ? Outcome::kOk : ReasonForNone(access.context, candidates);
  return choice;
}

// Only another live variable could rival one whose member fits exactly.
bool MayLackRival(const Access& access, const Candidate* winner) {
  if (winner != nullptr && winner->path().is_capped) return true;
  const bool is_unbeatable = winner != nullptr && winner->dominance() == Dominance::kLive &&
                             winner->fit == Fit::kExact && winner->names_member() &&
                             !winner->assumes_array;
  return access.views.MayHaveLost(access.operands.address.node,
                                  is_unbeatable ? Dominance::kLive : Dominance::kOtherBranch);
}

Choice Capped(const CandidateList& candidates) {
  Choice choice{.outcome = Outcome::kAmbiguous, .is_capped = true};
  for (const Candidate& candidate : candidates) {
    if (candidate.verdict <= Verdict::kRival) AddOnce(candidate.type(), choice.rivals);
  }
  return choice;
}

Choice WithWinner(const Access& access, const Candidate& winner, const CandidateList& candidates) {
  const Object& object = winner.object;
  const Variable* variable = access.views.VariableOf(object.support);
  const Arms arms = ChooseArms(access, winner, candidates);
  Choice choice{.outcome = Outcome::kOk,
                .kind = MemoryKind::kData,
                .support = object.support,
                .variable = object.global != nullptr ? object.global->name
                            : variable != nullptr    ? variable->name
                                                     : StringId::kEmpty,
                .path = &winner.paths[std::countr_zero(arms.likely)],
                .arms = winner.paths,
                .likely_arms = arms.likely,
                .is_in_frame = object.is_in_frame,
                .is_indexed = winner.path().indexes_root && !winner.assumes_array &&
                              !winner.path().has_partial_stride,
                .assumes_array = winner.assumes_array};

  if (winner.assumes_array && access.types[winner.type()].is_record()) {
    choice.support.rule =
        std::max(choice.support.rule, winner.is_corroborated ? Rule::kUse : Rule::kNeighbour);
  }
  // One load may serve branches that each mean another arm, so its use rules out no pointee.
  for (uint64_t left = arms.possible; left != 0; left &= left - 1) {
    const MemberPath& arm = winner.paths[std::countr_zero(left)];
    AddPointee(access, arm, choice.pointees);
    choice.may_be_untyped |= winner.paths.size() > 1 && CanHoldAnyPointer(access.types, arm);
  }
  // A `T **` into the object knows more than a `void *` member does.
  for (const Candidate& other : candidates) {
    const bool is_untyped = choice.pointees.empty() || choice.pointees.front() == TypeId::kVoid;
    if (is_untyped && other.is_possible() && other.paths.size() == 1 &&
        other.dominance() <= Dominance::kDominates && !other.assumes_array) {
      AddPointee(access, other.path(), choice.pointees);
    }
  }
  return choice;
}

}  // namespace

Choice Choose(const Access& access) {
  if (access.uses.IsCanary(access.operands.address)) return {Outcome::kOk, MemoryKind::kCanary};
  if (!access.context.language->is_modelled) return WithoutWinner(access, {});
  CandidateList candidates = FindCandidates(access, /*lists_all=*/false);
  const Candidate* winner = Rank(access, candidates);
  if (MayLackRival(access, winner)) return Capped(candidates);
  return winner != nullptr ? WithWinner(access, *winner, candidates)
                           : WithoutWinner(access, candidates);
}

CandidateList JudgeAllCandidates(const Access& access) {
  if (access.uses.IsCanary(access.operands.address) || !access.context.language->is_modelled)
    return {};
  CandidateList candidates = FindCandidates(access, /*lists_all=*/true);
  Rank(access, candidates);
  std::ranges::stable_sort(candidates, {}, &Candidate::verdict);
  return candidates;
}

}  // namespace typesight
