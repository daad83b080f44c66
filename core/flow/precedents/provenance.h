// Finds the provenances of a value. Code casts pointers of one provenance to the same few types
// throughout a program, and mostly through macros that leave no variable. Where one function does
// name the type, the others can follow that precedent.
#pragma once

#include "absl/container/inlined_vector.h"
#include "core/flow/choice/choices.h"

namespace typesight {

// A value is a pointer of that provenance + offset + strides.
struct Provenance {
  ProvenanceId id{};
  int64_t offset = 0;
  Strides strides;
  Rule rule = Rule::kMember;  // That a precedent of it counts as.

  bool operator==(const Provenance&) const = default;
};

using ProvenanceList = absl::InlinedVector<Provenance, 4>;

class ProvenanceFinder {
 public:
  ProvenanceFinder(const FunctionContext& context, const Values& values, const Choices& choices)
      : context_(context), values_(values), choices_(choices) {}

  // The most particular first.
  ProvenanceList Of(Value value) const { return Of(value, 0); }

  // Of whatever is loaded by, or stored by, an access.
  ProvenanceList OfContent(OperationIndex access) const;

 private:
  ProvenanceList Of(Value value, int depth) const;
  ProvenanceList OfMerge(NodeId id, int depth) const;
  ProvenanceList OfSum(const Node& sum, int depth) const;

  const FunctionContext& context_;
  const Values& values_;
  const Choices& choices_;
};

}  // namespace typesight
