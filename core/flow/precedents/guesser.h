#pragma once

#include <optional>

#include "core/flow/precedents/origins.h"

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
  using AccessList = absl::InlinedVector<OperationIndex, 8>;

  struct Guess {
    View view;
    const MemberPath* path =
        nullptr;      // Of the first access. Null if the view does not fit them all.
    int matches = 0;  // The accesses whose data are known to have the member's type.
    int64_t weight = 0;
  };
  using GuessList = absl::InlinedVector<Guess, 4>;

  void GuessNode(NodeId id, OperationIndex access);
  void GuessFor(NodeId id, const AccessList& accesses, bool is_in_storage);
  bool FollowReturnedArgument(NodeId id, InstructionIndex instruction);
  void Consider(const Origin& origin, const AccessList& accesses, GuessList& guesses);
  Guess Try(const View& view, const AccessList& accesses);
  std::optional<int> MatchOfData(const MemberPath& path, OperationIndex access);
  std::optional<View> Decide(std::span<const Guess> guesses, int64_t least_weight,
                             int64_t least_percent);
  int64_t WeightAgainst(const View& view, std::span<const Guess> guesses);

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
