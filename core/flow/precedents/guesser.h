#pragma once

#include <optional>
#include <span>

#include "core/flow/precedents/ballot.h"

namespace typesight {

// Types the pointers that nothing in their own function does, by what pointers of the same origin
// are elsewhere. It does so only when one type fits all of a pointer's unexplained accesses.
class Guesser {
 public:
  Guesser(const Subject& subject, const Values& values, const Uses& uses, const Choices& choices,
          Views& views, Objects& objects)
      : subject_(subject),
        types_(subject.types()),
        values_(values),
        uses_(uses),
        choices_(choices),
        views_(views),
        objects_(objects),
        origins_(subject, values, choices) {}

  void Run();

 private:
  using Accesses = std::span<const OperationIndex>;

  bool IsUnexplained(OperationIndex access) const;
  void GuessObject(NodeId id, Accesses accesses);
  void GuessPayload(NodeId id, Accesses accesses);
  void GuessContainerNode(NodeId id, OperationIndex access);
  bool FollowReturnedArgument(NodeId id, InstructionIndex instruction);
  Ballot BallotOfCasts(NodeId id, Accesses accesses) const;
  void Adopt(NodeId id, const std::optional<View>& view, Accesses accesses);

  const Subject& subject_;
  const TypeGraph& types_;
  const Values& values_;
  const Uses& uses_;
  const Choices& choices_;
  Views& views_;
  Objects& objects_;
  Origins origins_;
};

}  // namespace typesight
