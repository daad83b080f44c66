// The last resort, for pointers that nothing in their own function types. It decides which accesses
// need a precedent and which provenances to put to the vote.
#pragma once

#include <optional>
#include <span>

#include "absl/container/flat_hash_set.h"
#include "core/flow/precedents/vote.h"

namespace typesight {

// Adopts a type only when it fits all of a pointer's unexplained accesses.
class Guesser {
 public:
  Guesser(const FunctionContext& context, const Values& values, const Uses& uses,
          const Choices& choices, Views& views, Objects& objects, ObservationLookup& observations)
      : context_(context),
        types_(context.types()),
        values_(values),
        uses_(uses),
        choices_(choices),
        views_(views),
        objects_(objects),
        observations_(observations),
        provenances_(context, values, choices) {}

  void Run();

 private:
  using Accesses = std::span<const OperationIndex>;

  void FindArmsInUse();
  bool IsUnexplained(OperationIndex access) const;
  bool IsInStorage(OperationIndex access) const;
  void GuessObject(NodeId id, Accesses accesses);
  void GuessPayload(NodeId id, Accesses accesses);
  void GuessContainerNode(NodeId id, OperationIndex access);
  bool FollowReturnedArgument(NodeId id, InstructionIndex instruction);
  Vote VoteOnCasts(NodeId id, Accesses accesses) const;
  void Adopt(NodeId id, const std::optional<Precedent>& precedent, Rule rule, Accesses accesses);

  const FunctionContext& context_;
  const TypeGraph& types_;
  const Values& values_;
  const Uses& uses_;
  const Choices& choices_;
  Views& views_;
  Objects& objects_;
  ObservationLookup& observations_;
  ProvenanceFinder provenances_;
  // What pointers from unions turned out to be, where only one arm fitted.
  absl::flat_hash_set<std::pair<ProvenanceId, TypeId>> arms_in_use_;
};

}  // namespace typesight
