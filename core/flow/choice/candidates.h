// The first half of choosing an answer: lists the objects that an access may fall in, and rejects
// those whose layout rules the access out. ranking.h picks among the rest.
#pragma once

#include <span>

#include "core/flow/choice/fit.h"
#include "core/flow/values/uses.h"
#include "core/flow/views/objects.h"

namespace typesight {

// One access, and what is known around it.
struct Access {
  const FunctionContext& context;
  const Values& values;
  const Uses& uses;
  const Views& views;
  Objects& objects;
  ObservationLookup& observations;
  OperationIndex index;

  const TypeGraph& types = context.types();
  const Operation& operation = context.body.operations[index];
  const Operands& operands = values.operands[index];
};

enum class Verdict : uint8_t {
  kChosen,
  kInside,     // It is a part of another candidate.
  kStorage,    // It only has raw bytes there, and another candidate lies in them.
  kOutranked,  // Also while it is still in the running.
  kRival,      // Nothing decides between it and another.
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
  bool assumes_array = false;  // The access lies outside the object, so it takes an array of them.
  bool is_corroborated = false;  // Another view lies exactly on a member of that other element.
  Dominance borrowed_dominance = Dominance::kOtherBranch;  // The best of the candidates inside it.
  int penalty = 0;

  const MemberPath& path() const { return paths.front(); }
  TypeId type() const { return object.view.type; }
  Dominance dominance() const { return object.support.dominance; }
  bool is_disputed() const { return object.view.is_disputed; }
  bool is_possible() const { return verdict <= Verdict::kOutranked; }
  bool is_running() const { return verdict == Verdict::kOutranked; }
  bool names_member() const { return path().steps.size() > 1 || path().ends_in_vptr; }
};

using CandidateList = absl::InlinedVector<Candidate, 4>;

// Examines the objects that the address's views point into. Most views are of members elsewhere in
// the object, and unless `lists_all`, those are left out where they cannot matter.
CandidateList FindCandidates(const Access& access, bool lists_all);

// Whether other functions index arrays of a record, and it is neither a header that many others
// start with nor a member of many. Pointers to those are mostly cast to what holds them.
bool IsKeptInArrays(ObservationLookup& observations, TypeId record);

// Whether compilers make this kind of access at another width than the member's: a bulk copy,
// constants that are stored together, or a test of some bits.
bool MayFitInexactly(const Access& access);

// Whether every access through `node` falls squarely on a member, if `view` is true of the node.
// With `as_element`, the object is one of an array.
bool FitsAllAccesses(const Access& access, const View& view, NodeId node, bool as_element);

}  // namespace typesight
