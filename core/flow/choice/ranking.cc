#include "core/flow/choice/ranking.h"

#include <algorithm>
#include <array>

namespace typesight {
namespace {

// A candidate's penalties add up, and the lowest sum wins. The unit is a quarter of one step of
// Dominance, and each penalty is set by how many such steps should make up for it.
constexpr int kPenaltyPerDominance = 4;
// By Fit. Compilers often merge or narrow accesses, so an inexact fit only breaks a tie. Raw bytes
// and a misfit lose to an exact fit that is two and three steps further away.
constexpr std::array kPenaltyByFit = {0, 2, 10, 14};
// A stride that only divides an element's size is a weaker sign of an array: one step.
constexpr int kPenaltyOfPartialStride = 4;
// A `char *` or a `long *` is often just a way into a struct, so it loses to a member that holds
// on every path from the access, even while it is live.
constexpr int kPenaltyOfNamingNoMember = 10;
// So does a neighbouring element, as in `p[1].x`, to an object that has the offset within it.
constexpr int kPenaltyOfAssumingArray = 10;
// More than all the others together: a type that only some paths have never beats one that all do.
constexpr int kPenaltyOfDispute = 100;
// An object that takes over the dominance of one inside it still loses a tie to an object that has
// that dominance in its own right.
constexpr int kPenaltyOfBorrowedDominance = 1;

int PenaltyOf(const Candidate& candidate) {
  const int distance = std::min(
      kPenaltyPerDominance * Raw(candidate.dominance()),
      kPenaltyPerDominance * Raw(candidate.borrowed_dominance) + kPenaltyOfBorrowedDominance);
  return distance + kPenaltyByFit[Raw(candidate.fit)] +
         (candidate.path().has_partial_stride ? kPenaltyOfPartialStride : 0) +
         (candidate.names_member() ? 0 : kPenaltyOfNamingNoMember) +
         (candidate.assumes_array ? kPenaltyOfAssumingArray : 0) +
         (candidate.is_disputed() ? kPenaltyOfDispute : 0);
}

bool Holds(const TypeGraph& types, const Candidate& outer, const Candidate& inner) {
  // What lies in a class that is only declared is not known, but it does have bases and members.
  if (outer.path().ends_in_vptr && outer.path().steps.size() > 1) {
    return inner.path().steps.size() == 1;
  }
  // Bytes that are read as wider numbers are still the member that has them.
  const bool is_stored_number = !inner.names_member() && outer.fit == Fit::kRaw &&
                                types[inner.type()].kind == TypeKind::kInteger &&
                                outer.path().steps.size() > 2 &&
                                outer.path().leaf().index == PathStep::kAnyIndex;
  return is_stored_number || std::ranges::any_of(outer.paths, [&](const MemberPath& path) {
           return Contains(path, inner.path());
         });
}

// Whether `outer` may take the place of `inner`, which it contains. In
//   if (sk->protocol == TCP) use(((struct tcp_sock *)sk)->window);
// the test reads a `struct sock`: the larger type is known on only some paths from it, and the
// others would not allow it. Without the `if`, it would be known on all of them, and be taken.
bool IsProvenAround(const Candidate& outer, const Candidate& inner) {
  if (outer.assumes_array && !inner.assumes_array && inner.names_member()) {
    return outer.dominance() <= Dominance::kDominates;
  }
  return outer.dominance() <= std::max(Dominance::kPostDominates, inner.dominance()) ||
         outer.object.is_in_frame ||
         (outer.dominance() == Dominance::kOnSomePaths && !inner.names_member());
}

// The outermost object wins, whichever scope named it, and takes over the support of what it holds.
void Absorb(const TypeGraph& types, CandidateList& candidates) {
  for (Candidate& outer : candidates) {
    if (!outer.is_possible() || outer.is_disputed() || outer.object.view.needs_precedent) continue;
    for (Candidate& inner : candidates) {
      if (!inner.is_possible() || &inner == &outer || !Holds(types, outer, inner) ||
          !IsProvenAround(outer, inner)) {
        continue;
      }
      inner.verdict = Verdict::kInside;
      if (inner.names_member() && !inner.is_disputed()) {
        outer.borrowed_dominance = std::min(outer.borrowed_dominance, inner.dominance());
      }
    }
  }
}

// The arm of `outer` whose storage holds `inner`, or null.
const MemberPath* StorageOf(const TypeGraph& types, const Candidate& outer,
                            const Candidate& inner) {
  const auto holds = [&](const MemberPath& path) {
    // A word is storage only where it does not explain the access itself.
    const bool may_be_storage = EndsInWord(types, path)
                                    ? outer.fit != Fit::kExact && inner.fit == Fit::kExact
                                    : outer.paths.size() == 1;
    return may_be_storage && IsPayloadOf(types, inner.path(), path);
  };
  const auto found = std::ranges::find_if(outer.paths, holds);
  return found != outer.paths.end() ? &*found : nullptr;
}

void SetAsideStorage(const TypeGraph& types, CandidateList& candidates) {
  for (Candidate& outer : candidates) {
    const auto is_payload = [&](const Candidate& inner) {
      const bool outdoes =
          outer.fit > Fit::kInexact || inner.dominance() <= Dominance::kOnSomePaths;
      return inner.is_running() && outdoes && !inner.is_disputed() && !inner.assumes_array &&
             inner.fit <= Fit::kInexact && StorageOf(types, outer, inner) != nullptr;
    };
    if (outer.is_running() && std::ranges::any_of(candidates, is_payload)) {
      outer.verdict = Verdict::kStorage;
    }
  }
}

// The path to a payload starts at the object that has the storage. A record that lies further in is
// part of some other payload, whose member is not known, so a path through it would skip a step.
void EnterStorage(const Access& access, const CandidateList& candidates, Candidate& winner) {
  for (const Candidate& outer : candidates) {
    if (outer.verdict != Verdict::kStorage || outer.dominance() > Dominance::kPostDominates ||
        outer.is_disputed()) {
      continue;
    }
    const MemberPath* path = StorageOf(access.types, outer, winner);
    if (path == nullptr) continue;
    const PathStep& storage =
        path->steps[path->steps.size() - (path->leaf().member != nullptr ? 1 : 2)];
    if (storage.offset != winner.path().steps.front().offset) continue;
    winner.paths = access.objects.PathsInto(*path, winner.paths);
    return;
  }
}

// Rivals that all hold one object, which is stated, agree at least on that.
Candidate* SharedByRivals(const TypeGraph& types, CandidateList& candidates) {
  Candidate* shared = nullptr;
  for (Candidate& inner : candidates) {
    const auto lacks_it = [&](const Candidate& other) {
      return other.verdict == Verdict::kRival && !Holds(types, other, inner);
    };
    if (inner.verdict == Verdict::kInside && inner.dominance() <= Dominance::kDominates &&
        !inner.is_disputed() && inner.fit == Fit::kExact &&
        std::ranges::none_of(candidates, lacks_it) &&
        (shared == nullptr || Holds(types, inner, *shared))) {
      shared = &inner;
    }
  }
  return shared;
}

// C gives related structs the same first members, so two types may name one member alike.
bool NameTheSameMember(const Candidate& a, const Candidate& b) {
  const MemberPath& left = a.path();
  const MemberPath& right = b.path();
  if (left.steps.size() == 1 || right.steps.size() == 1) {
    return left.steps.size() == right.steps.size();
  }
  if (a.type() == b.type()) return left.offset == right.offset;
  return left.leaf().member != nullptr && right.leaf().member != nullptr &&
         left.leaf().member->name == right.leaf().member->name;
}

// Of variables that share a place, the one declared last or deepest is in use: it is the downcast,
// or the one whose scope has taken over a stack slot.
int64_t Recency(const Access& access, const Candidate& candidate) {
  const Variable* variable = access.views.VariableOf(candidate.object.support);
  if (variable == nullptr) return -1;
  return int64_t{variable->scope} << 32 |
         (candidate.object.is_in_frame ? 0 : variable - access.context.info.variables.data());
}

}  // namespace

const Candidate* Rank(const Access& access, CandidateList& candidates) {
  if (candidates.size() > 1) {
    Absorb(access.types, candidates);
    SetAsideStorage(access.types, candidates);
  }
  const auto order = [&](const Candidate& candidate) {
    const Object& object = candidate.object;
    return std::tuple(candidate.penalty, object.support.evidence(),
                      object.is_in_frame ? object.support.distance : 0,
                      object.is_in_frame ? -Recency(access, candidate) : 0);
  };
  Candidate* best = nullptr;
  for (Candidate& candidate : candidates) {
    if (!candidate.is_running()) continue;
    candidate.penalty = PenaltyOf(candidate);
    if (best == nullptr || order(candidate) < order(*best)) best = &candidate;
  }
  if (best == nullptr) return nullptr;

  const auto preference = [&](const Candidate& candidate) {
    return std::pair(Recency(access, candidate), access.types[candidate.type()].size);
  };
  bool is_ambiguous =
      best->is_disputed() || (best->object.view.needs_precedent && best->names_member());
  for (Candidate& other : candidates) {
    if (!other.is_running() || &other == best ||
        (order(other) != order(*best) && !best->is_disputed())) {
      continue;
    }
    if (best->is_disputed() || !NameTheSameMember(*best, other)) {
      other.verdict = Verdict::kRival;
      is_ambiguous = true;
    } else if (preference(other) > preference(*best)) {
      best = &other;
    }
  }
  if (is_ambiguous) {
    best->verdict = Verdict::kRival;
    best = SharedByRivals(access.types, candidates);
    if (best == nullptr) return nullptr;
  }
  best->verdict = Verdict::kChosen;
  EnterStorage(access, candidates, *best);
  return best;
}

}  // namespace typesight
