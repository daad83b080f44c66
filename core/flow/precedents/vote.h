// A weighted vote among the types that a pointer's provenance was observed to have. A type must fit
// the accesses to stand, and lead clearly to win, since no answer is better than a wrong one.
#pragma once

#include <optional>
#include <span>

#include "core/flow/precedents/provenance.h"

namespace typesight {

// A type that won a vote, and one of the observations behind it.
struct Precedent {
  View view;
  const Observation* observation = nullptr;  // Null only if the quorum accepts a layout.
};

class Vote {
 public:
  Vote(const Choices& choices, std::span<const OperationIndex> accesses)
      : choices_(choices), accesses_(accesses), first_(choices.AccessAt(accesses.front())) {}

  void Consider(const Provenance& provenance);

  // Types for which `is_wanted(path of the first access)` is false no longer count as fitting.
  void Restrict(auto is_wanted) {
    for (Entry& entry : entries_) {
      if (entry.path != nullptr && !is_wanted(*entry.path)) entry.path = nullptr;
    }
  }

  bool AnyFits() const { return std::ranges::any_of(entries_, &Entry::path); }

  // What a winner needs, beyond a clear lead over the other types that fit.
  struct Quorum {
    int observations_in_unit = 0;
    // Of the weight of all types in the same bytes, whether they fit or not. Among many types, the
    // true one may well be one that was never observed.
    int percent = 0;
    // The caller has evidence of its own, and asks only which layout agrees with it.
    bool accepts_layout = false;
  };

  std::optional<Precedent> Decide(Quorum quorum) const;

 private:
  struct Entry {
    View view;
    const MemberPath* path = nullptr;  // Of the first access. Null unless the view fits them all.
    int matches = 0;  // The accesses whose data are known to have the member's type.
    int64_t weight = 0;
    // The weightiest. Null if only the layout suggests the view.
    const Observation* witness = nullptr;
  };

  bool IsOwnView(const View& view) const;
  int64_t WeightOf(const Observation& observation) const;
  Entry Try(const View& view) const;
  bool Agree(const Entry& a, const Entry& b) const;
  int64_t WeightAgainst(const View& view) const;

  const Choices& choices_;
  std::span<const OperationIndex> accesses_;
  const Access first_;
  const TypeGraph& types_ = first_.types;
  absl::InlinedVector<Entry, 4> entries_;
};

}  // namespace typesight
