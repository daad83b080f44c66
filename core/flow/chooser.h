// Decides which of an address's views an access means.
#pragma once

#include <span>

#include "core/flow/fit.h"
#include "core/flow/objects.h"
#include "core/flow/uses.h"

namespace typesight {

enum class Verdict : uint8_t {
  kChosen,
  kInside,   // It is a part of another candidate.
  kStorage,  // It only has raw bytes there, and another candidate lies in them.
  kOutranked,
  kRival,  // Nothing decides between it and another.
  kNotPointer,
  kNoType,
  kNoSize,
  kOutOfBounds,
};

struct Candidate {
  Object object;
  std::span<const MemberPath> paths;  // One for each arm of a union.
  Fit fit = Fit::kMisfit;
  Verdict verdict = Verdict::kOutranked;
  bool is_beyond = false;  // It takes the object for one element of an array.
  int penalty = 0;
};

using CandidateList = absl::InlinedVector<Candidate, 4>;
using TypeList = absl::InlinedVector<TypeId, 4>;

struct Choice {
  Outcome outcome = Outcome::kNoVariable;
  MemoryKind kind = MemoryKind::kNone;
  Support support;
  StringId variable = StringId::kEmpty;
  const MemberPath* path = nullptr;
  const MemberPath* arms = nullptr;
  bool has_arms = false;
  bool is_placed = false;   // It depends on the objects in the frame.
  bool is_indexed = false;  // The address steps through an array of the type.
  bool is_beyond = false;
  uint64_t open_arms = 0;  // Bit n is set if arms[n] is as likely as `path`.
  TypeList pointees;       // What the accessed word may point to.
  TypeList rivals;         // If ambiguous.
  View vtable;             // The slot that is read, if the kind is kVtable.
};

class Chooser {
 public:
  Chooser(const Subject& subject, const Values& values, const Uses& uses, const Views& views,
          Objects& objects)
      : subject_(subject),
        types_(subject.types()),
        values_(values),
        uses_(uses),
        views_(views),
        objects_(objects) {}

  // With `lists_all`, the candidates include those that there was no need to look at.
  Choice Choose(OperationIndex access, bool lists_all = false);

  // Those of the last choice, each with its verdict.
  const CandidateList& candidates() const { return candidates_; }

 private:
  void Gather(bool is_outside);
  void Examine(Candidate& candidate);
  bool IsPlausible(const Candidate& candidate) const;
  bool MayBeElement(const Candidate& candidate);
  bool IsKeptInArrays(const View& view) const;
  bool FitsAllAccesses(const View& view, NodeId node, bool as_element);
  void Absorb();
  void SetAsideStorage();
  void EnterStorage(Candidate& winner);
  int64_t Recency(const Candidate& candidate) const;
  Candidate* Rank();
  void ChooseArm(const Candidate& winner, Choice& choice);
  int ScoreByViews(const MemberPath& path, const Candidate& winner) const;
  int ScoreByUse(const MemberPath& path);
  void AddPointees(const MemberPath& path, TypeList& pointees) const;
  MemoryKind Classify(Choice& choice) const;
  Outcome ReasonForNone() const;

  const Subject& subject_;
  const TypeGraph& types_;
  const Values& values_;
  const Uses& uses_;
  const Views& views_;
  Objects& objects_;

  OperationIndex access_ = 0;
  const Operation* operation_ = nullptr;
  const Operands* operands_ = nullptr;
  CandidateList candidates_;
  bool is_placed_ = false;
  bool has_member_ = false;  // A candidate inside its bounds has a member that fits.
};

}  // namespace typesight
