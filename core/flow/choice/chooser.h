// Decides which of an address's views an access means: finds the candidates, ranks them, and picks
// the arm of a union. If none wins, it gives the reason.
#pragma once

#include "core/flow/choice/candidates.h"

namespace typesight {

using TypeList = absl::InlinedVector<TypeId, 4>;

struct Choice {
  Outcome outcome = Outcome::kNoVariable;
  MemoryKind kind = MemoryKind::kNone;
  TypeList rivals;         // If ambiguous.
  bool is_capped = false;  // It is ambiguous because a limit was reached.

  // The rest is for the kind kData.
  Support support;
  StringId variable = StringId::kEmpty;
  const MemberPath* path = nullptr;
  std::span<const MemberPath> arms;
  uint64_t likely_arms = 0;     // Bit n is set if arms[n] is as likely as `path`.
  TypeList pointees;            // What the accessed word may point to.
  bool may_be_untyped = false;  // Another arm has the word as a `void *` or a `char *`.
  bool is_in_frame = false;
  bool is_indexed = false;  // The address steps through an array of the type.
  // The address lies outside the object, and nothing shows an array there.
  bool assumes_array = false;
};

Choice Choose(const Access& access);

// The candidates of that choice with their verdicts, the winner first, and those that it had no
// need to look at.
CandidateList JudgeAllCandidates(const Access& access);

}  // namespace typesight
