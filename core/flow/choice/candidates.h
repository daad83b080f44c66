// The objects that an access may fall in.
#pragma once

#include <span>

#include "core/flow/choice/fit.h"
#include "core/flow/values/uses.h"
#include "core/flow/views/objects.h"

namespace typesight {

// One access, and what is known around it.
struct Access {
  const Subject& subject;
  const Values& values;
  const Uses& uses;
  const Views& views;
  Objects& objects;
  OperationIndex index;

  const TypeGraph& types = subject.types();
  const Operation& operation = subject.body.operations[index];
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
  bool is_beyond = false;  // It takes the object for one element of an array.
  int penalty = 0;

  const MemberPath& path() const { return paths.front(); }
  TypeId type() const { return object.view.type; }
  Standing standing() const { return object.support.standing; }
  bool is_disputed() const { return object.view.is_disputed; }
  bool is_possible() const { return verdict <= Verdict::kOutranked; }
  bool is_running() const { return verdict == Verdict::kOutranked; }
  bool names_member() const { return path().steps.size() > 1 || path().ends_in_vptr; }
};

using CandidateList = absl::InlinedVector<Candidate, 4>;

// Examines the objects that the address's views point into. Most views are of members elsewhere in
// the object, and unless `lists_all`, those are left out where they cannot matter.
CandidateList FindCandidates(const Access& access, bool lists_all);

// Whether every access through `node` falls squarely on a member, if `view` is true of the node.
// With `as_element`, the object is one of an array.
bool FitsAllAccesses(const Access& access, const View& view, NodeId node, bool as_element);

}  // namespace typesight
