#include "core/flow/guesser.h"

#include <algorithm>

namespace typesight {
namespace {

constexpr size_t kMaxAccessesTried = 32;

// What one sighting counts for.
constexpr int64_t kWeightOfLayout = 1;
constexpr int64_t kWeightElsewhere = 2;
constexpr int64_t kWeightInUnit = 32;

// The winner must outweigh all rivals that fit by this factor, and have this part of all sightings.
constexpr int64_t kLeadOverRivals = 6;
constexpr int64_t kLeastPartOfAll = 5;

}  // namespace

void Guesser::Run() {
  for (const NodeId id : values_.order) {
    AccessList unexplained;
    AccessList in_storage;
    uses_.ForEachAccessThrough(id, [&](OperationIndex access) {
      const Choice& choice = choices_[access];
      const Operation& operation = subject_.body.operations[access];
      const MemberPath* path = choice.path;
      const bool is_vague =
          path != nullptr && path->steps.size() == 1 &&
          (choice.is_beyond || FitOf(types_, *path, operation) > Fit::kInexact ||
           (types_[path->leaf().type].size == 1 && values_[id].kind == NodeKind::kLinear &&
            values_.operands[access].address.offset > 0));
      AccessList* list = choice.kind == MemoryKind::kNone || is_vague ? &unexplained
                         : path != nullptr && EndsInRawStorage(types_, *path) && !choice.is_indexed
                             ? &in_storage
                             : nullptr;
      if (list != nullptr && list->size() < kMaxAccessesTried) list->push_back(access);
    });
    if (!unexplained.empty()) GuessFor(id, unexplained, /*is_in_storage=*/false);
    if (!in_storage.empty()) GuessFor(id, in_storage, /*is_in_storage=*/true);
  }
}

void Guesser::GuessFor(NodeId id, const AccessList& accesses, bool is_in_storage) {
  const InstructionIndex first = values_.operands[accesses.back()].instruction;
  if (FollowReturnedArgument(id, first)) return;

  GuessList guesses;
  std::optional<View> guess;
  for (const Origin& origin : is_in_storage ? OriginList{} : origins_.Of({id})) {
    const int64_t total = Consider(origin, accesses, guesses);
    guess = Decide(guesses, total / kLeastPartOfAll);
    if (!guesses.empty()) break;
  }
  if (guesses.empty() && choices_[accesses.front()].outcome != Outcome::kAmbiguous) {
    views_.ForEach({id}, [&](const View& view) {
      if (view.space == Space::kObject && types_[view.type].is_record() && !view.is_disputed &&
          views_.SupportAt(view, first).standing <= Standing::kAfter) {
        Consider({OriginOf(OriginKind::kCast, view.type), view.offset, view.strides}, accesses,
                 guesses);
      }
    });
    const auto is_no_payload = [&](const Guess& other) {
      return is_in_storage && !IsPayloadOf(types_, *other.path, *choices_[accesses.front()].path);
    };
    guesses.erase(std::ranges::remove_if(guesses, is_no_payload).begin(), guesses.end());
    guess = Decide(guesses, is_in_storage ? kWeightInUnit : 0);
  }
  if (guess) {
    for (const OperationIndex access : accesses) {
      const InstructionIndex instruction = values_.operands[access].instruction;
      views_.Attach({id}, *guess, {instruction, instruction + 1, Anchor::Source::kPrecedent});
    }
  }
}

bool Guesser::FollowReturnedArgument(NodeId id, InstructionIndex instruction) {
  const Node& node = values_[id];
  if (node.kind != NodeKind::kResult) return false;
  const Operands& call = values_.operands[node.operation];
  const Function* callee = subject_.CalleeOf(call.instruction, call.constant_address());
  if (callee == nullptr ||
      subject_.Recall(OriginOf(OriginKind::kReturnsArgument, callee->entry)).empty())
    return false;
  ObjectList objects;
  views_.ForEach(values_.arguments[call.first_argument],
                 [&](const View& view) { objects_.Find(view, instruction, objects); });
  for (const Object& object : objects) {
    views_.Attach({id}, object.view,
                  {call.instruction, call.instruction + 1, Anchor::Source::kPrecedent});
  }
  return true;
}

// Adds the types of an origin that fit. Returns the weight of all, whether they fit or not.
int64_t Guesser::Consider(const Origin& origin, const AccessList& accesses, GuessList& guesses) {
  const std::span<const Sighting> sightings = subject_.Recall(origin.id);
  int64_t total = 0;
  for (auto next = sightings.begin(); next != sightings.end();) {
    const Sighting& sighting = *next;
    // Code cannot cast to a type that its unit does not define. With LTO, units define nothing.
    const bool may_be_named = subject_.UnitDefines(sighting.type) ||
                              (subject_.unit_records.empty() && sighting.unit != UnitId::kNone);
    int64_t weight = 0;
    for (;
         next != sightings.end() && next->type == sighting.type && next->offset == sighting.offset;
         ++next) {
      weight += next->count * (next->unit == subject_.function->unit ? kWeightInUnit
                               : !may_be_named                       ? 0
                               : next->unit == UnitId::kNone         ? kWeightOfLayout
                                                                     : kWeightElsewhere);
    }
    total += weight;
    const View view = {.offset = sighting.offset, .type = sighting.type, .strides = origin.strides};
    if (std::optional<Guess> guess =
            weight > 0 ? Try(view.Shifted(origin.offset), accesses) : std::nullopt) {
      guess->weight = weight;
      guesses.push_back(*guess);
    }
  }
  return total;
}

std::optional<Guesser::Guess> Guesser::Try(const View& view, const AccessList& accesses) {
  const Type& type = types_[view.type];
  Guess guess{view};
  for (const OperationIndex access : accesses) {
    const Operation& operation = subject_.body.operations[access];
    Probe probe = {view.type, operation.width,
                   view.Shifted(values_.operands[access].address.offset).offset, view.strides};
    if (type.is_scalar()) probe.strides = probe.strides.With(static_cast<int64_t>(type.size));
    const bool may_be_inexact = operation.width > 8 || operation.width == 0 ||
                                operation.stores_constant || uses_.BitsOf(access) != 0 ||
                                operation.data != DataClass::kAny;
    std::optional<int> best;
    for (const MemberPath& path : objects_.PathsAt(probe)) {
      if (FitOf(types_, path, operation) >
              (may_be_inexact && type.is_record() ? Fit::kInexact : Fit::kExact) ||
          (type.is_record() &&
           (path.is_loose || (path.steps_root && path.steps.front().offset != probe.offset))) ||
          (EndsInRawStorage(types_, path) && choices_[access].path != nullptr)) {
        continue;
      }
      const std::optional<int> match = MatchOfData(path, access);
      if (match && guess.path == nullptr) guess.path = &path;
      best = std::max(best, match);
    }
    if (!best) return std::nullopt;
    guess.matches += *best;
  }
  return guess;
}

// 1 if what is moved is known to have the member's type, 0 if it may, and empty if it cannot.
std::optional<int> Guesser::MatchOfData(const MemberPath& path, OperationIndex access) {
  const Type& leaf = types_[path.leaf().type];
  const Value data = values_.operands[access].data;
  if (subject_.body.operations[access].width != 8 || data.node < NodeId::kFirstOwn) return 0;
  if (!leaf.is_pointer()) return uses_.IsDereferenced(data.node) ? std::nullopt : std::optional(0);
  const Type& pointee = types_.Stripped(leaf.target);
  if (uses_.IsCalled(data.node))
    return pointee.kind == TypeKind::kFunction ? std::optional(0) : std::nullopt;
  bool has_other = false;
  bool has_same = false;
  views_.ForEach(data, [&](const View& view) {
    if (view.space != Space::kObject || view.offset != 0 || !types_[view.type].is_record() ||
        view.anchor == kNowhere)
      return;
    (types_[view.type].name == pointee.name ? has_same : has_other) = true;
  });
  if (has_same) return 1;
  return has_other && pointee.size != 0 ? std::nullopt : std::optional(0);
}

// Types that nest agree with each other, and the smallest of them is all that is shown.
std::optional<View> Guesser::Decide(std::span<const Guess> guesses, int64_t least_weight) const {
  const auto rank = [&](const Guess& guess) {
    return std::pair(types_[guess.view.type].is_record(), guess.matches);
  };
  const auto best = std::ranges::max_element(
      guesses, {}, [&](const Guess& guess) { return std::pair(rank(guess), guess.weight); });
  if (best == guesses.end()) return std::nullopt;
  View smallest = best->view;
  int64_t agreeing = 0;
  int64_t disagreeing = 0;
  for (const Guess& guess : guesses) {
    if (rank(guess) != rank(*best)) continue;
    const bool agrees = guess.path->leaf().member != nullptr
                            ? guess.path->leaf().member == best->path->leaf().member
                            : guess.view.SameObject(best->view) ||
                                  Contains(*guess.path, *best->path) ||
                                  Contains(*best->path, *guess.path);
    (agrees ? agreeing : disagreeing) += guess.weight;
    if (Contains(*best->path, *guess.path) &&
        types_[guess.view.type].size < types_[smallest.type].size)
      smallest = guess.view;
  }
  return agreeing >= least_weight && agreeing >= disagreeing * kLeadOverRivals
             ? std::optional(smallest)
             : std::nullopt;
}

}  // namespace typesight
