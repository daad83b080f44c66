#include "core/flow/choice/ranking.h"

#include <algorithm>
#include <array>

namespace typesight {
namespace {

// A candidate's penalties add up, and the lowest sum wins.
constexpr int kPenaltyPerStanding = 4;
constexpr std::array kPenaltyByFit = {0, 2, 10, 14};
constexpr int kPenaltyOfLooseStride = 4;
constexpr int kPenaltyOfNamingNoMember = 10;
constexpr int kPenaltyOfLyingBeyond = 10;
constexpr int kPenaltyOfDispute = 100;

int PenaltyOf(const Candidate& candidate) {
  return kPenaltyPerStanding * Raw(candidate.standing()) + kPenaltyByFit[Raw(candidate.fit)] +
         (candidate.path().is_loose ? kPenaltyOfLooseStride : 0) +
         (candidate.names_member() ? 0 : kPenaltyOfNamingNoMember) +
         (candidate.is_beyond ? kPenaltyOfLyingBeyond : 0) +
         (candidate.is_disputed() ? kPenaltyOfDispute : 0);
}

bool Holds(const Candidate& outer, const Candidate& inner) {
  // What lies in a class that is only declared is not known, but it does have bases and members.
  if (outer.path().ends_in_vptr && outer.path().steps.size() > 1) {
    return inner.path().steps.size() == 1;
  }
  return std::ranges::any_of(outer.paths,
                             [&](const MemberPath& path) { return Contains(path, inner.path()); });
}

// A larger type that only some paths know may be a downcast that the others would not allow.
bool IsProvenAround(const Candidate& outer, const Candidate& inner) {
  if (outer.is_beyond && !inner.is_beyond && inner.names_member()) {
    return outer.standing() <= Standing::kBefore;
  }
  return outer.standing() <= std::max(Standing::kAfter, inner.standing()) ||
         outer.object.is_in_frame ||
         (outer.standing() == Standing::kPerhaps && !inner.names_member());
}

// The outermost object wins, whichever scope named it, and takes over the support of what it holds.
void Absorb(CandidateList& candidates) {
  for (Candidate& outer : candidates) {
    if (!outer.is_possible() || outer.is_disputed()) continue;
    for (Candidate& inner : candidates) {
      if (!inner.is_possible() || &inner == &outer || !Holds(outer, inner) ||
          !IsProvenAround(outer, inner)) {
        continue;
      }
      inner.verdict = Verdict::kInside;
      const int gain = Raw(outer.standing()) - Raw(inner.standing());
      if (gain > 0 && inner.names_member() && !inner.is_disputed()) {
        outer.penalty = std::min(outer.penalty, 1 - kPenaltyPerStanding * gain);
      }
    }
  }
}

void SetAsideStorage(const TypeGraph& types, CandidateList& candidates) {
  for (Candidate& outer : candidates) {
    const auto is_payload = [&](const Candidate& inner) {
      const bool outdoes = outer.fit > Fit::kInexact || inner.standing() <= Standing::kPerhaps;
      return inner.is_running() && outdoes && !inner.is_disputed() && !inner.is_beyond &&
             inner.fit <= Fit::kInexact && IsPayloadOf(types, inner.path(), outer.path());
    };
    if (outer.is_running() && outer.paths.size() == 1 &&
        std::ranges::any_of(candidates, is_payload)) {
      outer.verdict = Verdict::kStorage;
    }
  }
}

// The path to a payload starts at the object that has the storage.
void EnterStorage(const Access& access, const CandidateList& candidates, Candidate& winner) {
  for (const Candidate& outer : candidates) {
    if (outer.verdict == Verdict::kStorage && outer.standing() <= Standing::kAfter &&
        !outer.is_disputed() && IsPayloadOf(access.types, winner.path(), outer.path())) {
      winner.paths = access.objects.PathsInto(outer.path(), winner.paths);
      return;
    }
  }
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
         (candidate.object.is_in_frame ? 0 : variable - access.subject.info.variables.data());
}

}  // namespace

const Candidate* Rank(const Access& access, CandidateList& candidates) {
  if (candidates.size() > 1) {
    Absorb(candidates);
    SetAsideStorage(access.types, candidates);
  }
  const auto order = [&](const Candidate& candidate) {
    const Object& object = candidate.object;
    return std::tuple(candidate.penalty, object.support.evidence,
                      object.is_in_frame ? object.support.distance : 0,
                      object.is_in_frame ? -Recency(access, candidate) : 0);
  };
  Candidate* best = nullptr;
  for (Candidate& candidate : candidates) {
    if (!candidate.is_running()) continue;
    candidate.penalty += PenaltyOf(candidate);
    if (best == nullptr || order(candidate) < order(*best)) best = &candidate;
  }
  if (best == nullptr) return nullptr;

  const auto preference = [&](const Candidate& candidate) {
    return std::pair(Recency(access, candidate), access.types[candidate.type()].size);
  };
  bool is_ambiguous = best->is_disputed();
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
  best->verdict = is_ambiguous ? Verdict::kRival : Verdict::kChosen;
  if (is_ambiguous) return nullptr;
  EnterStorage(access, candidates, *best);
  return best;
}

}  // namespace typesight
