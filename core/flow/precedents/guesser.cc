#include "core/flow/precedents/guesser.h"

namespace typesight {
namespace {

// Each observed type is fitted to each of them, and this many tell types apart well enough.
constexpr size_t kMaxAccessesTried = 32;
// The share of the vote that a winner needs. It is below half because types that do not fit vote
// too.
constexpr int kLeastPercent = 40;
constexpr int kLeastPercentOfResults = 80;  // The function may be an allocator.
// What a unit does once may be the exception.
constexpr int kObservationsOfAHabit = 2;
// Nearly any access fits a large struct. So a smaller arm that fits too is likelier, if it is this
// many times smaller, or if the function is known to use it.
constexpr uint64_t kSuspectSizeRatio = 4;

}  // namespace

void Guesser::Run() {
  if (!context_.language->is_modelled) return;
  FindArmsInUse();
  for (const NodeId id : values_.order) {
    if (views_.IsCapped(id)) continue;
    absl::InlinedVector<OperationIndex, 8> unexplained;
    absl::InlinedVector<OperationIndex, 8> in_storage;
    uses_.ForEachAccessThrough(id, [&](OperationIndex access) {
      const Choice& choice = choices_[access];
      if (IsUnexplained(access)) {
        if (unexplained.size() < kMaxAccessesTried) unexplained.push_back(access);
      } else if (IsInStorage(access) && EndsInWord(types_, *choice.path)) {
        GuessPayload(id, {&access, 1});  // Each word has a payload of its own.
      } else if (IsInStorage(access)) {
        if (in_storage.size() < kMaxAccessesTried) in_storage.push_back(access);
      } else if (choice.path != nullptr && context_.language->largest_node_base != 0) {
        GuessContainerNode(id, access);
      }
    });
    if (!unexplained.empty()) GuessObject(id, unexplained);
    if (!in_storage.empty()) GuessPayload(id, in_storage);
  }
}

void Guesser::FindArmsInUse() {
  arms_in_use_.clear();
  for (const OperationIndex access : uses_.accesses()) {
    const Choice& choice = choices_[access];
    if (choice.path == nullptr || choice.support.rule != Rule::kUnionArm) continue;
    for (const Provenance& provenance : provenances_.Of({values_.operands[access].address.node})) {
      arms_in_use_.emplace(provenance.id, choice.path->steps.front().type);
    }
  }
}

// It has no answer, or only a scalar that looks like the raw bytes of something else.
bool Guesser::IsUnexplained(OperationIndex access) const {
  const Choice& choice = choices_[access];
  if (choice.path == nullptr || choice.path->steps.size() > 1) {
    return choice.kind == MemoryKind::kNone;
  }
  const Value address = values_.operands[access].address;
  const bool is_byte_in_a_record = types_[choice.path->leaf().type].size == 1 &&
                                   address.offset >= 0 &&
                                   values_[address.node].kind == NodeKind::kLinear;
  return choice.assumes_array || is_byte_in_a_record ||
         FitOf(types_, *choice.path, context_.body.operations[access]) > Fit::kInexact;
}

// It falls in raw bytes, or takes a part of a word that no mask explains.
bool Guesser::IsInStorage(OperationIndex access) const {
  const Choice& choice = choices_[access];
  if (choice.path == nullptr || choice.is_indexed) return false;
  const Operation& operation = context_.body.operations[access];
  return EndsInRawStorage(types_, *choice.path) ||
         (EndsInWord(types_, *choice.path) && operation.width < sizeof(uint64_t) &&
          operation.bits == 0);
}

void Guesser::GuessObject(NodeId id, Accesses accesses) {
  if (FollowReturnedArgument(id, values_.operands[accesses.back()].instruction)) return;
  // The arms of a union are no casts, so only the unit's own habits can tell between them.
  const TypeList& arms = choices_[accesses.front()].rivals;
  const size_t rivals = arms.size();
  const bool is_ambiguous = rivals > 1;
  Vote::Quorum quorum = {.percent = rivals == 1 ? 0 : kLeastPercent};
  if (values_[id].kind == NodeKind::kResult) quorum.percent = kLeastPercentOfResults;
  if (is_ambiguous) quorum.observations_in_unit = kObservationsOfAHabit;
  for (const Provenance& provenance : provenances_.Of({id})) {
    Vote vote(choices_, accesses);
    vote.Consider(provenance);
    if (!vote.AnyFits()) continue;
    const std::optional<Precedent> winner = vote.Decide(quorum);
    const auto is_likelier = [&](TypeId arm) {
      const uint64_t size = types_[winner->view.type].size;
      return types_[arm].is_record() && types_[arm].size < size &&
             (types_[arm].size * kSuspectSizeRatio <= size ||
              arms_in_use_.contains({provenance.id, arm}));
    };
    if (winner && std::ranges::any_of(arms, is_likelier)) return;
    return Adopt(id, winner,
                 is_ambiguous  ? Rule::kUnionHabit
                 : rivals == 1 ? Rule::kSoleArm
                               : provenance.rule,
                 accesses);
  }
  if (rivals == 0) {
    Adopt(id, VoteOnCasts(id, accesses).Decide({.percent = kLeastPercent}), Rule::kCast, accesses);
  }
}

void Guesser::GuessPayload(NodeId id, Accesses accesses) {
  Vote vote = VoteOnCasts(id, accesses);
  vote.Restrict([&](const MemberPath& path) {
    return IsPayloadOf(types_, path, *choices_[accesses.front()].path);
  });
  Adopt(id, vote.Decide({.observations_in_unit = 1, .percent = kLeastPercent}), Rule::kPayload,
        accesses);
}

// A container walks its nodes by their base class, and hands out the payload that follows it.
void Guesser::GuessContainerNode(NodeId id, OperationIndex access) {
  const MemberPath& payload = *choices_[access].path;
  const int64_t start = values_.operands[access].address.Minus(payload.steps.front().offset).offset;
  if (start <= 0 || start > context_.language->largest_node_base) return;
  Vote vote(choices_, {&access, 1});
  views_.ForEach({id}, [&](const View& view) {
    if (view.is_of_record(types_) && view.offset == 0 &&
        std::cmp_less_equal(types_[view.type].size, start)) {
      vote.Consider({ProvenanceOf(ProvenanceKind::kCast, view.type)});
    }
  });
  vote.Restrict([&](const MemberPath& path) { return Contains(path, payload); });
  Adopt(id, vote.Decide({.accepts_layout = true}), Rule::kContainerNode, {&access, 1});
}

bool Guesser::FollowReturnedArgument(NodeId id, InstructionIndex instruction) {
  const Node& node = values_[id];
  if (node.kind != NodeKind::kResult) return false;
  const Operands& call = values_.operands[node.operation];
  const Function* callee = CalleeOf(context_, call);
  if (callee == nullptr) return false;
  const std::span<const Observation> seen =
      observations_.Find(ProvenanceOf(ProvenanceKind::kReturnsArgument, callee->entry));
  if (seen.empty()) return false;
  for (const Object& object : objects_.At(values_.arguments[call.first_argument], instruction)) {
    Adopt(id, Precedent{object.view, &seen.front()}, Rule::kReturnedArgument, {&node.operation, 1});
  }
  return true;
}

Vote Guesser::VoteOnCasts(NodeId id, Accesses accesses) const {
  const InstructionIndex first = values_.operands[accesses.back()].instruction;
  Vote vote(choices_, accesses);
  views_.ForEach({id}, [&](const View& view) {
    if (view.is_of_record(types_) &&
        views_.SupportAt(view, first).dominance <= Dominance::kPostDominates) {
      // `page[1].order` and `((struct folio *)page)->order` are the same instruction.
      const Access access = choices_.AccessAt(accesses.front());
      const bool may_be_neighbour =
          objects_.IsOutside(view.Shifted(access.operands.address.offset)) &&
          !observations_.Find(ProvenanceOf(ProvenanceKind::kElement, view.type)).empty() &&
          FitsAllAccesses(access, view, id, /*as_element=*/true);
      if (!may_be_neighbour)
        vote.Consider({ProvenanceOf(ProvenanceKind::kCast, view.type), view.offset, view.strides});
    }
  });
  return vote;
}

void Guesser::Adopt(NodeId id, const std::optional<Precedent>& precedent, Rule rule,
                    Accesses accesses) {
  if (!precedent) return;
  for (const OperationIndex access : accesses) {
    const InstructionIndex instruction = values_.operands[access].instruction;
    views_.Attach({id}, precedent->view,
                  {.begin = instruction,
                   .end = instruction + 1,
                   .source = Anchor::Source::kPrecedent,
                   .rule = rule,
                   .observation = precedent->observation != nullptr
                                      ? observations_.PositionOf(*precedent->observation)
                                      : kNowhere});
  }
}

}  // namespace typesight
